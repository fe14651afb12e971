"""How the trees treat categories and missing values."""

from reportgen.record.review import ColumnSplits
from reportgen.render.document import FeatureColumn, NumberColumn, Section, TableBlock, TableColumn
from reportgen.render.numbers import ABSENT, fixed
from reportgen.render.review.view import ReviewView
from reportgen.render.tables import CsvTables
from reportgen.render.wording import Words


def section(view: ReviewView) -> Section | None:
    words, review = view.words, view.review
    if not review.splits:
        return None
    by_name = {item.feature: item for item in review.splits}
    shown = [by_name[item.name] for item in review.evidence if item.name in by_name]
    columns = [
        FeatureColumn(words("feature"), [item.feature for item in shown]),
        TableColumn(words("splits.treatment"), [words(f"treatment.{i.treatment}") for i in shown]),
        NumberColumn(words("splits.levels"), [fixed(item.levels or None, 0) for item in shown]),
        NumberColumn(words("splits.count"), [f"{item.splits:,}" for item in shown]),
        TableColumn(words("splits.missing"), [_missing(item, words) for item in shown]),
        TableColumn(words("splits.unseen"), [_route(item, item.unseen, words) for item in shown]),
        TableColumn(words("splits.never"), [_never_separated(item, words) for item in shown]),
    ]
    return Section([TableBlock(words("splits.table"), columns, dense=True)], html_only=True)


def tables(view: ReviewView) -> CsvTables:
    return {"splits": view.review.splits}


def _missing(item: ColumnSplits, words: Words) -> str:
    if item.missing_like:
        return words("route.like", label=item.missing_like)
    return _route(item, item.missing, words)


def _route(item: ColumnSplits, route: str | None, words: Words) -> str:
    return words(f"route.{route}", left=item.missing_left, splits=item.splits) if route else ABSENT


def _never_separated(item: ColumnSplits, words: Words) -> str:
    sets = [" = ".join(labels[:4]) for labels in item.never_separated[:2]]
    named = sum(len(labels[:4]) for labels in item.never_separated[:2])
    if unnamed := item.never_separated_levels - named:
        sets.append(words("splits.more" if sets else "splits.rare", count=unnamed))
    return "; ".join(sets) or ABSENT
