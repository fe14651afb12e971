"""The column names of `rows.parquet`, which holds what a review's point charts need.

It has one row for each of at most `CHART_ROWS` explained rows, and covers the report's leading
features. Labels are text, with rare ones replaced by `RARE_LABEL`; numbers are floats.
Its numbers are exact, so it is not fit to forward; `render.blurring` prepares them for charts.
"""

from reportgen.terms import Mode

CHART_ROWS = 2000
RARE_LABEL = "\N{HORIZONTAL ELLIPSIS}"
# Charts put this in place of a number that too few rows have. NaN would say that it is missing.
WITHHELD = float("inf")

POSITION = "position"  # in the data file, counted from 1
SIMILARITY_ORDER = "similarity_order"  # the row's place when similar SHAP values lie together
MODE_GAP = "mode_gap"  # Σ|difference between the modes| over the mean Σ|value|
PEOPLE = "people"  # how much of a person the row's prediction counts as; format 1 lacks it


def rare_class(index: int) -> str:
    """What a record calls a class that too few rows have."""
    return f"{RARE_LABEL}{index + 1}"


def value_column(feature: str) -> str:
    return f"value:{feature}"


def shap_column(mode: Mode, output: int, feature: str) -> str:
    return f"{mode}:{output}:{feature}"


def rest_column(mode: Mode, output: int) -> str:
    """The sum over the features that have no column of their own."""
    return f"rest:{mode}:{output}"


def total_column(output: int) -> str:
    """The sum of a row's SHAP values. Only the blurred rows have it."""
    return f"total:{output}"


def pair_column(index: int) -> str:
    """The interaction values of one of the record's pairs; NaN in rows that have none."""
    return f"pair:{index}"
