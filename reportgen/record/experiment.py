"""The results of an experiment: one entry for each trial."""

from typing import Literal

from pydantic import JsonValue

from reportgen.record.common import Importance, Part
from reportgen.terms import Method, MetricName, Mode, Role, Unit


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
    share_error: float
    """Half the sum of |share − true share|: the part of the importance that is misplaced."""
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
    trials: list[Trial]
