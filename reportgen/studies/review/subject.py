"""From a config, or from Python objects, to the subject of a review."""

from reportgen.studies.review.subject_parts import Split, Subject

__all__ = ["Split", "Subject"]
