"""Durations and times of day, as days."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.inputs.cells.numbers import lowered
from reportgen.inputs.table import Cells, mask_of
from reportgen.rows import Floats

# As pandas, Python and spreadsheets write them: 1 days 02:30:00, "1 day, 2:30:00", 26:30:00.
_DURATION = (
    r"^(?:(?P<days>-?\d{1,9}) days?,? ?\+?)?"
    r"(?:(?P<sign>-?)(?P<hours>\d{1,9}):(?P<minutes>[0-5]\d):(?P<seconds>[0-5]\d(?:\.\d+)?))?$"
)
_SAMPLE_ROWS = 1000


def days_of(cells: Cells) -> Floats | None:
    """None if the column holds something else."""
    if cells.values.dtype.kind == "m":
        return (cells.values / pd.Timedelta(1, "s")).to_numpy(np.float64, na_value=np.nan) / 86_400
    text = lowered(cells)
    for some in (text.drop_null()[:_SAMPLE_ROWS], text):
        if not pc.all(pc.match_substring_regex(some, _DURATION)).as_py():
            return None
    parts = pc.extract_regex(text, _DURATION)
    days, hours, minutes, seconds = (
        _number(pc.struct_field(parts, name)) for name in ("days", "hours", "minutes", "seconds")
    )
    sign = np.where(mask_of(pc.equal(pc.struct_field(parts, "sign"), "-")), -1, 1)
    return (days * 86_400 + sign * (hours * 3600 + minutes * 60 + seconds)) / 86_400


def _number(text: pa.Array) -> Floats:
    digits = pc.if_else(pc.equal(text, ""), "0", text)
    return pc.cast(digits, pa.float64()).to_numpy(zero_copy_only=False)
