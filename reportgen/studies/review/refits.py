"""Running refits on the workers. Their results are cached, by everything that they depend on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, wraps
from typing import Any, TypeVar

import pandas as pd

from reportgen.errors import InputError, UnsupportedModelError
from reportgen.measures.shap import Outputs
from reportgen.models.base import Model
from reportgen.models.plumbing import digest, quiet
from reportgen.rows import Rows
from reportgen.studies.review.settings import Settings
from reportgen.studies.review.skips import Skip, unless_able
from reportgen.studies.review.subject import Subject
from reportgen.tasks.runner import Result, Runner

Task = TypeVar("Task", bound=Callable[[Any, Any], Result])


def training_rows(subject: Subject, settings: Settings) -> Rows | Skip:
    """What refits learn from, or why there can be none."""
    if subject.unscored:
        return Skip(subject.unscored)
    if not settings.refit.enabled:
        return Skip("disabled")
    if subject.train is None:
        return Skip("no_training_data")
    if not subject.train.has_target:
        return Skip("no_training_target")
    if not subject.train.varies:
        return Skip("too_few_rows")
    return unless_able(subject.model, "refit") or subject.train


@dataclass(frozen=True)
class Job:
    """What all refits of one kind share."""

    model: Model
    outputs: Outputs
    training: Rows

    def run(
        self, runner: Runner, label: str, task: Task, items: Sequence[Any], ahead: float = 1.0
    ) -> list[Result | Skip]:
        """`task(self, item)` for each item. The task is decorated with `may_decline`."""
        fingerprint = self._fingerprint if runner.cache else None
        with quiet():
            results = runner.map(label, task, self, items, fingerprint=fingerprint, ahead=ahead)
        return [Skip("unsupported", r["declined"]) if "declined" in r else r for r in results]

    @cached_property
    def _fingerprint(self) -> str:
        return digest(*(_digest(getattr(self, field.name)) for field in fields(self)))


def may_decline(task: Task) -> Task:
    """A library may refuse some rows or columns. That costs the review one refit and no more."""

    @wraps(task)
    def declining(job: Any, item: Any) -> Result:
        try:
            return task(job, item)
        except UnsupportedModelError as error:
            return {"declined": str(error)}
        except InputError:  # its words may quote a rare label, so they stay out of the record
            return {"declined": "A refit refused values that its own training rows lacked."}

    return declining  # type: ignore[return-value]


def _digest(value: Any) -> str:
    if isinstance(value, Model):
        return digest(value.fingerprint(), value.refit_length)
    if isinstance(value, Rows):
        return digest(_digest(value.frame), value.target, value.weights, value.offset)
    if isinstance(value, pd.DataFrame):
        return digest(*(_column_digest(column) for _, column in value.items()))
    if isinstance(value, list | tuple):
        return digest(*map(_digest, value))
    return digest(value)


def _column_digest(column: pd.Series) -> str:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return digest(column.name, list(column.cat.categories), column.array.codes)
    return digest(column.name, column.to_numpy())
