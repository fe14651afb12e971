"""How the trees treat categories and missing values."""

from reportgen.record.review import ColumnSplits
from reportgen.render.document import Badge, Block, Column, Section, Table, text_column
from reportgen.render.numbers import ABSENT
from reportgen.render.views import ReviewView

MOST_ROWS = 15


def splits(view: ReviewView) -> Section | None:
    words, review = view.words, view.review
    if not review.splits:
        return None
    by_name = {item.feature: item for item in review.splits}
    ordered = [by_name[item.name] for item in review.evidence if item.name in by_name]
    with_gaps = {column.feature for column in review.data.columns if column.missing}
    notable = [item for item in ordered if item.levels or item.feature in with_gaps]
    leading = [item for item in ordered[:5] if item not in notable]
    chosen = (leading + notable)[:MOST_ROWS]
    columns = [
        text_column(words("feature")),
        text_column(words("splits.treatment")),
        Column(words("splits.levels")),
        Column(words("splits.count")),
        text_column(words("splits.missing")),
        text_column(words("splits.unseen")),
        text_column(words("splits.never")),
    ]
    rows = [_row(view, item) for item in ordered if item in chosen]
    caption = words("splits.table", shown=len(rows), total=len(ordered))
    blocks: list[Block] = [Table(caption, columns, rows, dense=True)]
    return Section("splits", words("splits.title"), words("splits.guide"), blocks)


def _row(view: ReviewView, item: ColumnSplits) -> list[str | Badge]:
    words = view.words
    missing = words(f"route.{item.missing}", left=item.missing_left, splits=item.splits)
    if item.missing_like:
        missing = words("route.like", label=item.missing_like)
    sets = [" = ".join(labels[:4]) for labels in item.never_separated[:2]]
    named = sum(len(labels[:4]) for labels in item.never_separated[:2])
    if unnamed := item.never_separated_levels - named:
        sets.append(words("splits.more" if sets else "splits.rare", count=unnamed))
    return [
        item.feature,
        words(f"treatment.{item.treatment}"),
        f"{item.levels:,}" if item.levels else ABSENT,
        f"{item.splits:,}",
        missing,
        words(f"route.{item.unseen}", left=item.missing_left, splits=item.splits)
        if item.unseen
        else ABSENT,
        "; ".join(sets) or ABSENT,
    ]
