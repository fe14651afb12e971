"""A review's measures side by side, and how far the two modes disagree."""

import numpy as np

from reportgen.record import rows as row_columns
from reportgen.render.charts.bars import Panel, Series, feature_rows
from reportgen.render.charts.gaps import mode_gaps
from reportgen.render.charts.grids import matrix
from reportgen.render.charts.sheet import Caption
from reportgen.render.charts.style import METHOD_LOOKS, MUTED, REFERENCE, Look
from reportgen.render.document import (
    Badge,
    Block,
    Column,
    Figure,
    Paragraph,
    Section,
    Table,
    text_column,
)
from reportgen.render.numbers import ABSENT, percent
from reportgen.render.review_findings import modes as modes_finding
from reportgen.render.views import ReviewView
from reportgen.terms import Method

MOST_CLASSES = 10


def importance(view: ReviewView) -> Section:
    words, review = view.words, view.review
    methods: list[Method] = [method for method in view.importance if method != "drop_column"]
    blocks: list[Block] = [_side_by_side(view, methods)]
    notes = []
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
    return Section("importance", words("importance.title"), words("importance.guide"), blocks)


def modes(view: ReviewView) -> Section | None:
    words, gap, rows = view.words, view.review.mode_gap, view.rows
    if not gap:
        return None
    names = [item.name for item in view.leading(8)]
    if gap.feature not in names:
        names.append(gap.feature)
    points = [
        100 * (view.share(name, "interventional") - view.share(name, "tree_path_dependent"))
        for name in names
    ]
    panel = Panel(words("modes.by_feature"), words("modes.points"), [Series(points, Look(MUTED))])
    row_gaps = None if rows is None else rows[row_columns.MODE_GAP].to_numpy()
    stamp = view.stamp(*view.shap_facts(view.modes))
    drawn = 0 if row_gaps is None else len(row_gaps)
    labels = (words("modes.by_row", rows=drawn), words("modes.row_axis"))
    svg = mode_gaps(Caption("modes", stamp), names, panel, row_gaps, labels)
    summary = words.sentences(
        modes_finding(view),
        words("modes.correlation", value=gap.rank_correlation)
        if gap.rank_correlation is not None
        else None,
        words(
            "modes.rows",
            median=gap.row_gap_quantiles["0.5"],
            high=gap.row_gap_quantiles["0.99"],
            leader=gap.leader_differs,
        ),
    )
    blocks: list[Block] = [
        Paragraph(summary),
        Figure("modes", words("modes.figure"), stamp, summary, svg),
    ]
    return Section("modes", words("modes.title"), words("modes.guide"), blocks)


def _side_by_side(view: ReviewView, methods: list[Method]) -> Figure:
    words, noise, items = view.words, view.review.noise_line, view.leading()
    names = [item.name for item in items]
    panels = []
    for method in methods:
        look, title = METHOD_LOOKS[method], view.short_method(method)
        if method == "permutation":
            losses = np.array([item.shuffle.value for item in items])
            spread = np.array([item.shuffle.spread or 0 for item in items])
            series = Series(losses, look, losses - spread, losses + spread)
            panels.append(Panel(title, words("loss_of", metric=view.verdict_metric), [series]))
        else:
            series = Series([view.share(name, method) for name in names], look)
            line = noise.share if noise and method in view.modes else None
            panels.append(Panel(title, words("share"), [series], percent=True, reference=line))
    key = [(words("importance.noise_line", share=noise.share), REFERENCE)] if noise else []
    stamp = view.stamp(*view.shap_facts(view.modes), view.shuffle_facts)
    svg = feature_rows(Caption("importance", stamp), names, panels, key=key)
    caption = words("importance.figure")
    return Figure("importance", caption, stamp, words.sentences(caption, words("see_table")), svg)


def _table(view: ReviewView, methods: list[Method]) -> Table:
    words, shown = view.words, view.leading()
    columns = [text_column(words("feature"))]
    for method in methods:
        group = view.short_method(method)
        columns += [
            Column(words("share"), group=group),
            Column(words("rank"), group=group),
        ]
    rows: list[list[str | Badge]] = []
    for item in shown:
        entries = (view.importance[method][item.name] for method in methods)
        rows.append([item.name, *(c for e in entries for c in (percent(e.share), str(e.rank)))])
    if rest := view.review.evidence[len(shown) :]:
        totals = (sum(view.share(item.name, method) for item in rest) for method in methods)
        cells = (cell for total in totals for cell in (percent(total), ABSENT))
        rows.append([words("others", count=len(rest)), *cells])
    return Table(words("importance.table"), columns, rows)


def _by_class(view: ReviewView) -> Figure:
    words, names = view.words, [item.name for item in view.leading(10)]
    shares: dict[str, dict[str, float]] = {}
    for item in view.review.class_importance:
        if item.method == view.lead_method:
            shares.setdefault(view.label(item.label), {})[item.feature] = item.share
    labels = list(shares)[:MOST_CLASSES]
    values = np.array([[shares[label][name] for label in labels] for name in names])
    stamp = view.stamp(*view.shap_facts([view.mode], classes=words("stamp.each_class")))
    svg = matrix(Caption("classes", stamp), names, labels, values, percent)
    caption = words("importance.classes", shown=len(labels), total=len(shares))
    firsts = [f"{label}: {max(shares[label], key=shares[label].__getitem__)}" for label in labels]
    return Figure("classes", caption, stamp, words.sentences(caption, "; ".join(firsts)), svg)
