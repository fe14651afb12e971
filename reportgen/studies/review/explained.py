"""The reviewed model's SHAP values, and what follows from them alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.measures.attribution import Explanation, explain
from reportgen.measures.exactness import check_exactness
from reportgen.measures.shares import importance_rows, shares
from reportgen.measures.weighted import mean_size, quantiles, rank_correlation
from reportgen.models.base import Floats
from reportgen.record.common import Exactness
from reportgen.record.review import Attribution, ClassImportance, ModeGap
from reportgen.studies.review.context import Context
from reportgen.studies.review.sampling import (
    Indices,
    at_most,
    background_rows,
    is_uneven,
    random_rows,
    weights_at,
)
from reportgen.studies.review.subject import Split
from reportgen.studies.review.workload import Workload
from reportgen.terms import MODES, Mode

# The mode that describes the model alone, whatever rows its trees happened to be grown on.
LEADING_MODE: Mode = "interventional"
_GAP_LEVELS = (0.5, 0.9, 0.99)
_BATCHES = 5


@dataclass(frozen=True)
class Background:
    frame: pd.DataFrame  # in random order
    offered: int
    is_whole: bool  # it is all that was offered, so it adds no sampling error


@dataclass(frozen=True)
class Explained:
    """Values are (rows, features, outputs of the view): the sample's rows, then the cases'."""

    rows: Indices  # among the held-out rows
    sample: Split  # in random order
    background: Background
    explanations: dict[Mode, Explanation]
    exactness: list[Exactness]

    def values(self, mode: Mode = LEADING_MODE) -> Floats:
        """Of the sample alone."""
        return self.explanations[mode].values[: len(self.sample)]

    @cached_property
    def sizes(self) -> dict[Mode, Floats]:
        """Mean |SHAP|, (features, outputs)."""
        return {mode: mean_size(self.values(mode), self.sample.weights) for mode in MODES}

    def importance(self, mode: Mode = LEADING_MODE) -> Floats:
        return self.sizes[mode].sum(axis=1)

    def for_extras(self, workload: Workload) -> tuple[Split, pd.DataFrame]:
        """Fewer rows and background rows, for the analyses that explain many models."""
        rows = min(len(self.sample), workload.extra_rows())
        background = self.background.frame.iloc[: workload.extra_background_rows()]
        return self.sample.take(np.arange(rows)), background

    @cached_property
    def row_gaps(self) -> Floats:
        """Each row's Σ|difference between the modes|, over the mean Σ|value|."""
        first, second = (self.values(mode) for mode in MODES)
        return np.abs(first - second).sum(axis=(1, 2)) / (self.importance().sum() or 1.0)


def choose_background(context: Context) -> Background:
    settings, source = context.config.shap, context.subject.train or context.subject.held_out
    offered = at_most(settings.background_pool, len(source))
    count = at_most(settings.background_rows or context.workload.background_rows(), offered)
    rng, weights = context.generator("background"), weights_at(source, slice(offered))
    if settings.background_choice == "first":
        return Background(source.frame.iloc[rng.permutation(count)], offered, count == offered)
    frame = source.frame.iloc[background_rows(offered, weights, count, rng)]
    return Background(frame, offered, is_whole=count == offered and not is_uneven(weights))


def explain_held_out(context: Context, case_rows: list[int]) -> Explained:
    """Both modes, checked. Raises UnsupportedModelError if the model has no SHAP values."""
    model, settings, held_out = context.model, context.config.shap, context.subject.held_out
    count = settings.rows or context.workload.explained_rows()
    sampled = random_rows(held_out, count, context.generator("explained"))
    rows = np.concatenate([sampled, np.setdiff1d(np.array(case_rows, dtype=np.intp), sampled)])
    frame, background = held_out.frame.iloc[rows], choose_background(context)
    explanations, exactness = {}, []
    for mode in MODES:
        inputs = (model, frame, mode, background.frame)
        found = explain(*inputs, threads=context.runner.jobs)
        exactness.append(check_exactness(*inputs, found, settings.audit_rows))
        explanations[mode] = Explanation(
            values=context.view.of(found.values),
            base_values=context.view.of(found.base_values),
            source=found.source,
        )
    return Explained(rows, held_out.take(sampled), background, explanations, exactness)


def attribution(context: Context, explained: Explained) -> Attribution:
    variance = _variance_from_rows(context, explained)
    variance += _variance_from_background(context, explained)
    return Attribution(
        source=explained.explanations[LEADING_MODE].source,
        mode=LEADING_MODE,
        outputs=context.output_names,
        rows=len(explained.sample),
        background_rows=len(explained.background.frame),
        background_offered=explained.background.offered,
        background_source="held_out" if context.subject.train is None else "train",
        base_values={m: found.base_values.tolist() for m, found in explained.explanations.items()},
        sampling_error=float(np.sqrt(variance.max())),
    )


def _variance_from_rows(context: Context, explained: Explained) -> Floats:
    """Of each share, against explaining every held-out row: the delta method for a ratio."""
    sample, held_out = explained.sample, context.subject.held_out
    sizes = np.abs(explained.values()).sum(axis=2)
    if sample.weights is not None:
        sizes *= sample.weights[:, None]
    totals = sizes.sum(axis=1, keepdims=True)
    terms = (sizes - shares(explained.importance()) * totals) / (totals.mean() or 1.0)
    population = len(held_out) if held_out.weights is None else np.count_nonzero(held_out.weights)
    return terms.var(axis=0) * (1 / len(sample) - 1 / population)


def _variance_from_background(context: Context, explained: Explained) -> Floats:
    """Of each share, against using every row offered: the spread over parts of the background."""
    background = explained.background
    used = len(background.frame)
    batches = min(_BATCHES, used)
    if background.is_whole or batches < 2:
        return np.zeros(len(context.features))
    rows = np.arange(min(len(explained.sample), context.workload.extra_rows()))
    sample, by_batch = explained.sample.take(rows), []
    for batch in range(batches):
        part = background.frame.iloc[batch::batches]
        found = explain(
            context.model, sample.frame, LEADING_MODE, part, threads=context.runner.jobs
        )
        by_batch.append(shares(mean_size(context.view.of(found.values), sample.weights).sum(1)))
    unsampled = 1 - used / background.offered if used < background.offered else 1.0
    return np.var(by_batch, axis=0, ddof=1) / batches * unsampled


def mode_gap(context: Context, explained: Explained) -> ModeGap:
    first, second = (explained.importance(mode) for mode in MODES)
    gaps, weights = np.abs(shares(first) - shares(second)), explained.sample.weights
    leaders = [np.abs(explained.values(mode)).sum(axis=2).argmax(axis=1) for mode in MODES]
    row_gaps = quantiles(explained.row_gaps, _GAP_LEVELS, weights)
    return ModeGap(
        share_gap=float(gaps.max()),
        feature=context.features[gaps.argmax()],
        rank_correlation=rank_correlation(first, second),
        row_gap_quantiles=dict(zip(map(str, _GAP_LEVELS), row_gaps, strict=True)),
        leader_differs=float(np.average(leaders[0] != leaders[1], weights=weights)),
    )


def class_importance(context: Context, explained: Explained) -> list[ClassImportance]:
    if context.model.task != "multiclass":
        return []
    return [
        ClassImportance(label=label, **dict(row))
        for mode in MODES
        for output, label in enumerate(context.output_names)
        for row in importance_rows(mode, context.features, explained.sizes[mode][:, output])
    ]
