"""The data that the model was judged on."""

from reportgen.record.review import ColumnSummary
from reportgen.render.document import (
    FeatureColumn,
    NumberColumn,
    Paragraph,
    Section,
    TableBlock,
    TableColumn,
)
from reportgen.render.numbers import ABSENT, percent
from reportgen.render.review.view import ReviewView
from reportgen.render.tables import CsvTables


def section(view: ReviewView) -> Section:
    words, summary = view.words, view.review.data
    unread = {view.labels.get(name, name) for name in view.used("data.identifiers") or []}
    ignored = [name for name in summary.ignored_columns if name not in unread]
    sentences = [
        words("data.held_out", rows=summary.held_out_rows, features=len(summary.columns)),
        summary.training_rows and words("data.training", rows=summary.training_rows),
        summary.rows_without_target and words("data.no_target", rows=summary.rows_without_target),
        summary.weight and words("data.weight", column=summary.weight),
        ignored and words("data.ignored", columns=ignored),
        *(
            words(key, columns=[view.labels.get(name, name) for name in names])
            for key in ("data.identifiers", "data.dates", "data.durations", "data.dummies")
            if (names := view.used(key))
        ),
        (order := view.class_order) in ("sorted", "predictions", "confirmed")
        and words(f"data.class_order.{order}", classes=view.classes),
    ]
    by_name = {column.feature: column for column in summary.columns}
    shown = [by_name[item.name] for item in view.review.evidence]
    columns = [
        FeatureColumn(words("feature"), [column.feature for column in shown]),
        TableColumn(words("data.kind"), [words(f"data.{column.kind}") for column in shown]),
        NumberColumn(words("data.missing"), [percent(column.missing) for column in shown]),
        NumberColumn(words("data.distinct"), [f"{column.distinct:,}" for column in shown]),
        TableColumn(words("data.typical"), [_typical(view, column) for column in shown]),
    ]
    table = TableBlock(
        words("data.table"), columns, dense=True, pdf_rows=len(view.leading()), html_only=True
    )
    text = words.sentences(*(sentence for sentence in sentences if isinstance(sentence, str)))
    return Section([Paragraph(text), table], appendix=True)


def tables(view: ReviewView) -> CsvTables:
    return {"columns": view.review.data.columns}


def _typical(view: ReviewView, column: ColumnSummary) -> str:
    quartiles = " / ".join(view.words.format_field(q, ",.6g") for q in column.quartiles or [])
    return quartiles or column.commonest or ABSENT
