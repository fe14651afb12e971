"""How well the model predicts, and the data that it was judged on."""

from reportgen.record.review import ColumnSummary
from reportgen.render.document import Badge, Block, Column, Paragraph, Section, Table, text_column
from reportgen.render.numbers import ABSENT, decimals_for, fixed, percent
from reportgen.render.views import ReviewView
from reportgen.terms import LOSSES

MOST_CLASSES = 30
MOST_COLUMNS = 30


def performance(view: ReviewView) -> Section:
    words, review = view.words, view.review
    parts = ["held_out", "baseline", *(["training"] if review.data.training_rows else [])]
    # R² needs three decimals beside an error of any size; a tiny error needs more.
    decimals = max(3, *(decimals_for([score.held_out], 3) for score in review.scores))
    rows: list[list[str | Badge]] = [
        [
            words(f"metric.{score.metric}"),
            words("score.lower" if score.metric in LOSSES else "score.higher"),
            *(fixed(getattr(score, part), decimals) for part in parts),
        ]
        for score in review.scores
    ]
    columns = [
        text_column(words("score.metric")),
        text_column(words("score.better")),
        *(Column(words(f"score.{part}_score")) for part in parts),
    ]
    blocks: list[Block] = [
        Table(words("performance.table", metric=view.verdict_metric), columns, rows)
    ]
    if review.class_scores:
        blocks.append(_classes(view))
    return Section("performance", words("performance.title"), words("performance.guide"), blocks)


def data(view: ReviewView) -> Section:
    words, summary = view.words, view.review.data
    sentences = [
        words("data.held_out", rows=summary.held_out_rows, features=len(summary.columns)),
        summary.training_rows and words("data.training", rows=summary.training_rows),
        summary.rows_without_target and words("data.no_target", rows=summary.rows_without_target),
        summary.weight and words("data.weight", column=summary.weight),
        summary.ignored_columns and words("data.ignored", columns=summary.ignored_columns),
        (names := view.used("data.identifiers")) and words("data.identifiers", columns=names),
        (names := view.used("data.dates")) and words("data.dates", columns=names),
        (names := view.used("data.durations")) and words("data.durations", columns=names),
        (order := view.class_order) in ("sorted", "predictions", "confirmed")
        and words(f"data.class_order.{order}", classes=view.classes),
    ]
    by_name = {column.feature: column for column in summary.columns}
    shown = [by_name[item.name] for item in view.review.evidence[:MOST_COLUMNS]]
    columns = [
        text_column(words("feature")),
        text_column(words("data.kind")),
        Column(words("data.missing")),
        Column(words("data.distinct")),
        text_column(words("data.typical")),
    ]
    caption = words("data.table", shown=len(shown), total=len(summary.columns))
    blocks: list[Block] = [
        Paragraph(
            words.sentences(*(sentence for sentence in sentences if isinstance(sentence, str)))
        ),
        Table(caption, columns, [_column_row(view, column) for column in shown], dense=True),
    ]
    return Section("data", words("data.title"), words("data.guide"), blocks, appendix=True)


def _classes(view: ReviewView) -> Table:
    words, scores = view.words, view.review.class_scores
    largest = sorted(scores, key=lambda score: -score.rows)[:MOST_CLASSES]
    rows: list[list[str | Badge]] = [
        [
            view.label(s.label),
            f"{s.rows:,}",
            *(fixed(value, 3) for value in (s.precision, s.recall, s.auc)),
        ]
        for s in scores
        if s in largest
    ]
    columns = [
        text_column(words("performance.class")),
        *(Column(words(f"performance.{key}")) for key in ("rows", "precision", "recall", "auc")),
    ]
    is_withheld = any(s.recall is None or s.precision is None for s in largest)
    withheld = words("performance.withheld", minimum=view.gate.minimum) if is_withheld else None
    return Table(words.sentences(words("performance.classes"), withheld), columns, rows)


def _column_row(view: ReviewView, column: ColumnSummary) -> list[str | Badge]:
    quartiles = " / ".join(view.words.format_field(q, ",.6g") for q in column.quartiles or [])
    return [
        column.feature,
        view.words(f"data.{column.kind}"),
        percent(column.missing),
        f"{column.distinct:,}",
        quartiles or column.commonest or ABSENT,
    ]
