"""The gaps between the groups of protected columns. They are shown in the section on segments."""

from collections import Counter
from collections.abc import Iterator

from reportgen.record.segments import Gap, Protected, Slice
from reportgen.render import charts
from reportgen.render.charts.style import METHOD_LOOKS, PALE, Look
from reportgen.render.document import (
    Block,
    Figure,
    Heading,
    NumberColumn,
    Paragraph,
    TableBlock,
    TableColumn,
)
from reportgen.render.numbers import decimals_for, fixed
from reportgen.render.review.estimates import with_estimate_error
from reportgen.render.review.slices import mean_text, name_of
from reportgen.render.review.view import ReviewView
from reportgen.render.tables import CsvTables
from reportgen.render.wording import plain

MOST_GAPS = 3
MOST_FEATURES = 6
_PROXY = Look("#b8430a")


def blocks(view: ReviewView) -> Iterator[Block]:
    words = view.words
    if view.review.protected:
        yield Heading(words("proxies.title"))
        yield Paragraph(words("proxies.guide"))
    for number, result in enumerate(view.review.protected, 1):
        if result.reference is None or not result.gaps:
            yield Paragraph(
                words("segments.uncut", column=result.column, minimum=view.gate.minimum)
            )
            continue
        widest = sorted(result.gaps, key=lambda gap: -abs(gap.value))
        yield Paragraph(_summary(view, result, result.reference, widest[0]))
        yield _figure(view, result, result.reference, widest, number)
        yield _table(view, result, result.reference)


def tables(view: ReviewView) -> CsvTables:
    outputs = view.review.attribution.outputs if view.review.attribution else []
    gaps, parts = [], []
    for result in view.review.protected:
        for gap, reference in ((gap, result.reference) for gap in result.gaps):
            assert reference is not None
            pair = {
                "column": result.column,
                "group": plain(name_of(view, gap.group)),
                "reference": reference.label,
                "output": outputs[gap.output],
            }
            gaps.append(
                pair
                | {"gap": gap.value, "low": gap.low, "high": gap.high, "auc": gap.auc}
                | {"rows": gap.group.rows, "predicted": gap.group.predicted}
                | {"reference_rows": reference.rows, "reference_predicted": reference.predicted}
            )
            scale = _to_predictions(view, gap, reference)
            parts += [
                pair
                | {"feature": p.feature, "part": p.value}
                | {"predicted_part": None if scale is None else scale * p.value}
                | {"auc": p.auc, "proxy": p.is_proxy}
                for p in gap.parts
            ]
    return {"gaps": gaps, "proxies": with_estimate_error(view, parts)}


def _is_clear(gap: Gap) -> bool:
    return gap.low * gap.high > 0 and gap.value != 0


def _to_predictions(view: ReviewView, gap: Gap, reference: Slice) -> float | None:
    """The factor that makes the parts add up to the gap in mean prediction, such as 17 points."""
    ours, theirs = gap.group.predicted, reference.predicted
    if ours is None or theirs is None or view.has_many_outputs or not _is_clear(gap):
        return None
    return scale if (scale := (ours - theirs) / gap.value) > 0 else None


def _summary(view: ReviewView, result: Protected, reference: Slice, gap: Gap) -> str:
    words, first = view.words, gap.parts[0]
    names = {"group": name_of(view, gap.group), "reference": reference.label}
    if view.has_many_outputs:
        lead = words("proxies.of_class", column=result.column, label=_class(view, gap), **names)
    else:
        means = [mean_text(view, item.predicted) for item in (gap.group, reference)]
        lead = words("proxies.means", column=result.column, ours=means[0], theirs=means[1], **names)
    share = first.value / (gap.value or 1)
    key = "unclear" if not _is_clear(gap) else "carried_all" if share > 1 else "carried"
    return words.sentences(
        lead,
        words(f"proxies.{key}", gap=gap.value, unit=view.unit, feature=first.feature, share=share),
        None if gap.auc is None else words("proxies.told", auc=gap.auc),
        words("proxies.is_input") if result.is_input else None,
    )


def _class(view: ReviewView, gap: Gap) -> str:
    return view.classes[gap.output]


def _figure(
    view: ReviewView, result: Protected, reference: Slice, widest: list[Gap], number: int
) -> Figure:
    words, look, sizes = view.words, METHOD_LOOKS[view.mode], Counter[str]()
    gaps = sorted(widest, key=lambda gap: not any(p.is_proxy for p in gap.parts))[:MOST_GAPS]
    for part in (part for gap in gaps for part in gap.parts):
        sizes[part.feature] += abs(part.value)  # type: ignore[assignment]
    features = [
        name for name, _ in sizes.most_common(MOST_FEATURES + (len(sizes) == MOST_FEATURES + 1))
    ]
    left = len(sizes) - len(features)
    names = [*features, *([words("others", count=left)] if left else []), words("proxies.whole")]
    panels = []
    for gap in gaps:
        parts = {part.feature: part for part in gap.parts}
        bars = [(parts[name].value, _PROXY if parts[name].is_proxy else look) for name in features]
        if left:
            bars.append((gap.value - sum(value for value, _ in bars), look))
        bars.append((gap.value, Look(PALE)))
        title = words("proxies.pair", group=name_of(view, gap.group), reference=reference.label)
        label = view.output(gap.output) if view.has_many_outputs else ""
        panels.append((title, label, bars))
    has_proxy = any(part.is_proxy for gap in gaps for part in gap.parts)
    stamp = view.shap_stamp(
        [view.mode],
        max(gap.rows for gap in gaps),
        words("stamp.each_class") if view.has_many_outputs else "",
    )
    caption = words.sentences(
        words("proxies.figure", column=result.column),
        words("proxies.rounded") if result.is_rounded else None,
    )
    return charts.segments.gap_parts(
        Figure(f"proxies-{number}", caption, stamp, _summary(view, result, reference, gaps[0])),
        names,
        panels,
        [(words("proxies.proxy_key"), _PROXY.swatch)] if has_proxy else [],
    )


def _table(view: ReviewView, result: Protected, reference: Slice) -> TableBlock:
    words, gaps = view.words, result.gaps
    decimals = decimals_for([gap.value for gap in gaps], 3)
    columns = [
        TableColumn(words("proxies.group"), [name_of(view, gap.group) for gap in gaps]),
        NumberColumn(words("segments.rows"), [fixed(gap.group.rows, 0) for gap in gaps]),
    ]
    if view.has_many_outputs:
        columns.append(TableColumn(words("performance.class"), [_class(view, gap) for gap in gaps]))
    else:
        means = [mean_text(view, gap.group.predicted) for gap in gaps]
        columns.append(NumberColumn(words("segments.predicted"), means))
    for field in ("value", "low", "high"):
        cells = [fixed(getattr(gap, field), decimals, signed=True) for gap in gaps]
        columns.append(NumberColumn(words(f"proxies.{field}"), cells, words("proxies.gap")))
    firsts, largest = [gap.parts[0] for gap in gaps], words("proxies.largest")
    columns += [
        NumberColumn(words("proxies.auc_all"), [fixed(gap.auc, 2) for gap in gaps]),
        TableColumn(words("feature"), [part.feature for part in firsts], largest),
        NumberColumn(
            words("proxies.part"), [fixed(p.value, decimals, signed=True) for p in firsts], largest
        ),
        NumberColumn(words("proxies.auc_alone"), [fixed(p.auc, 2) for p in firsts], largest),
    ]
    caption = words(
        "proxies.table_of_classes" if view.has_many_outputs else "proxies.table",
        column=result.column,
        reference=reference.label,
        rows=reference.rows,
        predicted=mean_text(view, reference.predicted),
        unit=view.unit,
    )
    return TableBlock(caption, columns, dense=True, html_only=True)
