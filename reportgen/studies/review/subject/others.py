"""The data file's rows that are not held out, which get reasons all the same."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.config.schema import Config
from reportgen.inputs.source import Source
from reportgen.rows import Rows
from reportgen.studies.review.subject import rows_of


def other_rows(
    config: Config, data: Source, held_out: Rows, frame_of: Callable[[Source], pd.DataFrame]
) -> Rows | None:
    """Those with no target and, where reportgen split the file, those that it trained on."""
    if config.reasons.cutoff is None or len(held_out) == len(data.table):
        return None
    source = replace(data, weights=None).keep(~np.isin(data.positions, held_out.places))
    return rows_of(source, frame_of(source), np.full(len(source.table), np.nan), config)
