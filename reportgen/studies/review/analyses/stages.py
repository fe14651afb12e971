"""Scores and shares of a boosted model, from its first rounds to its last."""

import numpy as np

from reportgen.measures.shap import LEADING_MODE, importance
from reportgen.measures.shares import ranks, shares
from reportgen.measures.stages import explain_stages, staged_scores
from reportgen.record.review import Stage, Stages
from reportgen.studies.review.analyses.attribution import Explained
from reportgen.studies.review.settings import Settings
from reportgen.studies.review.skips import Skip, unless_able
from reportgen.studies.review.subject import Subject

_CHECKPOINTS_PER_SCALE = 12


def stages(
    subject: Subject,
    settings: Settings,
    explained: Explained | Skip,
    leading: list[int],
    threads: int,
) -> Stages | Skip:
    if subject.unscored:
        return Skip(subject.unscored)
    if not (in_use := subject.model.rounds):
        return Skip("not_boosted")
    if isinstance(explained, Skip):
        return explained
    if skip := unless_able(subject.model, "forest"):
        return skip
    if subject.model.parts is None:
        return Skip("not_applicable")
    model, metric = subject.model.all_rounds(), settings.metric
    rounds = _checkpoints(in_use, model.rounds or in_use)
    sample, background = explained.for_extras(settings)
    found = explain_stages(model, sample.frame, LEADING_MODE, background, rounds, threads=threads)
    sizes = [importance(subject.outputs.of(each.values), sample.weights) for each in found]
    held_out, training = (
        staged_scores(model, rows, metric, rounds, threads=threads) if rows and rows.varies else []
        for rows in (subject.held_out, subject.train)
    )
    names = [subject.features[column] for column in leading]
    best = int(np.argmin(held_out) if metric.is_loss else np.argmax(held_out))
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


def _checkpoints(in_use: int, last: int) -> list[int]:
    """Dense in the early rounds, where shares move fastest, and even after them."""
    spaced = [scale(1, last, _CHECKPOINTS_PER_SCALE) for scale in (np.geomspace, np.linspace)]
    return sorted({in_use, *np.concatenate(spaced).round().astype(int).tolist()})
