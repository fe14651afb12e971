"""Moved; kept until the tests that import it follow."""

from reportgen.render.review.blurring import blurred_rows  # noqa: F401
