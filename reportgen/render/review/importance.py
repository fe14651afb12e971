"""A review's measures side by side."""

import numpy as np

from reportgen.record.orderings import ordering_of
from reportgen.render import charts
from reportgen.render.charts.style import METHOD_LOOKS, REFERENCE
from reportgen.render.document import (
    Block,
    FeatureColumn,
    Figure,
    Findings,
    NumberColumn,
    Paragraph,
    Section,
    TableBlock,
    TableColumn,
)
from reportgen.render.numbers import ABSENT, percent
from reportgen.render.questions import DRIVES, GOOD
from reportgen.render.review.estimates import estimate_error, with_estimate_error
from reportgen.render.review.view import ReviewView
from reportgen.render.tables import CsvTables
from reportgen.terms import Method

MOST_CLASSES = 10


def section(view: ReviewView) -> Section:
    words, review = view.words, view.review
    methods: list[Method] = [method for method in view.importance if method != "drop_column"]
    blocks: list[Block] = [_side_by_side(view, methods)]
    notes = []
    if error := estimate_error(view):
        notes.append(words("estimates.method", error=error))
    if noise := review.noise_line:
        below = sum(0 < view.share(item.name) <= noise.share for item in review.evidence)
        notes.append(words("importance.noise", copies=noise.copies, share=noise.share, below=below))
    if made := review.attribution:
        if made.sampling_error:
            notes.append(words("importance.sampling", points=100 * made.sampling_error))
        elif made.background_rows == made.background_offered:
            notes.append(words("importance.unsampled"))
    blocks += [Paragraph(words.sentences(*notes))] if notes else []
    blocks.append(_table(view, methods))
    if review.class_importance:
        blocks.append(_by_class(view))
    if review.has_target:
        return Section(blocks)
    return Section(
        blocks, words("no_target.guide" if "gain" in methods else "no_target.shap_guide")
    )


def tables(view: ReviewView) -> CsvTables:
    return {
        "importance": with_estimate_error(view, view.review.importance),
        "class_importance": with_estimate_error(view, view.review.class_importance),
    }


def findings(view: ReviewView) -> Findings:
    return {GOOD: _unscored(view), DRIVES + 10: _leaders(view)}


def _unscored(view: ReviewView) -> str | None:
    if view.review.has_target:
        return None
    words, ordering = view.words, ordering_of(view.review.model.objective)
    return words.sentences(words("no_target.alone"), ordering and words(f"no_target.{ordering}"))


def _leaders(view: ReviewView) -> str:
    leaders = [item.name for item in view.review.evidence[:3] if view.share(item.name) > 0]
    if not leaders:
        return view.words("finding.nothing_used")
    shares = [
        view.words("finding.with_share", feature=name, share=view.share(name)) for name in leaders
    ]
    key = "finding.attributed" if view.modes else "finding.shuffled"
    return view.words(key, shares=shares, method=view.inline_method(view.lead_method))


def _side_by_side(view: ReviewView, methods: list[Method]) -> Figure:
    words, noise, items = view.words, view.review.noise_line, view.leading()
    names = [item.name for item in items]
    panels = []
    for method in methods:
        look, title = METHOD_LOOKS[method], view.short_method(method)
        if method == "permutation":
            losses = np.array([item.shuffle.value for item in items if item.shuffle])
            spread = np.array([item.shuffle.spread or 0 for item in items if item.shuffle])
            series = charts.bars.Series(losses, look, losses - spread, losses + spread)
            panels.append(
                charts.bars.Panel(title, words("loss_of", metric=view.verdict_metric), [series])
            )
        else:
            series = charts.bars.Series([view.share(name, method) for name in names], look)
            line = noise.share if noise and method in view.modes else None
            panels.append(
                charts.bars.Panel(title, words("share"), [series], percent=True, reference=line)
            )
    key = [(words("importance.noise_line", share=noise.share), REFERENCE)] if noise else []
    shuffled = [view.shuffle_facts] if view.review.has_target else []
    stamp = view.stamp(*view.shap_facts(view.modes), *shuffled)
    estimated = words("estimates.caption") if estimate_error(view) else None
    about = words("importance.figure" if view.review.has_target else "no_target.importance")
    caption = words.sentences(about, estimated)
    figure = view.pointing_to_table("importance", caption, stamp)
    return charts.bars.feature_rows(figure, names, panels, key=key)


def _table(view: ReviewView, methods: list[Method]) -> TableBlock:
    words, names = view.words, [item.name for item in view.review.evidence]
    shown = len(view.leading())
    columns: list[TableColumn] = [FeatureColumn(words("feature"), names)]
    rest = [words("others", count=len(names) - shown)]
    for method in methods:
        shares = [view.share(name, method) for name in names]
        ranks = [str(view.importance[method][name].rank) for name in names]
        group = view.short_method(method)
        columns.append(NumberColumn(words("share"), [*map(percent, shares)], group))
        columns.append(NumberColumn(words("rank"), ranks, group))
        rest += [percent(sum(shares[shown:])), ABSENT]
    return TableBlock(words("importance.table"), columns, pdf_rows=shown, rest=rest, html_only=True)


def _by_class(view: ReviewView) -> Figure:
    words, names = view.words, [item.name for item in view.leading(10)]
    shares: dict[str, dict[str, float]] = {}
    for item in view.review.class_importance:
        if item.method == view.lead_method:
            shares.setdefault(view.label(item.label), {})[item.feature] = item.share
    labels = list(shares)[:MOST_CLASSES]
    values = np.array([[shares[label][name] for label in labels] for name in names])
    stamp = view.shap_stamp([view.mode], classes=words("stamp.each_class"))
    caption = words("importance.classes", shown=len(labels), total=len(shares))
    firsts = [f"{label}: {max(shares[label], key=shares[label].__getitem__)}" for label in labels]
    figure = Figure("classes", caption, stamp, words.sentences(caption, "; ".join(firsts)))
    return charts.grids.matrix(figure, names, labels, values, percent)
