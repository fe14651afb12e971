"""The column names of `rows.parquet`, which holds what a review's point charts need.

It has one row for each of at most `CHART_ROWS` explained rows, and covers the report's leading
features. Labels are text, with rare ones replaced by `RARE_LABEL`; numbers are floats.
"""

from reportgen.terms import Mode

CHART_ROWS = 2000
RARE_LABEL = "\N{HORIZONTAL ELLIPSIS}"

POSITION = "position"  # in the data file, counted from 1
SIMILARITY_ORDER = "similarity_order"  # the row's place when similar SHAP values lie together
MODE_GAP = "mode_gap"  # Σ|difference between the modes| over the mean Σ|value|


def value_column(feature: str) -> str:
    return f"value:{feature}"


def shap_column(mode: Mode, output: int, feature: str) -> str:
    return f"{mode}:{output}:{feature}"


def rest_column(mode: Mode, output: int) -> str:
    """The sum over the features that have no column of their own."""
    return f"rest:{mode}:{output}"


def pair_column(index: int) -> str:
    """The interaction values of one of the record's pairs; NaN in rows that have none."""
    return f"pair:{index}"
