"""The reviewed model's SHAP values, and what follows from them alone."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np
import pandas as pd

from reportgen.measures.estimates import Effort
from reportgen.measures.exactness import check_exactness
from reportgen.measures.predictions import library_raw
from reportgen.measures.sampling import generator, is_uneven, random_rows
from reportgen.measures.shap import (
    LEADING_MODE,
    Explanation,
    choose_background,
    explain,
    modes_of,
    rough_sizes,
    row_gaps,
)
from reportgen.measures.shares import importance_rows, shares
from reportgen.measures.weighted import quantiles, rank_correlation
from reportgen.record.common import Exactness
from reportgen.record.review import Attribution, ClassImportance, ModeGap
from reportgen.rows import Floats, Indices, Rows
from reportgen.studies.review.settings import Settings
from reportgen.studies.review.subject import Subject
from reportgen.studies.review.workload import Workload
from reportgen.terms import MODES, Mode

_GAP_LEVELS = (0.5, 0.9, 0.99)
_BATCHES, _BATCH_BACKGROUND_ROWS, _BATCH_ROWS = 5, 100, 200


@dataclass(frozen=True)
class Explained:
    """Values are (rows, features, explained outputs): the sample's rows, then the cases'."""

    rows: Indices  # among the held-out rows
    sample: Rows  # in random order
    background: pd.DataFrame  # in random order
    explanations: dict[Mode, Explanation]
    exactness: list[Exactness]
    training: tuple[Rows, Floats] | None  # some of those rows, and their values in the leading mode

    @property
    def modes(self) -> tuple[Mode, ...]:
        """Only the interventional one for a model that has no forest."""
        return tuple(self.explanations)

    def values(self, mode: Mode = LEADING_MODE) -> Floats:
        """Of the sample alone."""
        return self.explanations[mode].values[: len(self.sample)]

    @cached_property
    def sizes(self) -> dict[Mode, Floats]:
        """Mean |SHAP|, (features, outputs)."""
        return {
            m: e.first(len(self.sample)).sizes(self.sample.weights)
            for m, e in self.explanations.items()
        }

    def importance(self, mode: Mode = LEADING_MODE) -> Floats:
        return self.sizes[mode].sum(axis=1)

    def for_extras(self, settings: Settings) -> tuple[Rows, pd.DataFrame]:
        """Fewer rows and background rows, for the analyses that explain many models."""
        background = self.background.iloc[: settings.extra_background_rows]
        return self.sample.take(slice(settings.extra_rows)), background

    @cached_property
    def row_gaps(self) -> Floats:
        """Needs both modes."""
        return row_gaps([*map(self.values, MODES)], self.importance().sum())


def explain_held_out(
    subject: Subject, settings: Settings, case_rows: list[int], training: Rows | None, threads: int
) -> Explained:
    """Each mode that the model has, checked.

    The `training` rows join the same pass, which saves going through the background again.
    """
    model, held_out, asked = subject.model, subject.held_out, settings.shap
    sampled = random_rows(held_out, asked.rows, generator(settings.seed, "explained"))
    rows = np.concatenate([sampled, np.setdiff1d(np.array(case_rows, dtype=np.intp), sampled)])
    background = choose_background(
        subject.known.take(slice(asked.background_pool)),
        asked.background_rows,
        asked.background_choice,
        generator(settings.seed, "background"),
    )
    frame, explanations, exactness = held_out.frame.iloc[rows], {}, []
    effort = Effort(Workload.of(model).most_pairs(), settings.seed)
    raw, of_training = library_raw(model, frame, threads), None
    for mode in modes_of(model):
        more = training if mode == LEADING_MODE else None
        every = pd.concat([frame, more.frame], ignore_index=True) if more else frame
        whole = explain(model, every, mode, background, threads=threads, effort=effort)
        if more:
            of_training = more, subject.outputs.of(whole.values[len(frame) :])
        found = whole.first(len(frame))
        exactness.append(
            check_exactness(model, frame, mode, background, found, asked.audit_rows, raw)
        )
        explanations[mode] = found.of(subject.outputs)
    return Explained(rows, held_out.take(sampled), background, explanations, exactness, of_training)


def attribution(
    subject: Subject, settings: Settings, explained: Explained, threads: int
) -> Attribution:
    variance = _variance_from_rows(explained, len(subject.held_out.counted))
    variance += _variance_from_background(subject, settings, explained, threads)
    leading = explained.explanations[LEADING_MODE]
    return Attribution(
        source=leading.source,
        estimate_error=None if leading.error is None else _rounded_up(leading.error),
        mode=LEADING_MODE,
        outputs=subject.output_names,
        rows=len(explained.sample),
        background_rows=len(explained.background),
        background_offered=settings.shap.background_pool,
        background_source="held_out" if subject.train is None else "train",
        base_values={m: found.base_values.tolist() for m, found in explained.explanations.items()},
        sampling_error=float(np.sqrt(variance.max())),
    )


def _rounded_up(error: float) -> float:
    """To the tenth of a percent that the report prints, so that it stays a bound."""
    return max(ceil(1000 * error), 1) / 1000


def _variance_from_rows(explained: Explained, population: int) -> Floats:
    """Of each share, against explaining every held-out row: the delta method for a ratio."""
    sizes = np.abs(explained.values()).sum(axis=2) * explained.sample.full_weights[:, None]
    totals = sizes.sum(axis=1, keepdims=True)
    terms = (sizes - shares(explained.importance()) * totals) / (totals.mean() or 1.0)
    return terms.var(axis=0) * (1 / len(explained.sample) - 1 / population)


def _variance_from_background(
    subject: Subject, settings: Settings, explained: Explained, threads: int
) -> Floats | float:
    """Of each share, against using every row offered: the spread over parts of the background."""
    used, offered = len(explained.background), settings.shap.background_pool
    is_drawn = settings.shap.background_choice == "random" and is_uneven(
        subject.known.full_weights[:offered]
    )
    batches = min(_BATCHES, used)
    if (used == offered and not is_drawn) or batches < 2:
        return 0.0
    sample = explained.sample.take(slice(min(settings.extra_rows, _BATCH_ROWS)))
    size = min(used // batches, _BATCH_BACKGROUND_ROWS)
    parts = (explained.background.iloc[batch::batches][:size] for batch in range(batches))
    sizes = (rough_sizes(subject.model, sample, part, subject.outputs, threads) for part in parts)
    return np.var([*map(shares, sizes)], axis=0, ddof=1) * size / used * (1 - used / offered or 1.0)


def mode_gap(explained: Explained, features: list[str]) -> ModeGap | None:
    if explained.modes != MODES:
        return None
    first, second = (explained.importance(mode) for mode in MODES)
    gaps, weights = np.abs(shares(first) - shares(second)), explained.sample.weights
    leaders = [np.abs(explained.values(mode)).sum(axis=2).argmax(axis=1) for mode in MODES]
    by_level = quantiles(explained.row_gaps, _GAP_LEVELS, weights)
    return ModeGap(
        share_gap=float(gaps.max()),
        feature=features[gaps.argmax()],
        rank_correlation=rank_correlation(first, second),
        row_gap_quantiles=dict(zip(map(str, _GAP_LEVELS), by_level, strict=True)),
        leader_differs=float(np.average(leaders[0] != leaders[1], weights=weights)),
    )


def class_importance(subject: Subject, explained: Explained) -> list[ClassImportance]:
    if subject.model.task != "multiclass":
        return []
    return [
        ClassImportance(label=label, **dict(row))
        for mode in explained.modes
        for output, label in enumerate(subject.output_names)
        for row in importance_rows(mode, subject.features, explained.sizes[mode][:, output])
    ]
