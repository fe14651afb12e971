"""How well the model predicts."""

from reportgen.render.document import NumberColumn, Section, TableBlock, TableColumn
from reportgen.render.numbers import decimals_for, fixed
from reportgen.render.review.view import ReviewView
from reportgen.render.tables import CsvTables
from reportgen.terms import LOSSES

MOST_CLASSES = 30


def section(view: ReviewView) -> Section:
    words, review, scores = view.words, view.review, view.review.scores
    # R² needs three decimals beside an error of any size; a tiny error needs more.
    decimals = max(3, *(decimals_for([score.held_out], 3) for score in scores))
    better = [words("score.lower" if s.metric in LOSSES else "score.higher") for s in scores]
    columns = [
        TableColumn(words("score.metric"), [words(f"metric.{s.metric}") for s in scores]),
        TableColumn(words("score.better"), better),
    ]
    for part in ["held_out", "baseline", *(["training"] if review.data.training_rows else [])]:
        cells = [fixed(getattr(score, part), decimals) for score in scores]
        columns.append(NumberColumn(words(f"score.{part}_score"), cells))
    table = TableBlock(words("performance.table", metric=view.verdict_metric), columns)
    return Section([table, _classes(view)] if review.class_scores else [table])


def tables(view: ReviewView) -> CsvTables:
    return {"scores": view.review.scores, "class_scores": view.review.class_scores}


def _classes(view: ReviewView) -> TableBlock:
    words, scores = view.words, view.review.class_scores
    largest = sorted(scores, key=lambda score: -score.rows)[:MOST_CLASSES]
    shown = [score for score in scores if score in largest]
    columns = [
        TableColumn(words("performance.class"), [view.label(s.label) for s in shown]),
        NumberColumn(words("performance.rows"), [f"{s.rows:,}" for s in shown]),
        *(
            NumberColumn(words(f"performance.{key}"), [fixed(getattr(s, key), 3) for s in shown])
            for key in ("precision", "recall", "auc")
        ),
    ]
    is_withheld = any(s.recall is None or s.precision is None for s in largest)
    withheld = words("performance.withheld", minimum=view.gate.minimum) if is_withheld else None
    return TableBlock(words.sentences(words("performance.classes"), withheld), columns)
