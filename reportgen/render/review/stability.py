"""Whether the ranking survives refitting on other rows."""

from reportgen.record.review import FeatureStability, Stability
from reportgen.render import charts
from reportgen.render.charts.style import INK, METHOD_LOOKS, Look
from reportgen.render.document import (
    FeatureColumn,
    Figure,
    Findings,
    NumberColumn,
    Paragraph,
    Section,
    TableBlock,
    TableColumn,
)
from reportgen.render.numbers import fixed, percent
from reportgen.render.review.view import ReviewView
from reportgen.render.tables import CsvTables

MOST_FEATURES = 10


def section(view: ReviewView) -> Section | None:
    words, result = view.words, view.review.stability
    if not result:
        return None
    by_name = {item.feature: item for item in result.features}
    items = [by_name[item.name] for item in view.review.evidence if item.name in by_name]
    leading = items[: len(view.leading(MOST_FEATURES))]
    summary = words.sentences(
        _finding(view),
        words(
            "stability.scores", metric=view.metric, low=min(result.scores), high=max(result.scores)
        )
        if result.scores
        else None,
    )
    guide = words(
        "stability.guide",
        folds=result.folds,
        repeats=result.repeats,
        split=words(f"split.{result.split}"),
    )
    return Section(
        [Paragraph(summary), _figure(view, result, leading), _table(view, result, items)], guide
    )


def tables(view: ReviewView) -> CsvTables:
    return {"stability": view.review.stability.features if view.review.stability else []}


def findings(view: ReviewView) -> Findings:
    """On page one only if the lead is not settled."""
    result = view.review.stability
    is_unsettled = result and 2 * max(item.first for item in result.features) < result.refits
    return {330: _finding(view) if is_unsettled else None}


def _finding(view: ReviewView) -> str | None:
    if not view.review.stability:
        return None
    top = max(view.review.stability.features, key=lambda item: item.first)
    if not top.first:
        return None
    return view.words(
        "finding.stability",
        feature=top.feature,
        first=top.first,
        refits=view.review.stability.refits,
        low=top.low_share,
        high=top.high_share,
    )


def _figure(view: ReviewView, result: Stability, items: list[FeatureStability]) -> Figure:
    words, look, own = view.words, METHOD_LOOKS[view.mode], Look(INK, "X", "")
    names = [item.feature for item in items]
    mean, low, high = (
        [getattr(item, f"{end}_share") for item in items] for end in ("mean", "low", "high")
    )
    series = [
        charts.bars.Series(mean, look, low, high, as_points=True),
        charts.bars.Series([view.share(name) for name in names], own, as_points=True),
    ]
    key = [(words("stability.refits_key"), look), (words("stability.model_key"), own)]
    stamp = view.stamp(
        *view.shap_facts([view.mode])[:3],
        words("stamp.stability", refits=result.refits, rows=result.rows),
    )
    panel = charts.bars.Panel("", words("share"), series, percent=True)
    figure = view.pointing_to_table("stability", words("stability.figure"), stamp)
    return charts.bars.feature_rows(figure, names, [panel], key=key)


def _table(view: ReviewView, result: Stability, items: list[FeatureStability]) -> TableBlock:
    words = view.words
    share, rank, gap = words("share"), words("rank"), words("stability.gap")
    measures = [
        (share, "mean", [percent(item.mean_share) for item in items]),
        (share, "out_of_fold", [percent(item.out_of_fold_share) for item in items]),
        (rank, "best", [str(item.best_rank) for item in items]),
        (rank, "worst", [str(item.worst_rank) for item in items]),
        (rank, "first", [str(item.first) for item in items]),
    ]
    caption = words("stability.table", refits=result.refits)
    if len(view.modes) > 1:
        points = [fixed(100 * (item.mode_gap or 0), 2, signed=True) for item in items]
        above = [str(item.mode_gap_positive) for item in items]
        measures += [(gap, "points", points), (gap, "above", above)]
        caption = words.sentences(caption, words("stability.persists"))
    columns: list[TableColumn] = [
        FeatureColumn(words("feature"), [item.feature for item in items]),
        *(NumberColumn(words(f"stability.{key}"), cells, group) for group, key, cells in measures),
    ]
    return TableBlock(caption, columns, dense=True, pdf_rows=len(view.leading()), html_only=True)
