"""Moved; kept until the tests that import it follow."""

from reportgen.render.comparison.summary import change_tables as tables  # noqa: F401
