"""Whether the ranking survives refitting on other rows."""

from reportgen.record.review import FeatureStability, Stability
from reportgen.render.charts.bars import Panel, Series, feature_rows
from reportgen.render.charts.sheet import Caption
from reportgen.render.charts.style import INK, METHOD_LOOKS, Look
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
from reportgen.render.numbers import fixed, percent
from reportgen.render.review_findings import stability as stability_finding
from reportgen.render.views import ReviewView


def stability(view: ReviewView) -> Section | None:
    words, result = view.words, view.review.stability
    if not result:
        return None
    by_name = {item.feature: item for item in result.features}
    items = [by_name[item.name] for item in view.leading(10) if item.name in by_name]
    summary = words.sentences(
        stability_finding(view),
        words(
            "stability.scores", metric=view.metric, low=min(result.scores), high=max(result.scores)
        )
        if result.scores
        else None,
    )
    blocks: list[Block] = [
        Paragraph(summary),
        _figure(view, result, items),
        _table(view, result, items),
    ]
    guide = words(
        "stability.guide",
        folds=result.folds,
        repeats=result.repeats,
        split=words(f"split.{result.split}"),
    )
    return Section("stability", words("stability.title"), guide, blocks)


def _figure(view: ReviewView, result: Stability, items: list[FeatureStability]) -> Figure:
    words, look, own = view.words, METHOD_LOOKS[view.mode], Look(INK, "X", "")
    names = [item.feature for item in items]
    mean, low, high = (
        [getattr(item, f"{end}_share") for item in items] for end in ("mean", "low", "high")
    )
    series = [
        Series(mean, look, low, high, as_points=True),
        Series([view.share(name) for name in names], own, as_points=True),
    ]
    key = [(words("stability.refits_key"), look), (words("stability.model_key"), own)]
    stamp = view.stamp(
        *view.shap_facts([view.mode])[:3],
        words("stamp.stability", refits=result.refits, rows=result.rows),
    )
    panel = Panel("", words("share"), series, percent=True)
    svg = feature_rows(Caption("stability", stamp), names, [panel], key=key)
    caption = words("stability.figure")
    return Figure("stability", caption, stamp, words.sentences(caption, words("see_table")), svg)


def _table(view: ReviewView, result: Stability, items: list[FeatureStability]) -> Table:
    words = view.words
    share, rank, gap = words("share"), words("rank"), words("stability.gap")
    headings = [
        (share, "mean"),
        (share, "out_of_fold"),
        (rank, "best"),
        (rank, "worst"),
        (rank, "first"),
    ]
    headings += [(gap, "points"), (gap, "above")]
    columns = [
        text_column(words("feature")),
        *(Column(words(f"stability.{title}"), group=group) for group, title in headings),
    ]
    rows: list[list[str | Badge]] = [
        [
            item.feature,
            percent(item.mean_share),
            percent(item.out_of_fold_share),
            *map(str, (item.best_rank, item.worst_rank, item.first)),
            fixed(100 * item.mode_gap, 2, signed=True),
            str(item.mode_gap_positive),
        ]
        for item in items
    ]
    return Table(words("stability.table", refits=result.refits), columns, rows, dense=True)
