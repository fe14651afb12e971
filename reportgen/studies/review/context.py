"""What every step of a review starts from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from reportgen.config import Config
from reportgen.engine.forest import Forest
from reportgen.errors import UnsupportedModelError
from reportgen.measures.metrics import Metric, metric_for
from reportgen.models.base import Floats, Model
from reportgen.record.privacy import Gate
from reportgen.studies.review.sampling import Purpose, generator, sample_split
from reportgen.studies.review.subject import Split, Subject
from reportgen.studies.review.workload import Workload
from reportgen.tasks.runner import Runner

# The most features that a report can show one by one. Results never depend on how many it does.
LEADING = 40


@dataclass(frozen=True)
class View:
    """The outputs that a report explains: of two classes, only the positive one."""

    outputs: tuple[int, ...]
    sign: float = 1.0

    def of(self, values: Floats) -> Floats:
        """Select from an array whose last axis is the model's raw outputs."""
        if self.sign == 1 and len(self.outputs) == values.shape[-1]:
            return values
        return self.sign * values[..., list(self.outputs)]


@dataclass(frozen=True)
class Context:
    subject: Subject
    config: Config
    runner: Runner

    @property
    def model(self) -> Model:
        return self.subject.model

    @property
    def gate(self) -> Gate:
        return Gate(self.config.privacy.min_level_rows)

    @cached_property
    def features(self) -> list[str]:
        return [column.name for column in self.model.columns]

    @cached_property
    def metric(self) -> Metric:
        return metric_for(self.model.task, self.config.data.metric)

    @cached_property
    def verdict_metric(self) -> Metric:
        """Accuracy ignores every change that does not cross the threshold, so it finds little."""
        return metric_for(self.model.task, None) if self.metric.name == "accuracy" else self.metric

    @cached_property
    def forest(self) -> Forest | None:
        return forest_of(self.model)

    @cached_property
    def workload(self) -> Workload:
        return Workload.of(self.model, self.forest)

    @cached_property
    def view(self) -> View:
        positive = self.subject.positive
        if positive is None:
            return View(tuple(range(self.model.n_outputs)))
        if self.model.n_outputs == 1:
            return View((0,), sign=1.0 if positive == 1 else -1.0)
        return View((positive,))

    @property
    def output_names(self) -> list[str]:
        subject = self.subject
        if subject.positive is not None:
            return [subject.classes[subject.positive]]
        return subject.classes or [subject.target_name]

    @cached_property
    def split_counts(self) -> NDArray[np.intp] | None:
        """How many splits test each feature; None without a forest."""
        if self.forest is None:
            return None
        tested = self.forest.column[self.forest.column >= 0]
        return np.bincount(self.model.groups[tested], minlength=len(self.features))

    @cached_property
    def gain(self) -> Floats | None:
        """None for a pipeline that mixes its columns."""
        try:
            return self.model.gain()
        except UnsupportedModelError:
            return None

    @cached_property
    def tested(self) -> Split:
        """The held-out rows on which shuffles and refits are scored."""
        rows = self.config.permutation.rows or self.workload.shuffled_rows()
        return self._sample(self.subject.held_out, rows, "tested")

    @cached_property
    def training(self) -> Split | None:
        """The training rows that refits learn from, and that give the training score."""
        train = self.subject.train
        return None if train is None else self._sample(train, self.config.refit.rows, "training")

    @property
    def has_costly_refits(self) -> bool:
        return self.training is not None and self.workload.is_costly(len(self.training))

    @property
    def stability_repeats(self) -> int:
        settings = self.config.stability
        is_cut = self.has_costly_refits and "repeats" not in settings.model_fields_set
        return 1 if is_cut else settings.repeats

    def generator(self, purpose: Purpose, *keys: int) -> np.random.Generator:
        return generator(self.config.seed, purpose, *keys)

    def _sample(self, split: Split, rows: int | str, purpose: Purpose) -> Split:
        return sample_split(split, rows, self.generator(purpose), self.model.task)


def forest_of(model: Model) -> Forest | None:
    try:
        return model.forest
    except UnsupportedModelError:
        return None
