"""`reasons.csv`. It may have millions of lines, so Arrow writes it."""

import io
from collections.abc import Mapping

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from reportgen.render.tables import as_text

_TEXTS = ("feature", "label", "id")
_APOSTROPHE = r"^'(?= *[-=+@\t\r])"


def reasons_csv(lines: pd.DataFrame, labels: Mapping[str, str]) -> bytes:
    """The text of `lines` is in categories. It may lack the columns id and standard_error."""
    features = lines["feature"].cat
    columns = {name: pa.array(lines[name]) for name in ("row", "rank")}
    columns["feature"] = _text(features.codes, features.categories)
    columns["contribution"] = pa.array(lines["contribution"])
    columns["label"] = _text(features.codes, [labels.get(f, f) for f in features.categories])
    if "id" in lines:
        columns["id"] = _text(lines["id"].cat.codes, lines["id"].cat.categories)
    if "standard_error" in lines:
        columns["standard_error"] = pa.array(lines["standard_error"])
    file = io.BytesIO()
    file.write(",".join(columns).encode() + b"\n")  # Arrow would quote each name
    csv.write_csv(pa.table(columns), file, csv.WriteOptions(include_header=False))
    return file.getvalue()


def read_reasons(content: bytes) -> pd.DataFrame:
    """With the text as the user gave it: an id such as 007 or NA stays what it is."""
    types = dict.fromkeys(("row", "rank"), "int64") | dict.fromkeys(_TEXTS, "string")
    types |= dict.fromkeys(("contribution", "standard_error"), "float64")
    lines: pd.DataFrame = csv.read_csv(
        io.BytesIO(content),
        parse_options=csv.ParseOptions(newlines_in_values=True),
        convert_options=csv.ConvertOptions(column_types=types),
    ).to_pandas()
    for name in lines.columns.intersection(_TEXTS):
        lines[name] = lines[name].str.replace(_APOSTROPHE, "", regex=True)
    return lines


def _text(codes: pd.Series, texts: "pd.Index | list[str]") -> pa.Array:
    safe = pa.array([as_text(text) for text in texts], pa.large_string())
    return safe.take(pa.array(codes.mask(codes < 0), pa.int64(), from_pandas=True))
