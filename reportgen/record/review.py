"""The results of a review. Only `Stability`, `NoiseLine` and drop-column values are of refits."""

from typing import Literal

from pydantic import JsonValue

from reportgen.record.common import Importance, Part
from reportgen.record.directions import Direction
from reportgen.record.drift import Drift, Snapshot
from reportgen.record.outcomes import Outcomes
from reportgen.record.reasons import Reasons
from reportgen.record.segments import Protected, Segmented
from reportgen.terms import (
    Cover,
    MetricName,
    Mode,
    Route,
    SplitKind,
    Task,
    Unit,
    Verdict,
    VerdictRule,
    Wrapping,
)

Analysis = Literal[
    "scores",
    "shap",
    "drop_column",
    "selection",
    "noise_line",
    "stability",
    "interactions",
    "splits",
    "stages",
]
SkipReason = Literal[
    "no_target",
    "no_training_target",
    "not_scorable",
    "no_training_data",
    "disabled",
    "unsupported",
    "not_boosted",
    "too_few_rows",
    "not_applicable",
]


class ClassThreshold(Part):
    """The model chooses the class `label` where its probability reaches `probability`."""

    label: str
    probability: float


class ModelSummary(Part):
    origin: Literal["submitted", "fitted"]
    package: str
    estimator: str
    objective: str
    task: Task
    unit: Unit
    cover: Cover
    trees: int | None
    leaves: int | None
    rounds: int | None
    rounds_stored: int | None
    params: dict[str, JsonValue]
    wrappers: list[Wrapping] = []
    """What turns the explained trees' prediction into the model's, the innermost first."""
    is_linked: bool = True
    """False if members' raw outputs are averaged for SHAP, and their predictions for scores."""
    threshold: ClassThreshold | None = None


class ColumnSummary(Part):
    feature: str
    kind: Literal["number", "category"]
    missing: float
    """The part of the held-out rows with no value."""
    distinct: int
    quartiles: list[float] | None
    """Of a number. The extremes are left out, since each is one individual's value."""
    commonest: str | None
    """Of a category, unless that label is rare."""


class DataSummary(Part):
    target: str
    held_out_rows: int
    training_rows: int | None
    rows_without_target: int
    weight: str | None
    group: str | None = None
    """The column whose rows belong together, which every interval and fold respects."""
    groups: int | None = None
    """Among the held-out rows."""
    order: str | None = None
    """The column by which the rows are ordered in time."""
    classes: list[str]
    """A class that too few held-out rows have is "…" and its number from 1, here and elsewhere."""
    positive_class: str | None
    ignored_columns: list[str]
    """In the data, but not inputs of the model."""
    columns: list[ColumnSummary]


class Score(Part):
    metric: MetricName
    held_out: float
    baseline: float
    """Of a constant: the training rows' mean or class rates, or else the held-out rows'."""
    training: float | None
    error: float | None = None
    """The standard error of `held_out`. Rows of one group count as one."""
    low: float | None = None
    high: float | None = None
    """Its 95% interval. Format 1 has none of these three."""


class ClassScore(Part):
    label: str
    rows: int
    precision: float | None
    recall: float | None
    auc: float | None
    """Each is null if it is undefined, or would rest on too few rows."""


class ClassImportance(Importance):
    label: str


class Attribution(Part):
    """How the SHAP values were made."""

    source: Literal["engine", "estimate", "enumeration", "library"]
    """`engine` is exact, from the trees. From predictions alone come an `estimate`, and an exact
    `enumeration` of every subset. `library`, in format 1 only, is CatBoost's approximation."""
    estimate_error: float | None = None
    """Of an `estimate`: a bound on the summed |error| of its values over their summed size."""
    mode: Mode
    """The mode that orders features and is drawn where a chart shows only one."""
    outputs: list[str]
    """The explained outputs: the target, the positive class, or every class."""
    rows: int
    background_rows: int
    background_offered: int
    background_source: Literal["train", "held_out"]
    base_values: dict[Mode, list[float]]
    sampling_error: float
    """The largest standard error of a share that is due to sampling rows and background."""


class ModeGap(Part):
    """How far the two modes disagree."""

    share_gap: float
    """The largest difference in any feature's share."""
    feature: str
    rank_correlation: float | None
    row_gap_quantiles: dict[str, float]
    """Quantiles ("0.5", "0.9", "0.99") of a row's Σ|difference| over the mean Σ|value|."""
    leader_differs: float
    """The part of the rows whose largest contribution is another feature's in each mode."""


class Effect(Part):
    """A loss of held-out score, positive when the score got worse.

    A shuffle's is in `verdict_metric`. A refit's is in the `drop_design`'s metric, if there is one.
    """

    value: float
    low: float
    high: float
    """Each end holds at the review's `alpha` for all features and groups at once; but under the
    `margin` rule, a refit's `high` holds for its own feature or group alone."""
    detectable: float
    """The smallest true loss that this test finds four times out of five. It is no bound."""
    spread: float | None = None
    """The standard deviation over the repeats of a shuffle. It is not a standard error."""


class JointDrop(Part):
    """A refit without several features at once, in place of one for each."""

    features: int
    high: float
    """The most that they lose together."""


class Evidence(Part):
    """The verdict on one feature, or on a group taken together."""

    name: str
    members: list[str] = []
    """Empty for a single feature."""
    verdict: Verdict | Literal["untested"]
    shuffle: Effect | None
    """Null, and the verdict `untested`, in a review that scores nothing."""
    refit: Effect | None
    together: JointDrop | None = None
    stand_ins: list[str] = []
    """Of a `replaceable` or `undecided` one: the columns that took over in the refit, if any."""
    group: str | None = None
    """Of a feature: the name of the group that it belongs to."""
    association: float | None = None
    """Of a group: the mean association across its last join; null if the config named it."""


class DropDesign(Part):
    """How the refits without columns were made and scored."""

    metric: MetricName
    """Log loss and R² are taken after recalibrating each refit's predictions."""
    split: SplitKind
    folds: int
    scored_rows: int
    learned_rows: int
    """By each refit, on average."""
    gain: float
    """Of the refits on all columns, over a constant."""
    margin: float
    """The loss that counts as negligible: `verdicts.margin` of the gain."""
    refits: int


class SelectionStep(Part):
    columns: int
    score: float
    """Cross-validated on the training rows that chose the columns, so it flatters small sets."""


class Selection(Part):
    """A set of columns that was chosen on training rows, and tested once. In `verdict_metric`."""

    confirmed: bool
    """Whether its loss against all columns was shown to be below the margin."""
    kept: list[str]
    recut: bool
    """The user's split shared groups or mixed times, so all rows were split again."""
    rows: int
    """On which it was tested."""
    full_score: float
    score: float
    high: float
    """The most that a refit on these columns loses, at the review's `alpha`."""
    margin: float
    steps: list[SelectionStep]


class Shortening(Part):
    """How refits, but those for reasons, depart from the model's parameters. Forests lack rates."""

    trees: int
    """Trees of a forest, or boosting rounds."""
    own_trees: int
    rate: float | None = None
    own_rate: float | None = None


class RefitFidelity(Part):
    """How closely a refit on all columns reproduces the reviewed model, on held-out rows."""

    training_rows: int
    score: float
    correlation: float | None
    """Between the two models' predictions."""
    largest_difference: float
    """No prediction differs by more. A power of ten, since the exact figure is one row's."""
    mean_difference: float | None = None
    assumed_defaults: bool
    """The model's file lacks some training parameters, so the refits assume them."""
    shortened: Shortening | None = None
    levels: int | None = None
    """Refits, but those for reasons, saw each column of numbers rounded to so many values."""


class NoiseLine(Part):
    """The SHAP share that shuffled copies of real columns earn in a refit."""

    share: float
    """The largest that any copy earned, as a part of the real columns' total."""
    mean_share: float
    copies: int


class FeatureStability(Part):
    feature: str
    mean_share: float
    low_share: float
    high_share: float
    best_rank: int
    worst_rank: int
    first: int
    """Refits in which it came first."""
    mode_gap: float | None
    """Its mean share, interventional minus path-dependent; null with one mode."""
    mode_gap_positive: int | None
    """Refits in which that difference was above 0."""
    out_of_fold_share: float
    """From each row's out-of-fold SHAP values, averaged over the repeats."""


class Stability(Part):
    split: SplitKind
    folds: int
    repeats: int
    refits: int
    rows: int
    scores: list[float]
    features: list[FeatureStability]


class Dependence(Part):
    feature: str
    output: int
    """The index of the output in which this feature weighs most."""
    partner: str | None
    """The feature that interacts with it most."""
    trend: float | None
    """The rank correlation of a number with its SHAP values."""


class Pair(Part):
    first: str
    second: str
    output: int
    value: float
    """Mean |interaction|, both halves together, summed over outputs."""


class Interactions(Part):
    mode: Mode
    rows: int
    features: list[str]
    matrix: list[list[float]]
    """Mean |value| among `features`, summed over outputs; main effects are on the diagonal."""
    share: float
    """The part of the matrix's total that lies off the diagonal."""
    pairs: list[Pair]
    """The strongest first."""


Band = Literal[
    "bottom_10", "low", "middle", "high", "top_10", "common_level", "rare_level", "missing"
]


class Contribution(Part):
    feature: str
    band: Band | None
    """Where the row's value lies: `low` is the 10th to 35th percentile, `high` the 65th to 90th.

    Of an average it is null, or `missing` if that is what most rows hold.
    """
    shown_value: str | None
    """Only if the config asks for values."""
    typical: float | str | None = None
    """Of an average: a number's median or a category's commonest level, if enough rows have it."""
    typical_part: float | None = None
    """The part of the rows that have that level, or that have no value."""
    values: dict[Mode, float]


CaseReason = Literal[
    "highest_band", "middle_band", "lowest_band", "chosen",
    "typical", "highest", "lowest", "modes_differ",  # single rows, in format 1 only
]  # fmt: skip


class Mark(Part):
    raw: float
    prediction: float


class FinalScale(Part):
    """What the whole model predicts at some values of the explained output, with no offset."""

    base: dict[Mode, float]
    marks: dict[Mode, list[Mark]]
    """Round predictions along the way."""


class Case(Part):
    """One prediction or the average of a band of them, from base value to raw output."""

    reason: CaseReason
    position: int | None
    """Of a single row: in the data file, counted from 1."""
    rows: int = 1
    part: float | None = None
    """Of a band: its part of the explained rows. Its means are rounded, each on its own."""
    shown_id: str | None
    output: int
    raw: float
    prediction: float
    """On the target's scale, or the probability of the explained class."""
    contributions: list[Contribution]
    """The largest first."""
    rest: dict[Mode, float]
    """The sum over the `rest_features` that are not listed."""
    rest_features: int
    final: FinalScale | None = None
    """For a model with a wrapper or an offset, unless it has more than two classes."""


class ColumnSplits(Part):
    """How the trees treat one column."""

    feature: str
    treatment: Literal["number", "set", "ordered_codes", "one_hot", "unused"]
    splits: int
    levels: int | None
    never_separated: list[list[str]] = []
    """Sets of labels that take the same side at every split. Rare labels are left out."""
    never_separated_levels: int = 0
    """The labels in such sets, counting the rare ones."""
    missing: Route
    missing_left: int
    """Splits that send a missing value to the left, the side of low values or of the set."""
    missing_like: str | None = None
    """A label that takes the same side as a missing value at every split."""
    unseen: Route | None


class Stage(Part):
    round: int
    training_score: float | None
    held_out_score: float
    shares: dict[str, float]
    ranks: dict[str, int]
    """Both only for the leading features."""


class Stages(Part):
    mode: Mode
    rows: int
    best_round: int
    """Where training stopped early, or else the checkpoint with the best held-out score."""
    checkpoints: list[Stage]


class Game(Part):
    """The primer's cooperative game."""

    payoffs: dict[str, float]
    """By coalition, written as its players' letters."""
    orders: dict[str, dict[str, float]]
    """What each player adds, for each order of joining."""
    values: dict[str, float]


class Skipped(Part):
    analysis: Analysis
    reason: SkipReason
    detail: str | None = None
    """The model reader's own words."""


class Review(Part):
    kind: Literal["review"] = "review"
    model: ModelSummary
    data: DataSummary
    metric: MetricName
    verdict_metric: MetricName
    """Of shuffles and the selection. It is `metric`, unless that is accuracy: too coarse."""
    alpha: float
    verdict_rule: VerdictRule = "zero"
    """What `replaceable` claims: that the refit's loss could not be told from `zero`, or that it
    was shown to be below a `margin`."""
    scores: list[Score]
    class_scores: list[ClassScore]
    outcomes: Outcomes | None = None
    snapshot: Snapshot | None = None
    """Of the held-out rows, unless they are too few."""
    drift: Drift | None = None
    """From the training rows to the held-out rows."""
    importance: list[Importance]
    """Every feature under each method; `drop_column` only those that were dropped."""
    class_importance: list[ClassImportance]
    """SHAP by class, for more than two classes."""
    permutation_rows: int
    permutation_repeats: int
    evidence: list[Evidence]
    """Every feature, in the order of the report: the most attributed first."""
    groups: list[Evidence]
    no_evidence: Evidence | None = None
    """On all the features with that verdict, taken together. Its bounds hold for it alone."""
    drop_design: DropDesign | None = None
    selection: Selection | None = None
    attribution: Attribution | None
    mode_gap: ModeGap | None
    refit: RefitFidelity | None
    noise_line: NoiseLine | None
    stability: Stability | None
    directions: list[Direction] = []
    """Of every feature, if there are SHAP values."""
    dependence: list[Dependence]
    interactions: Interactions | None
    cases: list[Case]
    splits: list[ColumnSplits]
    stages: Stages | None
    segments: list[Segmented] = []
    protected: list[Protected] = []
    reasons: Reasons | None = None
    primer: Game
    skipped: list[Skipped]
    digits: int | None = None
    """The significant digits that results were cut to, if one row decides them."""
    withheld_settings: list[str] = []
    """The config's keys that are recorded without the rare labels or the folders they named."""

    @property
    def has_target(self) -> bool:
        """False for a review of attribution alone."""
        return bool(self.scores)
