"""The results of an experiment: one entry for each trial."""

from typing import Literal

from pydantic import JsonValue

from reportgen.record.common import Importance, Part
from reportgen.terms import Method, MetricName, Mode, Role, Unit, Verdict

# A real column that the formula leaves out is a proxy from this association with one that it uses.
RELATED = 0.1


class FeatureTruth(Part):
    feature: str
    role: Role
    value: float
    """Mean |true contribution| over the explained rows."""
    share: float


class TruthScore(Part):
    """One method's distance from the truth."""

    method: Method
    misattribution: float
    """The share given to features whose true contribution is zero."""
    share_error: float | None
    """Half the sum of |share − true share|, which is the part misplaced; null with no effect."""
    rank_errors: int
    """Pairs of features in the wrong order, of the `rank_pairs` that the truth tells apart."""
    rank_pairs: int
    row_error: float | None
    """Mean |SHAP − true contribution| over mean |true contribution|; null if not SHAP."""


class TrialStage(Part):
    """A trial's model cut off after so many rounds."""

    round: int
    training_score: float
    held_out_score: float
    truth: TruthScore


class TrialVerdict(Part):
    feature: str
    verdict: Verdict
    loss: float | None
    """Of refitting without it, between `low` and `high`; null if it was not dropped alone."""
    low: float | None
    high: float | None


class TrialVerdicts(Part):
    """What a review of a trial's model says."""

    margin: float | None
    """The loss that counts as negligible; null if no refit could be made."""
    refits: int
    shortened: bool = False
    """Whether the refits had fewer trees than the model."""
    rounded: bool = False
    """Whether they saw columns of numbers rounded."""
    features: list[TrialVerdict]


class PopulationSummary(Part):
    """The real columns that trials were drawn from. The record's input names their file."""

    rows: int
    fills_gaps: bool
    """Whether a column of numbers in the formula has enough gaps to say so."""


class Trial(Part):
    condition: int
    """An index into the experiment's `conditions`."""
    seed: int
    training_rows: int
    held_out_rows: int
    explained_rows: int
    background_offered: int
    background_used: int
    unit: Unit
    training_score: float
    held_out_score: float
    baseline_score: float
    """Of a constant prediction learnt from the training rows."""
    features: list[FeatureTruth]
    importance: list[Importance]
    truth: list[TruthScore]
    row_gap: float | None
    """Mean |difference between the modes' values| over mean |value|; null without both."""
    best_round: int | None = None
    """The round with the best held-out score; it is one of the `stages`."""
    stages: list[TrialStage] = []
    verdicts: TrialVerdicts | None = None


class Experiment(Part):
    kind: Literal["experiment"] = "experiment"
    scenario: str
    formula: str | None
    """How the target is made, in symbols, if that is the same in every condition."""
    metric: MetricName
    axes: list[str]
    conditions: list[dict[str, JsonValue]]
    """Each maps every axis to its value."""
    seeds: list[int]
    methods: list[Method]
    stage_mode: Mode | None = None
    population: PopulationSummary | None = None
    trials: list[Trial]
