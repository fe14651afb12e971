"""A trial's model with its rows, and the measures taken of it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.errors import ConfigError
from reportgen.inputs.align import align
from reportgen.measures.attribution import explain, predict_raw
from reportgen.measures.exactness import check_exactness
from reportgen.measures.metrics import Metric, constant_prediction, metric_for
from reportgen.models.base import Floats, Model
from reportgen.models.fitting import fit_model
from reportgen.record.common import Exactness
from reportgen.studies.experiment.sample import CheckedSample
from reportgen.studies.experiment.settings import Settings
from reportgen.studies.experiment.split import Split, split_rows
from reportgen.studies.experiment.truth import Positions
from reportgen.terms import Mode


@dataclass(frozen=True)
class Rows:
    frame: pd.DataFrame  # aligned with the model
    target: np.ndarray


@dataclass(frozen=True)
class Fitted:
    settings: Settings
    seed: int
    split: Split
    model: Model
    metric: Metric
    training: Rows
    held_out: Rows
    explained: pd.DataFrame
    background: pd.DataFrame

    def shap(self, mode: Mode, audit_rows: int = 0) -> tuple[Floats, Exactness]:
        """Checked SHAP values, (explained rows, features, outputs)."""
        inputs = (self.model, self.explained, mode, self.background)
        explanation = explain(*inputs)
        return explanation.values, check_exactness(*inputs, explanation, audit_rows)

    def in_true_unit(self, values: Floats | None) -> Floats | None:
        """SHAP values as (rows, features), if they can be compared with the truth one by one."""
        true_unit = "target" if self.model.task == "regression" else "log_odds"
        return values[..., -1] if values is not None and self.model.unit == true_unit else None

    def score(self, rows: Rows) -> float:
        return self.metric.score(rows.target, _predict(self.model, rows.frame))

    def baseline_score(self) -> float:
        target = self.held_out.target
        constant = constant_prediction(self.model.task, 2, self.training.target, None, len(target))
        return self.metric.score(target, constant)

    def score_without(self, name: str) -> float:
        """The held-out score of a model trained without that feature."""
        frame = self.training.frame.drop(columns=name)
        if frame.empty:
            return self.baseline_score()
        refit = self.model.refit(frame, self.training.target, None, None)
        predictions = _predict(refit, align(self.held_out.frame, refit))
        return self.metric.score(self.held_out.target, predictions)


def _predict(model: Model, frame: pd.DataFrame) -> Floats:
    return model.link(predict_raw(model, frame))


def mean_absolute(values: Floats) -> Floats:
    """A binary forest has an output for each class, and the last is the one of interest."""
    return np.abs(values[..., -1]).mean(axis=0)


def fit_trial(sample: CheckedSample, settings: Settings, seed: int) -> Fitted:
    split = split_rows(sample, settings, seed)
    task = settings.source.task
    target = sample.target if task == "regression" else sample.target.astype(np.intp)
    if np.ptp(target[split.training]) == 0 or np.ptp(target[split.held_out]) == 0:
        raise ConfigError(
            f"With seed {seed}, the target is the same in all training or all held-out rows. "
            "Raise experiment.rows, or change the scenario."
        )
    model = fit_model(
        settings.library,
        task,
        sample.features.take(split.training),
        target[split.training],
        params=settings.params,
        seed=seed,
    )

    def aligned(features: pd.DataFrame, positions: Positions) -> pd.DataFrame:
        return align(features.take(positions), model)

    held_out = Rows(aligned(sample.scored, split.held_out), target[split.held_out])
    return Fitted(
        settings,
        seed,
        split,
        model,
        metric_for(task, settings.metric),
        Rows(aligned(sample.features, split.training), target[split.training]),
        held_out,
        held_out.frame.iloc[: len(split.explained)],
        aligned(sample.features, split.background),
    )
