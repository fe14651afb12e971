"""Moved; kept until the tests that import it follow."""

from reportgen.render.messages import message_of, remedy_of  # noqa: F401
