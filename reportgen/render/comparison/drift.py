"""Drift in words and as a table, against the training rows and against an earlier record."""

from math import fsum, isclose

from reportgen.record.changes import Reviewed
from reportgen.record.drift import Drift, FeatureDrift, Period, Shift
from reportgen.record.rows import rare_class
from reportgen.render.document import (
    Badge,
    FeatureColumn,
    Number,
    NumberColumn,
    TableBlock,
    TableColumn,
)
from reportgen.render.numbers import ABSENT, decimals_for, fixed, percent, unpadded
from reportgen.render.wording import Words

MOST_PDF_ROWS = 6
_MOST_CARRIERS = 3
_BADGES = {"drifted": "warning", "slight": "skipped", "unused": "skipped", "steady": "passed"}


def drift_table(drift: Drift, reviewed: Reviewed, words: Words, caption: str) -> TableBlock:
    features = drift.features
    missing = [
        Number.of(arrow(percent(f.missing_old, 0), percent(f.missing_new, 0)), f.missing_new)
        for f in features
    ]
    statuses = [Badge(words(f"drift.status.{f.status}"), _BADGES[f.status]) for f in features]
    columns = [
        FeatureColumn(words("feature"), [f.feature for f in features]),
        TableColumn(words("drift.finding"), statuses),
        TableColumn(words("drift.what"), [what_changed(f, words) or ABSENT for f in features]),
        NumberColumn(words("drift.psi"), [fixed(f.psi, 2) for f in features]),
        NumberColumn(words("drift.missing"), missing),
        NumberColumn(words("drift.outside"), [percent(f.outside, 0) for f in features]),
    ]
    if drift.mode:
        decimals = decimals_for([f.shap_shift for f in features], 3)
        shifts = [fixed(f.shap_shift, decimals, signed=True) for f in features]
        columns.append(NumberColumn(words("drift.shap_shift"), shifts))
    moved = sum(feature.status != "steady" for feature in features)
    return TableBlock(
        words.sentences(caption, *_on_shap_shifts(drift, reviewed, words)),
        columns,
        dense=True,
        pdf_rows=min(moved, MOST_PDF_ROWS) or MOST_PDF_ROWS,
        html_only=not drift.drifted,
    )


def _on_shap_shifts(drift: Drift, reviewed: Reviewed, words: Words) -> list[str]:
    if drift.mode is None or drift.raw_shift is None:
        return [words("drift.no_shifts")]
    mode, unit = words(f"mode.{drift.mode}"), words(f"unit.{reviewed.unit}")
    said = [words("drift.shifts", mode=mode, unit=unit, of=_outcome(drift, reviewed, words))]
    shifts = [feature.shap_shift or 0.0 for feature in drift.features]
    if isclose(fsum(shifts), drift.raw_shift, abs_tol=1e-6 * max(map(abs, shifts)) + 1e-12):
        said.append(words("drift.sum", shift=drift.raw_shift))
    return said


def arrow(old: str, new: str) -> str:
    return old if old == new else f"{old} → {new}"


def what_changed(feature: FeatureDrift, words: Words) -> str | None:
    """A few words, to follow the feature's name."""
    levels = dict(zip(("level", "twin"), feature.levels, strict=False))
    return feature.form and words(f"drift.form.{feature.form}", **dict(feature), **levels)


def moved_means(drift: Drift, reviewed: Reviewed, words: Words) -> list[str]:
    """A sentence each on the mean prediction and the mean target, if it moved beyond chance."""
    outcome, said = _outcome(drift, reviewed, words), []
    for key, shift in (("prediction", drift.prediction), ("target", drift.target)):
        if shift and shift.beyond_chance:
            carriers = _carriers(drift, shift) if key == "prediction" else []
            old, new = ends_of(shift.old, shift.new, reviewed)
            said.append(
                words(
                    f"drift.{key}",
                    of=outcome,
                    moved=words("drift.rose" if shift.new > shift.old else "drift.fell"),
                    old=old,
                    new=new,
                    through=words("drift.through", features=carriers) if carriers else "",
                )
            )
    return said


def ends_of(old: float, new: float, reviewed: Reviewed) -> tuple[str, str]:
    """Two means of the target or the predictions, in its own unit."""
    if reviewed.task != "regression":
        decimals = max(decimals_for([100 * (new - old)], 1), decimals_for([100 * new], 2))
        return percent(old, min(decimals, 3)), percent(new, min(decimals, 3))
    decimals = max(decimals_for([old, new], 3), decimals_for([new - old], 1))
    decimals = max(unpadded(end, decimals) for end in (old, new))
    return fixed(old, decimals), fixed(new, decimals)


def _carriers(drift: Drift, shift: Shift) -> list[str]:
    """The few features, if there are such, whose SHAP shifts make up most of the raw shift."""
    total = drift.raw_shift
    if not total or total * (shift.new - shift.old) < 0:
        return []
    parts = {f.feature: (f.shap_shift or 0) / total for f in drift.features if f.status != "steady"}
    ordered = sorted(parts, key=lambda name: -parts[name])[:_MOST_CARRIERS]
    leading = (ordered[: count + 1] for count in range(len(ordered)))
    return next((names for names in leading if sum(map(parts.__getitem__, names)) > 0.5), [])


def _outcome(drift: Drift, reviewed: Reviewed, words: Words) -> str:
    target = reviewed.target or words("drift.the_target")
    if reviewed.task == "regression":
        return words("drift.of_target", target=target)
    label = reviewed.outputs[drift.output]
    if label == rare_class(drift.output):
        label = words("review.rare_class", number=drift.output + 1)
    return words("drift.of_class", target=target, label=label)


def period_of(period: Period, words: Words) -> str:
    is_one_day = period.start == period.end
    return period.start if is_one_day else words("range", low=period.start, high=period.end)
