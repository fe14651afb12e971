"""A trial's scores and its distance from the truth, as boosting goes on."""

from collections.abc import Sequence

import numpy as np

from reportgen.measures.attribution import explain_stages, staged_raw
from reportgen.models.base import Floats
from reportgen.record.experiment import TrialStage
from reportgen.studies.experiment.fitted import Fitted, Rows, mean_absolute
from reportgen.studies.experiment.truth import score_against_truth
from reportgen.terms import Mode

# Evenly spread on a logarithmic axis, and the same in every trial so that they can be averaged.
_CHECKPOINTS = sorted(
    {step * 10**power // 10 for step in (10, 15, 20, 30, 50, 70) for power in range(7)}
)


def measure_stages(
    fitted: Fitted, mode: Mode, last: int, contributions: Floats
) -> tuple[int, list[TrialStage]]:
    """The round with the best held-out score, and the checkpoints, which include it."""
    held_out = _scores(fitted, fitted.held_out, range(1, last + 1))
    best = 1 + int(np.argmin([fitted.metric.loss_of(held_out[0], score) for score in held_out]))
    rounds = sorted({best, last, *(count for count in _CHECKPOINTS if count < last)})
    training = _scores(fitted, fitted.training, rounds)
    explanations = explain_stages(fitted.model, fitted.explained, mode, fitted.background, rounds)
    shap = (explanation.values for explanation in explanations)
    return best, [
        TrialStage(
            round=count,
            training_score=score,
            held_out_score=held_out[count - 1],
            truth=score_against_truth(
                mode, mean_absolute(values), contributions, fitted.in_true_unit(values)
            ),
        )
        for count, score, values in zip(rounds, training, shap, strict=True)
    ]


def _scores(fitted: Fitted, rows: Rows, rounds: Sequence[int]) -> list[float]:
    return [
        fitted.metric.score(rows.target, fitted.model.link(raw))
        for raw in staged_raw(fitted.model, rows.frame, rounds)
    ]
