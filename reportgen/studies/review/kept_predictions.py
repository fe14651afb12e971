"""The table that `record.predictions` describes."""

import pandas as pd

from reportgen.inputs.digest import content_sha256
from reportgen.measures.predictions import predicted
from reportgen.record import predictions as names
from reportgen.studies.review.subject import Subject

_MOST_ROWS = 100_000
_MOST_CELLS = 500_000


def with_predictions(chart_rows: pd.DataFrame, subject: Subject, threads: int) -> pd.DataFrame:
    """The rows are chosen by their place alone, so that every model keeps the same ones."""
    rows = subject.held_out.thinned(min(_MOST_ROWS, _MOST_CELLS // max(len(subject.classes), 1)))
    found = predicted(subject.model, rows, threads=threads).predictions.reshape(len(rows), -1)
    columns = {
        names.POSITION: rows.places,
        names.TARGET: rows.target if rows.has_target else None,
        names.WEIGHT: rows.weights,
        names.GROUP: rows.groups,
        **{f"{names.PREDICTION}{index}": values for index, values in enumerate(found.T)},
    }
    table = pd.DataFrame({name: values for name, values in columns.items() if values is not None})
    table.attrs[names.DIGESTS] = {
        feature: content_sha256(rows.frame[[feature]], {})[:16] for feature in subject.features
    }
    names.attach(chart_rows, table)
    return chart_rows
