"""Any object with `predict` or `predict_proba`, taken whole and fed rows as the user holds them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import pandas as pd
from sklearn.exceptions import NotFittedError

from reportgen.engine.forest import Forest
from reportgen.errors import DataError, UnsupportedModelError
from reportgen.models.base import FLOAT32_TOLERANCE, Capability, Column, Model
from reportgen.models.columns import numbered_names
from reportgen.models.options import Supplement, not_fitted
from reportgen.models.pipeline.branches import Container
from reportgen.models.plumbing import digest, json_value, library_errors, quiet
from reportgen.models.predicting import inputs, parts, refits
from reportgen.models.predicting.adapters import adapted
from reportgen.models.predicting.outputs import Output, counted, output_of, probe
from reportgen.models.wrappers.thresholds import threshold_within
from reportgen.rows import Floats, Rows
from reportgen.terms import Mode


class PredictingModel(Model):
    has_steps = True  # Like a Pipeline's steps, it gets each column in the user's own type.
    cover = "rows"
    rounds = rounds_stored = None
    tolerance = FLOAT32_TOLERANCE  # Any of its parts may compute in float32.
    records_inputs = True

    def __init__(self, fitted: Any, output: Output, names: Sequence[Any], rows: Any) -> None:
        """`fitted` is ours alone. `rows` are the user's, if they are at hand."""
        self._fitted, self._output = fitted, output
        self.package, self.estimator = parts.package_of(fitted), parts.name_of(fitted)
        self.objective, self.link_function = output.method, output.link
        self.task, self.unit = output.link.task, output.unit
        self.classes, self.n_outputs = output.classes, output.count
        self.has_probabilities = output.has_probabilities
        self.prediction_cost = parts.prediction_cost(fitted)
        self._take(names, inputs.container_of(fitted, names, rows))

    def _take(self, names: Sequence[Any], container: Container) -> None:
        self.has_names = isinstance(names[0], str)
        self._branch = inputs.branch_for(self._fitted, names, container)
        shown = list(names) if self.has_names else numbered_names(len(names))
        pairs = zip(shown, self._branch.inlets, strict=True)
        self.columns = tuple(Column(name) for name, inlet in pairs if inlet.column is not None)
        is_typed = inputs.takes_only_numbers(self._fitted)
        self.untyped = () if is_typed else tuple(range(len(self.columns)))

    @property
    def packages(self) -> set[str]:
        return set(map(parts.package_of, parts.parts_of(self._fitted))) - {parts.NO_PACKAGE}

    @property
    def params(self) -> dict[str, Any]:
        return json_value(parts.parameters_of(self._fitted))

    @property
    def forest(self) -> Forest:
        raise UnsupportedModelError(f"The {self.estimator} is read by its predictions alone.")

    def gain(self) -> Floats:
        raise UnsupportedModelError(f"The {self.estimator} has no trees whose gain can be read.")

    def audit(self, frame: pd.DataFrame, mode: Mode, background: pd.DataFrame | None) -> None:
        return None

    def lacks(self, capability: Capability) -> str | None:
        if capability == "refit":
            return refits.obstacle(self._fitted)
        return super().lacks(capability)

    def for_inputs(self, names: Sequence[Any]) -> Model:
        if self.records_inputs:
            return self
        model, container = self.copy(), self._branch.container
        if container != "series" or len(names) > 1:
            model._take(names, "frame" if isinstance(names[0], str) else container)
        return model

    def for_rows(self, fetch: Callable[[int], pd.Series], *, from_file: bool = False) -> Model:
        branch, columns = self._branch.for_rows(
            self.columns, self.untyped, fetch, from_file=from_file
        )
        model = self.copy()
        model._branch, model.columns = branch, columns
        return model

    def as_given(self, frame: pd.DataFrame) -> list[Any]:
        return [self._branch.input(frame, self.columns)]

    def encode(self, frame: pd.DataFrame) -> Floats:
        """Its output is all that shows which rows it tells apart."""
        return self.raw_predict(frame)

    def raw_predict(self, frame: pd.DataFrame) -> Floats:
        remedy = "Give rows like those that it was trained on."
        with library_errors(DataError, f"The {self.estimator} refused the rows", remedy):
            try:
                return self._output.of(self._fitted, self.as_given(frame)[0], len(frame))
            except NotFittedError:
                raise not_fitted(self._fitted) from None

    def retrain(self, sample: Rows, sources: Sequence[int], seed: int | None) -> Model:
        """A clone, which gets a constant in place of a dropped column, and copies at the end."""
        names = sample.frame.columns
        columns = tuple(
            replace(self.columns[j], name=n) for n, j in zip(names, sources, strict=True)
        )
        branch = inputs.fed_by(self._branch, sources)
        has_copies = len(branch.inlets) > len(self._branch.inlets)
        rows = branch.input(sample.frame, columns)
        fitted = refits.refitted(
            self._fitted, rows, sample, self.classes, seed, has_copies=has_copies
        )
        if len(getattr(fitted, "classes_", ())) < len(self.classes or ()):
            raise UnsupportedModelError("The training rows lack one of the model's classes.")
        model = self.copy()
        model.__dict__ = self.__getstate__()
        model._fitted, model._branch, model.columns, model.untyped = fitted, branch, columns, ()
        return model

    def fingerprint(self) -> str:
        inlets = [(i.column, i.form and repr(i.form.dtype)) for i in self._branch.inlets]
        return digest(self._digest, self.columns, inlets, self._branch.container, self.objective)

    @cached_property
    def _digest(self) -> str:
        return parts.content_digest(self._fitted)


def from_object(
    obj: Any, supplement: Supplement, names: Sequence[Any] | None = None, *, by_labels: bool = False
) -> Model:
    """`names` replace the inputs that the object records; if empty, it takes the data's."""
    obj = adapted(obj)
    output = output_of(obj, by_labels=by_labels)
    recorded = inputs.recorded_names(obj) if names is None else names
    if output.method == "predict_proba" and not output.classes:
        output = counted(output, obj, supplement.rows, len(recorded))
    model = PredictingModel(parts.on_one_thread(obj), output, recorded or [0], supplement.rows)
    # Only numbers and probabilities can be reconciled with the user's own.
    model.original = obj if output.has_probabilities else None
    model.threshold = None if by_labels else threshold_within(obj)
    model.records_inputs = bool(recorded)
    return model


def if_it_predicts(obj: Any, supplement: Supplement) -> Model | None:
    """For an object whose layout is unknown. One that is damaged predicts nothing."""
    try:
        with quiet():
            obj = adapted(obj)
            model = from_object(obj, supplement)
            getattr(obj, model.objective)(probe(supplement.rows, len(model.columns)))
    except Exception:  # Damage shows in more ways than can be listed.
        return None
    return model
