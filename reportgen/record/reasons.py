"""What a record says of the reasons for adverse decisions. The reasons lie beside it."""

from typing import Literal

from reportgen.record.common import Part


class ReasonCount(Part):
    name: str
    """A feature, or a named group."""
    first: int
    """The rows whose first reason it is."""
    listed: int
    """The rows that have it among their reasons."""


class Reasons(Part):
    """Every row counts once here, whatever its weight."""

    cutoff: float
    adverse: Literal["high", "low"]
    top: int
    background: Literal["all", "approved"]
    background_rows: int
    rows: int
    """Of the data file, with a target or without."""
    adverse_rows: int | None
    """Null if there are some, but too few to describe."""
    counts: list[ReasonCount]
    """The reasons that come first for enough rows, the commonest first."""
    other_rows: int
    """The adverse rows whose first reason is none of those, or that have none."""
    has_unexplained: bool
    """Some adverse row has no adverse contribution, and so no line in the file."""
    compared_rows: int
    mode_differs: float | None
    """The part of the compared rows to which the path-dependent mode gives another first reason."""
    refits: int
    refit_differs: float | None
    """The same for a refit on a part of the training rows, averaged over the refits."""
    is_estimated: bool = False
    """The contributions are estimated from the model's predictions, and have standard errors."""
    first_is_close: float | None = None
    """The part of the adverse rows whose estimated first reason cannot be told from the second."""
    sha256: str
    """Of the lines' content, so that other reasons make another record."""
