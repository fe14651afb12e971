"""Scores and shares of a boosted model, from its first rounds to its last."""

import numpy as np

from reportgen.measures.attribution import explain_stages, staged_raw
from reportgen.measures.shares import ranks, shares
from reportgen.measures.weighted import mean_size
from reportgen.models.base import Model
from reportgen.record.review import Stage, Stages
from reportgen.studies.review.context import Context
from reportgen.studies.review.explained import LEADING_MODE, Explained
from reportgen.studies.review.performance import Predicted, target_varies
from reportgen.studies.review.subject import Split

_CHECKPOINTS_PER_SCALE = 12


def checkpoints(in_use: int, last: int) -> list[int]:
    """Dense in the early rounds, where shares move fastest, and even after them."""
    spaced = [scale(1, last, _CHECKPOINTS_PER_SCALE) for scale in (np.geomspace, np.linspace)]
    return sorted({in_use, *np.concatenate(spaced).round().astype(int).tolist()})


def stages(context: Context, explained: Explained, leading: list[int], in_use: int) -> Stages:
    """Raises UnsupportedModelError if the model has no forest."""
    model = context.model.all_rounds()
    rounds = checkpoints(in_use, model.rounds or in_use)
    sample, background = explained.for_extras(context.workload)
    found = explain_stages(
        model, sample.frame, LEADING_MODE, background, rounds, threads=context.runner.jobs
    )
    sizes = [mean_size(context.view.of(each.values), sample.weights).sum(axis=1) for each in found]
    held_out = _scores(context, model, context.tested, rounds)
    train = context.training
    training = _scores(context, model, train, rounds) if train and target_varies(train) else None
    names = [context.features[column] for column in leading]
    best = int(np.argmin(held_out) if context.metric.is_loss else np.argmax(held_out))
    return Stages(
        mode=LEADING_MODE,
        rows=len(sample),
        best_round=in_use if in_use < rounds[-1] else rounds[best],
        checkpoints=[
            Stage(
                round=count,
                training_score=training[i] if training else None,
                held_out_score=held_out[i],
                shares=dict(zip(names, shares(sizes[i])[leading].tolist(), strict=True)),
                ranks=dict(zip(names, ranks(sizes[i])[leading].tolist(), strict=True)),
            )
            for i, count in enumerate(rounds)
        ],
    )


def _scores(context: Context, model: Model, split: Split, rounds: list[int]) -> list[float]:
    return [
        Predicted(split, model.link(raw)).score(context.metric)
        for raw in staged_raw(model, split.frame, rounds, threads=context.runner.jobs)
    ]
