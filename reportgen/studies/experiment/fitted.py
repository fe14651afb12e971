"""A trial's model, and the rows that it trains on, holds out, explains and takes as background."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from reportgen.errors import ConfigError
from reportgen.inputs.align import align
from reportgen.measures.exactness import check_exactness
from reportgen.measures.metrics import Metric, metric_for
from reportgen.measures.shap import Outputs, choose_background, explain
from reportgen.models.base import Model
from reportgen.models.fitting import fit_model
from reportgen.record.common import Exactness
from reportgen.rows import Floats, Indices, Rows
from reportgen.studies.experiment.sample import CheckedSample
from reportgen.studies.experiment.settings import TrialSettings, held_out_count
from reportgen.studies.experiment.truth import REFERENCE_ROWS, true_contributions
from reportgen.terms import Mode


@dataclass(frozen=True)
class Fitted:
    settings: TrialSettings
    seed: int
    model: Model
    metric: Metric
    outputs: Outputs
    training: Rows
    held_out: Rows
    explained: Rows
    offered: int
    background: pd.DataFrame
    truth: Floats  # the explained rows' true contributions

    def shap(self, mode: Mode, audit_rows: int = 0) -> tuple[Floats, Exactness]:
        """Checked SHAP values, (explained rows, features, 1)."""
        inputs = (self.model, self.explained.frame, mode, self.background)
        found = explain(*inputs)
        return self.outputs.of(found.values), check_exactness(*inputs, found, audit_rows)

    def in_true_unit(self, values: Floats | None) -> Floats | None:
        """SHAP values as (rows, features), if they can be compared with the truth one by one."""
        true_unit = "target" if self.model.task == "regression" else "log_odds"
        return values[..., 0] if values is not None and self.model.unit == true_unit else None


def fit_trial(sample: CheckedSample, settings: TrialSettings, seed: int) -> Fitted:
    task, count = settings.source.task, len(sample.target)
    target = sample.target if task == "regression" else sample.target.astype(np.intp)
    learned, scored = sample.split or train_test_split(
        np.arange(count), test_size=held_out_count(count, settings.test_size), random_state=seed
    )
    if np.ptp(target[learned]) == 0 or np.ptp(target[scored]) == 0:
        raise ConfigError(
            f"With seed {seed}, the target is the same in all training or all held-out rows. "
            "Raise experiment.rows, or change the scenario."
        )
    reference = learned[:REFERENCE_ROWS]  # what the truth averages over, whatever the background
    if sample.sorted_by is not None:
        learned = learned[
            sample.features[sample.sorted_by].array.take(learned).argsort(kind="stable")
        ]
    frame = sample.features.take(learned)
    model = fit_model(
        settings.library, task, Rows(frame, target[learned]), params=settings.params, seed=seed
    )

    def aligned(features: pd.DataFrame, rows: Indices) -> Rows:
        # Copies of one row of a file are a group, so that no fold of the verdicts parts them.
        groups = None if sample.origins is None else sample.origins[rows]
        return Rows(align(features.take(rows), model), target[rows], groups=groups)

    training, held_out = aligned(sample.features, learned), aligned(sample.scored, scored)
    offered, explained = (
        training.take(slice(settings.background_pool)),
        slice(settings.explained_rows),
    )
    return Fitted(
        settings,
        seed,
        model,
        metric_for(task, settings.metric),
        Outputs.for_model(model, positive=1 if task == "binary" else None),
        training,
        held_out,
        held_out.take(explained),
        len(offered),
        choose_background(
            offered,
            settings.background_rows or len(offered),
            settings.background_choice,
            np.random.RandomState(0),  # the rows that shap samples
        ),
        true_contributions(sample.terms, sample.features, scored[explained], reference),
    )
