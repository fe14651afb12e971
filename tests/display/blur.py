"""Charts of rows move each value to one that enough rows share. This says how far it may go."""

import numpy as np
import pandas as pd


def slack(record):
    """In rows. It is 0 if the privacy minimum is 1, and the chart must then be exact."""
    (minimum,) = (item.used for item in record.settings if item.key == "privacy.min_level_rows")
    return 2 * (minimum - 1)


def bounds(values, record):
    """For each row, the `low` and `high` values that lie `slack` rows away in sorted order."""
    ordered = values.dropna().sort_values()
    places, far = np.arange(len(ordered)), slack(record)
    ends = {
        end: ordered.to_numpy(float).take(places + step, mode="clip")
        for end, step in (("low", -far), ("high", far))
    }
    return pd.DataFrame(ends, ordered.index).reindex(values.index)


def distances(places, *ranges):
    """From each place on the page (places × axes) to each row's box (rows × 2, for each axis)."""
    squares = 0
    for along, ends in zip(np.transpose(places), ranges, strict=True):
        nearest = np.clip(along[:, None], np.min(ends, axis=1), np.max(ends, axis=1))
        squares += (along[:, None] - nearest) ** 2
    return np.sqrt(squares)
