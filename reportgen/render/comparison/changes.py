"""What changed between two records: as a section of a report, or as a report of its own."""

from reportgen.record.changes import Comparison, SharePair
from reportgen.render import charts
from reportgen.render.charts.style import METHOD_LOOKS, PALE, Look
from reportgen.render.comparison.summary import change_summary, with_labels
from reportgen.render.comparison.tables import change_tables
from reportgen.render.document import Figure, Front, Section
from reportgen.render.shared.view import View
from reportgen.render.wording import Words
from reportgen.terms import METHODS

MOST_FEATURES = 12


def section(view: View) -> Section | None:
    """In a report's PDF, agreement needs no more than page one."""
    if not (comparison := view.record.baseline):
        return None
    found = _section(comparison, view.words)
    if comparison.shares:
        figure = _figure(comparison, view.words)
        figure.html_only = comparison.reviewed is not None  # page one draws the later shares
        found.blocks = [*found.blocks, figure]
    found.html_only = comparison.agree
    return found


def comparison_section(comparison: Comparison, words: Words) -> Section:
    return _section(with_labels(comparison), words)


def comparison_front(comparison: Comparison, words: Words) -> Front:
    comparison = with_labels(comparison)
    conclusion, *grounds = change_summary(comparison, words)
    title = words("change.agree_title" if comparison.agree else "change.differ_title")
    facts = [
        (words("change.old"), f"{comparison.old_id} ({comparison.old_created})"),
        (words("change.new"), f"{comparison.new_id} ({comparison.new_created})"),
    ]
    if comparison.reviewed and comparison.reviewed.target:
        facts.append((words("review.target"), comparison.reviewed.target))
    return Front(
        kicker=words("front.kicker.comparison"),
        title=title,
        facts=facts,
        status=conclusion,
        tone="good" if comparison.agree else "warning",
        findings=grounds,
        figure=_figure(comparison, words) if comparison.shares else None,
    )


def _section(comparison: Comparison, words: Words) -> Section:
    guide = words(
        "change.guide_chance" if comparison.allows_for_chance else "change.guide",
        share=comparison.share_tolerance,
        score=comparison.score_tolerance,
    )
    return Section(change_tables(comparison, words), guide, words("change.title"))


def _figure(comparison: Comparison, words: Words) -> Figure:
    pairs: dict[str, dict[str, SharePair]] = {}
    for pair in sorted(comparison.shares, key=lambda p: (METHODS.index(p.method), -p.new)):
        pairs.setdefault(pair.feature, {})[pair.method] = pair
    moved = {m.subject for m in comparison.movements if m.counts and m.kind == "share"}
    shown = sorted(pairs, key=lambda name: name not in moved)[:MOST_FEATURES]
    names = [name for name in pairs if name in shown]
    before = Look(PALE).swatch

    def shares(method: str, when: str) -> list[float]:
        return [getattr(pairs[name].get(method), when, float("nan")) for name in names]

    panels = [
        charts.bars.Panel(
            words(f"method_short.{method}"),
            words("share"),
            [
                charts.bars.Series(shares(method, "old"), before),
                charts.bars.Series(shares(method, "new"), METHOD_LOOKS[method]),
            ],
            percent=True,
        )
        for method in METHODS
        if any(pair.method == method for pair in comparison.shares)
    ]
    stamp = words("change.stamp", old=comparison.old_id, new=comparison.new_id)
    key = [(words("change.key"), before)]
    caption = words("change.figure" if comparison.reviewed else "change.figure_of_trials")
    figure = Figure("changes", caption, stamp, caption)
    return charts.bars.feature_rows(figure, names, panels, key=key, row_height=0.19)
