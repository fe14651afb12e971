"""The parts that the records of experiments and reviews share."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from reportgen.terms import Method, Mode


class Part(BaseModel):
    """Plain data. No number in a record is NaN or infinite: what is undefined is null."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class Importance(Part):
    method: Method
    feature: str
    value: float
    """Mean |SHAP|, the loss of score, or gain. Signed in a review; clipped at 0 in a trial."""
    share: float
    """The value, clipped at 0, over the method's total; 0 if that total is 0."""
    rank: int
    """From 1, by value. Equal values have equal ranks."""


class Check(Part):
    """The outcome of a check. The report words it, so the record holds no sentence."""

    code: str
    status: Literal["passed", "warning", "skipped"]
    feature: str | None = None
    reason: str | None = None
    """Why it was skipped, as a key of the wording."""
    facts: dict[str, float | int | str] = {}


class Exactness(Part):
    """How far our SHAP values of one mode are from two independent answers."""

    mode: Mode
    rows: int
    additivity_error: float
    """The largest |base value + SHAP values − the library's raw prediction| over `rows`."""
    audit_rows: int
    audit_error: float | None
    """The largest difference from the audit over `audit_rows`; null if not audited."""
    audit_by: Literal["shap", "enumeration"] = "shap"
    """The shap package, or else the definition, with at most eight columns or teams of columns."""
    tolerance: float


class Input(Part):
    role: Literal["model", "data", "train"]
    path: str | None
    """Relative to the config or the working folder; null for an object passed from Python."""
    sha256: str
    """Of the file's bytes, of a folder's part files and their paths, or of an object's content."""
    content_sha256: str
    """Of what was read from it, so that a file saved in another way can be told from an edit."""
    reading: dict[str, JsonValue] = {}
    """How the file was read: format, encoding, separator and so on."""


class Setting(Part):
    key: str
    asked: JsonValue
    """Null if the user left it to its default."""
    used: JsonValue


class Presentation(Part):
    """What the user wrote for the reader. It does not enter the record's id."""

    title: str | None = None
    purpose: str | None = None
    owner: str | None = None
    reviewers: list[str] = []
    notes: str | None = None
    logo: Annotated[str, Field(pattern="^data:image/")] | None = None
    """A data URI."""
    labels: dict[str, str] = {}
    """By column: its name for readers."""
    sections: list[str] | None = None
    language: Literal["en", "ja"] = "en"
    paper: Literal["A4", "Letter"] = "A4"
    top_features: Annotated[int, Field(ge=1, le=40)] = 15
    templates: dict[str, str] = {}
    """The user's own section templates and CSS, by file name."""

    @property
    def custom_templates(self) -> dict[str, str]:
        """Those of `templates` whose names override something."""
        return {n: t for n, t in self.templates.items() if n == "custom.css" or n.endswith(".html")}
