"""How shares and ranks move when the model is trained again on other rows."""

from dataclasses import dataclass

import numpy as np

from reportgen.measures.metrics import metric_for
from reportgen.measures.sampling import generator, random_rows
from reportgen.measures.shap import LEADING_MODE, importance
from reportgen.measures.shares import ranks, shares
from reportgen.measures.splitting import Fold, cut_folds
from reportgen.measures.stability import out_of_fold, refit_fold
from reportgen.record.review import FeatureStability, Stability
from reportgen.rows import Floats, Indices, Rows
from reportgen.studies.review.refits import Job, may_decline, training_rows
from reportgen.studies.review.settings import Settings
from reportgen.studies.review.skips import Skip
from reportgen.studies.review.subject import Subject
from reportgen.tasks.runner import Result, Runner
from reportgen.terms import MODES, MetricName, Mode

Refit = tuple[Indices, Result]  # the training rows that were explained, and the refit's result


@dataclass(frozen=True)
class _FoldJob(Job):
    metric: MetricName
    folds: list[Fold]
    explained: list[Indices]  # of each fold
    background_rows: int
    seed: int


def stability(subject: Subject, settings: Settings, runner: Runner) -> Stability | Skip:
    """Its features are in the model's order."""
    model, asked, seed = subject.model, settings.stability, settings.seed
    if isinstance(training := training_rows(subject, settings), Skip):
        return training
    folds = [
        fold
        for repeat in range(asked.repeats)
        for fold in cut_folds(
            training, asked.split, asked.folds, generator(seed, "folds", 1, repeat), model.n_classes
        )
    ]
    if len(folds) < 2:
        return Skip("too_few_rows" if asked.repeats else "disabled")
    explained = _explained_rows(training, folds, settings)
    job = _FoldJob(
        model,
        subject.outputs,
        training,
        settings.metric.name,
        folds,
        explained,
        settings.extra_background_rows,
        seed,
    )
    results = job.run(runner, "Stability", _refit, range(len(folds)), ahead=1 - 1 / asked.folds)
    refits = [
        (rows, r) for rows, r in zip(explained, results, strict=True) if not isinstance(r, Skip)
    ]
    if len(refits) < 2:
        return next(result for result in results if isinstance(result, Skip))
    return Stability(
        split=asked.split,
        folds=asked.folds,
        repeats=asked.repeats,
        refits=len(refits),
        rows=len(training),
        scores=[result["score"] for _, result in refits if result["score"] is not None],
        features=_by_feature(subject.features, training.full_weights, refits),
    )


def _explained_rows(training: Rows, folds: list[Fold], settings: Settings) -> list[Indices]:
    """The same rows in every repeat, so that their values can be averaged."""
    order = random_rows(training, None, generator(settings.seed, "folds", 2))
    # A small group may have had none of its rows drawn.
    firsts = [order[np.isin(order, fold.scored)][0] for fold in folds]
    drawn = np.union1d(order[: settings.extra_rows * settings.stability.folds], firsts)
    return [np.intersect1d(fold.scored, drawn) for fold in folds]


@may_decline
def _refit(job: _FoldJob, index: int) -> Result:
    learned, scored = map(job.training.take, job.folds[index])
    frame, rng = (
        job.training.frame.iloc[job.explained[index]],
        generator(job.seed, "folds", 0, index),
    )
    predicted, values = refit_fold(
        job.model, learned, scored, frame, job.outputs, job.background_rows, rng
    )
    score = predicted.score(metric_for(job.model.task, job.metric)) if scored.varies else None
    return {"score": score} | {str(mode): found for mode, found in values.items()}


def _by_feature(
    features: list[str], weights: Floats, refits: list[Refit]
) -> list[FeatureStability]:
    def shares_in(mode: Mode) -> Floats:
        return shares([importance(result[mode], weights[rows]) for rows, result in refits])

    by_fold = shares_in(LEADING_MODE)
    has_both = all(mode in result for mode in MODES for _, result in refits)
    gaps = by_fold - shares_in("tree_path_dependent") if has_both else None
    places = np.array([ranks(fold) for fold in by_fold])
    explained, values = [rows for rows, _ in refits], [r[LEADING_MODE] for _, r in refits]
    averaged = shares(out_of_fold(explained, values, weights))
    return [
        FeatureStability(
            feature=features[column],
            mean_share=by_fold[:, column].mean(),
            low_share=by_fold[:, column].min(),
            high_share=by_fold[:, column].max(),
            best_rank=int(places[:, column].min()),
            worst_rank=int(places[:, column].max()),
            first=int(((places[:, column] == 1) & (by_fold[:, column] > 0)).sum()),
            mode_gap=None if gaps is None else gaps[:, column].mean(),
            mode_gap_positive=None if gaps is None else int((gaps[:, column] > 0).sum()),
            out_of_fold_share=averaged[column],
        )
        for column in range(len(features))
    ]
