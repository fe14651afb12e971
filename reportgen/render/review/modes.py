"""How far the two modes of SHAP disagree."""

from reportgen.record.rows import MODE_GAP
from reportgen.render import charts
from reportgen.render.charts.style import MUTED, Look
from reportgen.render.document import Figure, Findings, Paragraph, Section
from reportgen.render.questions import DRIVES
from reportgen.render.review.view import ReviewView


def section(view: ReviewView) -> Section | None:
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
    panel = charts.bars.Panel(
        words("modes.by_feature"), words("modes.points"), [charts.bars.Series(points, Look(MUTED))]
    )
    row_gaps = None if rows is None else rows[MODE_GAP].to_numpy()
    stamp = view.shap_stamp(view.modes)
    drawn = 0 if row_gaps is None else len(row_gaps)
    labels = (words("modes.by_row", rows=drawn), words("modes.row_axis"))
    summary = words.sentences(
        _finding(view),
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
    figure = Figure("modes", words("modes.figure"), stamp, summary, html_only=True)
    return Section(
        [Paragraph(summary), charts.bars.mode_gaps(figure, names, panel, row_gaps, labels)]
    )


def findings(view: ReviewView) -> Findings:
    """Page one has room for the modes only if they put different features first."""
    differ = len(set(_leaders(view))) > 1
    return {DRIVES + 20: _finding(view) if differ else None}


def _leaders(view: ReviewView) -> list[str]:
    return [
        min(view.importance[mode].values(), key=lambda item: item.rank).feature
        for mode in view.modes
    ]


def _finding(view: ReviewView) -> str | None:
    gap = view.review.mode_gap
    if not gap or not view.share(view.review.evidence[0].name):
        return None
    path, interventional = _leaders(view)
    return view.words(
        "finding.modes_agree" if path == interventional else "finding.modes_differ",
        path=path,
        interventional=interventional,
        gap=100 * gap.share_gap,
        feature=gap.feature,
    )
