"""The settings of a build. Each field's description is its entry in the config reference."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, PrivateAttr, model_validator

from reportgen.terms import Format, Language, Library, Method, MetricName, SplitKind, Task

Count = Annotated[int, Field(ge=1)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]
Fraction = Annotated[float, Field(gt=0, lt=1)]
RowCount = Count | Literal["all"]
# A default that adapts to the study has this name, so that writing it out changes nothing.
Auto = Literal["auto"]
# Before the name of a data set that scikit-learn bundles, in place of a path.
BUNDLED = "sklearn:"


class TomlTable(BaseModel):
    """One table of the TOML file."""

    model_config = ConfigDict(
        extra="forbid", strict=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


class ReportConfig(TomlTable):
    title: str | None = None
    """The title. By default it names the target or the scenario."""
    purpose: str | None = None
    """What the model or the experiment is for."""
    owner: str | None = None
    """Who answers for the model."""
    reviewers: list[str] = []
    """Each gets a line to sign."""
    notes: str | None = None
    """Free text, shown in a section of its own. A blank line starts a paragraph."""
    logo: str | None = None
    """A PNG, JPEG or SVG file for page one, of 1 MB at most."""
    labels: dict[str, str] = {}
    """Names that readers know, as `column = "Name"`, for features and the target."""
    sections: list[str] | None = None
    """The sections that follow page one; the PDF shows all the charts and tables of one that is
    named. `"default"` stands for all that apply, so `["default", "primer"]` adds the primer."""
    language: Language = "en"
    """The language of the report."""
    paper: Literal["A4", "Letter"] = "A4"
    """The PDF's page size."""
    formats: list[Format] = Field(default=["html", "pdf"], min_length=1)
    """The reports to write."""
    templates: str | None = None
    """A folder whose files override single sections or add CSS."""
    top_features: Annotated[int, Field(ge=1, le=40)] = 15
    """Features shown in charts and in the PDF's tables. The HTML and the CSV files have all."""
    output: str | None = None
    """The output folder. By default, `output/NAME` under the current folder."""


class PrivacyConfig(TomlTable):
    show_values: bool = False
    """Print the cell values and the id of rows explained one by one."""
    min_level_rows: Count = 10
    """The fewest people behind any label, point or summary of some of the rows. 1 shows all."""


class ExperimentConfig(TomlTable):
    scenario: str = "auto"
    """A built-in scenario, or `formula`. `auto` is `formula` if there is one, or else `linear`."""
    params: dict[str, JsonValue] = {}
    """The scenario's parameters, where the grid does not set them."""
    data: str | None = None
    """A file whose columns are the formula's features, or a bundled set: `sklearn:diabetes`."""
    formula: str | None = None
    """The noiseless target as arithmetic on features, for the `formula` scenario."""
    features: list[str] = []
    """The formula's features, each standard normal. With `data`, the columns to use; else all."""
    correlations: dict[str, float | str] = {}
    """Pairs of those features, as `"x1,x2" = 0.8` or `"x1,x2" = "rho"` for a parameter."""
    rows: Annotated[int, Field(ge=20, le=10_000_000)] | Auto = "auto"
    """Rows in each trial. `auto` is 6,000, or all the rows of `data` if it has fewer."""
    test_size: Fraction = 0.3
    """The part of them that is held out."""
    seeds: list[Seed] = Field(default=[0, 1, 2, 3, 4], min_length=1)
    """Each condition runs once for each seed."""
    methods: list[Method | Literal["verdicts"]] = Field(
        default=["tree_path_dependent", "interventional", "permutation"], min_length=1
    )
    """The measures taken in each trial. `verdicts` also judges each feature as a review does."""
    stages: bool = False
    """Also measure attribution against the truth at checkpoints during boosting."""
    grid: dict[str, Annotated[list[JsonValue], Field(min_length=1)]] = {}
    """Each key is an axis: a scenario parameter, or a dotted config key."""

    @property
    def file(self) -> str | None:
        """`data`, if it is a path."""
        return None if self.data is None or self.data.startswith(BUNDLED) else self.data


def paths_in(setting: str | list[str] | None) -> list[str]:
    return [setting] if isinstance(setting, str) else setting or []


class ModelConfig(TomlTable):
    path: str | list[str] | None = None
    """The model's file or MLflow folder, or a list of fold models. Without one, one is fitted."""
    library: Library = "lightgbm"
    """What to fit, in an experiment or a review with no model."""
    params: dict[str, JsonValue] = {}
    """Training parameters. With `path`, those that the file does not store, for refits."""
    target_transform: Literal["log", "log1p"] | None = None
    """The model predicts this of the target. Its predictions are turned back before scoring."""
    missing: float | None = None
    """The number that an XGBoost model reads as missing; its files do not store it."""
    categories: dict[str, list[str | int] | dict[str, int]] = {}
    """Labels that the model does not store: a list in its order, or a table of their codes."""


class DataConfig(TomlTable):
    path: str | None = None
    """The held-out rows; with no model and no `train`, all rows, to be split."""
    target: str | None = None
    """The column that the model predicts. Without one, the review is of attribution alone."""
    train: str | None = None
    """The training rows. Refits, the noise line and stability need them."""
    weight: str | None = None
    """A column of sample weights."""
    offset: str | None = None
    """A column that is added to the model's raw output, such as the log of exposure."""
    id: str | None = None
    """A column that identifies rows, for `cases.ids`. It is never a feature."""
    group: str | None = None
    """A column whose rows belong together, such as a customer. A `data.id` that repeats is one."""
    date: str | None = None
    """A column of dates, for the period that the rows cover. A fitted model does not read it."""
    prediction: str | None = None
    """A column of the predictions that your own system recorded. The model's must match them."""
    exclude: list[str] = []
    """Columns to leave out."""
    categorical: list[str] = []
    """Columns of numbers to treat as labels, when reportgen fits the model."""
    separate_dummies: bool | list[str] = False
    """Report dummies such as `shop_a` and `shop_b` one by one: all, or those of these columns."""
    new_labels: list[str] = []
    """Columns whose labels are meant to be mostly new to the model, which else stops the build."""
    task: Task | None = None
    """What to fit when there is no model. By default the target decides."""
    positive_class: str | int | bool | None = None
    """The class that a binary report explains. By default, the last in sorted order."""
    metric: MetricName | None = None
    """The held-out score. By default `r2`, `auc` for two classes, `log_loss` for more."""
    test_size: Fraction = 0.3
    """The part held out when reportgen splits the rows."""
    names: list[str] | None = None
    """The column names of a file with no header."""
    encoding: str | None = None
    """The text encoding. By default it is detected."""
    separator: str | None = None
    """The field separator. By default it is found from the known column names."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, for a file whose numbers leave it open."""
    sheet: str | None = None
    """The worksheet of an xlsx file. By default, the one that holds the target."""


class ShapConfig(TomlTable):
    rows: RowCount | Auto = "auto"
    """Held-out rows explained. `auto` is 500 in an experiment; in a review, up to 10,000."""
    background_pool: RowCount = "all"
    """The first so many training rows are offered as background."""
    background_rows: RowCount | Auto = "auto"
    """Rows used from that pool. `auto` is 100 in an experiment; in a review, up to 10,000."""
    background_choice: Literal["random", "first"] = "random"
    """How those rows are chosen. An experiment's random choice is the one that shap makes."""
    audit_rows: Annotated[int, Field(ge=0)] = 10
    """Rows recomputed with the shap package, as an audit. 0 skips it."""
    interaction_rows: Annotated[int, Field(ge=0)] | Auto = "auto"
    """Rows for a review's interaction values. `auto` is up to 1,000, and 0 skips them."""


class PermutationConfig(TomlTable):
    repeats: Annotated[int, Field(ge=1, le=1000)] = 5
    """Shuffles of each column."""
    rows: RowCount | Auto = "auto"
    """Held-out rows shuffled. `auto` is all in an experiment; in a review, up to 100,000."""


class VerdictsConfig(TomlTable):
    alpha: Fraction = 0.05
    """The chance of any false finding among all features, for each measure."""
    margin: Fraction = 0.02
    """The loss that counts as negligible, as a part of the model's gain over a constant."""


class RefitConfig(TomlTable):
    enabled: bool = True
    """Refit the model for verdicts, the sufficient set, the noise line and stability."""
    max_features: Count | Auto = "auto"
    """So many features, and groups, are dropped alone; others together. `auto` is up to 30."""
    rows: RowCount = 100_000
    """At most so many training rows are used in a refit."""
    trees: Annotated[int, Field(ge=2)] | Literal["all"] | Auto = "auto"
    """Trees or rounds in a refit. `auto` takes fewer than the model, if that reproduces it."""
    levels: Annotated[int, Field(ge=2, le=100_000)] | Literal["all"] | Auto = "auto"
    """Refits see a column of numbers rounded to so many values. `auto` is 64 where that pays."""


class GroupsConfig(TomlTable):
    threshold: Annotated[float, Field(gt=0, le=1)] = 0.7
    """Columns associated this strongly are also shuffled and dropped together."""
    named: dict[str, list[str]] = {}
    """Groups of your own, as `name = ["column", "column"]`."""


class StabilityConfig(TomlTable):
    repeats: Annotated[int, Field(ge=0, le=100)] | Auto = "auto"
    """Repeats of cross-validation. `auto` is 3, or 1 for a costly model, and 0 skips it."""
    folds: Annotated[int, Field(ge=2, le=100)] = 5
    """Folds in each repeat."""
    split: SplitKind | Auto = "auto"
    """How all folds are cut. `auto` follows time or groups, or else is stratified or random."""
    column: str | None = None
    """The group of a `grouped` split, or the order of a `time` split."""

    def kind(self, task: Task) -> SplitKind:
        usual: SplitKind = "random" if task == "regression" else "stratified"
        return usual if self.split == "auto" else self.split


class CasesConfig(TomlTable):
    rows: list[Count] = []
    """More rows to explain one by one, by position in the data file, counted from 1."""
    ids: list[str | int] = []
    """The same, by their value in the `data.id` column."""


class SegmentsConfig(TomlTable):
    columns: list[str] = []
    """Columns to break the results down by. The model need not read them."""
    protected: list[str] = []
    """Columns whose proxies are sought. A model that reportgen fits does not read them."""
    bands: Annotated[int, Field(ge=2, le=20)] = 5
    """A column of more than 12 distinct numbers is cut into so many bands of about equal rows."""
    period: Literal["month", "quarter", "year"] | Auto = "auto"
    """How dates are cut. `auto` is the shortest that gives at most 18 periods."""


class ReasonsConfig(TomlTable):
    cutoff: float | None = None
    """Rows predicted at or above it get their reasons in `reasons.csv`."""
    top: Count = 4
    """The most reasons that a row gets."""
    adverse: Literal["high", "low"] = "high"
    """With `low`, as for a credit score, the rows predicted below the cutoff get reasons."""
    background: Literal["all", "approved"] = "all"
    """What a row is compared with: all background rows, or those on the cutoff's other side."""


class CompareConfig(TomlTable):
    share_tolerance: Annotated[float, Field(ge=0)] = 0.005
    """A share that moves further from the baseline counts as a change."""
    score_tolerance: Annotated[float, Field(ge=0)] = 0.005
    """The same for scores; relative for RMSE and MAE, which carry the target's unit."""


class Config(TomlTable):
    seed: Seed = 0
    """Seeds a review's split, samples, shuffles and folds."""
    expect: dict[str, Literal["increasing", "decreasing"]] = {}
    """A table of features, each with the way that it should move the prediction."""
    report: ReportConfig = ReportConfig()
    privacy: PrivacyConfig = PrivacyConfig()
    experiment: ExperimentConfig | None = None
    model: ModelConfig = ModelConfig()
    data: DataConfig = DataConfig()
    shap: ShapConfig = ShapConfig()
    permutation: PermutationConfig = PermutationConfig()
    verdicts: VerdictsConfig = VerdictsConfig()
    refit: RefitConfig = RefitConfig()
    groups: GroupsConfig = GroupsConfig()
    stability: StabilityConfig = StabilityConfig()
    cases: CasesConfig = CasesConfig()
    segments: SegmentsConfig = SegmentsConfig()
    reasons: ReasonsConfig = ReasonsConfig()
    compare: CompareConfig = CompareConfig()

    _folder: Path = PrivateAttr(default_factory=Path)

    @model_validator(mode="after")
    def _is_one_kind_of_study(self) -> "Config":
        if self.experiment and (self.model.path or self.data.path or self.data.train):
            raise ValueError(
                "an experiment generates its own data and fits its own models. "
                "Remove [experiment] to review a model, or remove the model and data paths. "
                "To plant a target on your own columns, name their file in experiment.data"
            )
        return self

    def locate(self, path: str) -> Path:
        """A path from the config, which is relative to the config's folder."""
        return self._folder / Path(path).expanduser()

    def output_folder(self, given: str | Path | None) -> Path | None:
        """The folder that the caller gave, or else the config's own."""
        if given:
            return Path(given)
        return self.locate(self.report.output) if self.report.output else None

    def as_asked(self) -> dict[str, Any]:
        """Only what the user set, nested as in the TOML file."""
        return self.model_dump(mode="json", exclude_unset=True)
