"""How shares and ranks move when the model is trained again on other rows."""

import numpy as np
from numpy.typing import NDArray

from reportgen.errors import UnsupportedModelError
from reportgen.measures.shares import ranks, shares
from reportgen.measures.weighted import mean_size
from reportgen.models.base import Floats
from reportgen.record.review import FeatureStability, Stability
from reportgen.studies.review.context import Context
from reportgen.studies.review.explained import LEADING_MODE
from reportgen.studies.review.folds import SCORED, Kind
from reportgen.studies.review.refit_tasks import FoldJob, refit_fold
from reportgen.studies.review.sampling import Indices, random_rows, weights_at
from reportgen.studies.review.subject import Split
from reportgen.tasks.runner import Result
from reportgen.terms import Mode

Fold = tuple[Indices, Result]  # the training rows that were explained, and the refit's result


def stability(
    context: Context, training: Split, kind: Kind, roles: NDArray[np.int8], order: list[int]
) -> Stability:
    folds = _refit_folds(context, training, roles)

    def fold_shares(mode: Mode) -> Floats:
        return np.array([_shares(result[mode], training, rows) for rows, result in folds])

    by_fold = fold_shares(LEADING_MODE)
    gaps = fold_shares("interventional") - fold_shares("tree_path_dependent")
    places = np.array([ranks(fold) for fold in by_fold])
    out_of_fold = _out_of_fold_shares(training, folds)
    return Stability(
        split=kind,
        folds=context.config.stability.folds,
        repeats=context.stability_repeats,
        refits=len(folds),
        rows=len(training),
        scores=[result["score"] for _, result in folds if result["score"] is not None],
        features=[
            FeatureStability(
                feature=context.features[column],
                mean_share=by_fold[:, column].mean(),
                low_share=by_fold[:, column].min(),
                high_share=by_fold[:, column].max(),
                best_rank=int(places[:, column].min()),
                worst_rank=int(places[:, column].max()),
                first=int(((places[:, column] == 1) & (by_fold[:, column] > 0)).sum()),
                mode_gap=gaps[:, column].mean(),
                mode_gap_positive=int((gaps[:, column] > 0).sum()),
                out_of_fold_share=out_of_fold[column],
            )
            for column in order
        ],
    )


def _refit_folds(context: Context, training: Split, roles: NDArray[np.int8]) -> list[Fold]:
    # The same rows in every repeat, so that their values can be averaged.
    order = random_rows(training, "all", context.generator("folds", 2))
    explained = np.zeros(len(training), dtype=bool)
    explained[order[: context.workload.extra_rows() * context.config.stability.folds]] = True
    for fold in roles:  # a small group may have had none of its rows drawn
        scored = order[fold[order] == SCORED]
        explained[scored[:1]] = True
    job = FoldJob(
        model=context.model,
        view=context.view,
        classes=len(context.subject.classes),
        train=training,
        metric=context.metric.name,
        roles=roles,
        explained=explained,
        background_rows=context.workload.extra_background_rows(),
        seed=context.config.seed,
    )
    results = context.runner.map(
        "Stability", refit_fold, job, range(len(roles)), fingerprint=job.fingerprint()
    )
    folds = [
        (np.flatnonzero((fold == SCORED) & explained), result)
        for fold, result in zip(roles, results, strict=True)
        if "unsupported" not in result
    ]
    if len(folds) < 2:
        raise UnsupportedModelError(next(r["unsupported"] for r in results if "unsupported" in r))
    return folds


def _shares(values: Floats, training: Split, rows: Indices) -> Floats:
    return shares(mean_size(values, weights_at(training, rows)).sum(axis=1))


def _out_of_fold_shares(training: Split, folds: list[Fold]) -> Floats:
    """Signed values are averaged first, so what changes sign from refit to refit cancels."""
    rows, times = np.unique(np.concatenate([rows for rows, _ in folds]), return_counts=True)
    total = np.zeros((len(rows), *folds[0][1][LEADING_MODE].shape[1:]))
    for explained, result in folds:
        total[np.searchsorted(rows, explained)] += result[LEADING_MODE]
    return _shares(total / times[:, None, None], training, rows)
