"""A scikit-learn Pipeline that ends in a tree model, seen from its original columns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.pipeline import Pipeline

from reportgen.engine.forest import Forest
from reportgen.errors import DataError, ModelError, UnsupportedModelError
from reportgen.models.base import Capability, Column, ColumnRoutes, Length, Model, Parts, SparseRows
from reportgen.models.columns import known_levels, missing_label, numbered_names
from reportgen.models.options import Read, Supplement, UnknownKindError
from reportgen.models.pipeline.branches import Branch, Container, Inlet, final_frame
from reportgen.models.pipeline.resampling import Resampled, beside, carried, fit_steps
from reportgen.models.pipeline.steps import Derived, Tracer, untrained
from reportgen.models.plumbing import digest, library_errors, quiet
from reportgen.models.saved_objects import state_digest
from reportgen.models.sklearn.private import inputs_by_part
from reportgen.rows import Floats, Rows
from reportgen.terms import Mode

# One-hot encoding can make a frame a thousand times wider.
CELLS_AT_ONCE = 20_000_000
SHARED = (
    *("package", "objective", "task", "unit", "cover", "classes", "n_outputs"),
    *("rounds", "rounds_stored", "tolerance", "link_function"),
    *("is_linked", "wrappers", "threshold", "starts_at_offset"),
)


class PipelineModel(Model):
    has_steps = True
    records_inputs = True

    def __init__(
        self,
        final: Model,
        branches: Sequence[Branch],
        derived: Sequence[Derived],
        columns: tuple[Column, ...],
    ) -> None:
        """`derived` are the final model's columns, with sources that index `columns`."""
        self._final, self._branches, self._derived = final, branches, derived
        self.columns, self.has_names = columns, isinstance(branches[0].inlets[0].name, str)
        self.estimator = f"Pipeline({final.estimator})"
        vars(self).update({name: getattr(final, name) for name in SHARED})

    @property
    def assumes_defaults(self) -> bool:  # type: ignore[override]
        return self._final.assumes_defaults

    @property
    def packages(self) -> set[str]:
        return self._final.packages

    @property
    def params(self) -> dict[str, Any]:
        steps = [type(step).__name__ for _, step in self._branches[0].steps.steps]
        return {"steps": steps, **self._final.params}

    def lacks(self, capability: Capability) -> str | None:
        mixer = next((column.mixed_by for column in self._derived if column.mixed_by), None)
        if mixer and capability in ("forest", "gain"):
            return (
                f"The Pipeline's {mixer} step combines columns, or may do so, so "
                "the trees' splits cannot be traced to single original columns."
            )
        return self._final.lacks(capability)

    @property
    def groups(self) -> NDArray[np.int32]:
        return self._sources[self._final.groups]

    @property
    def _sources(self) -> NDArray[np.int32]:
        """For each column of the final model, the index in `columns` that it derives from."""
        if any(column.mixed_by for column in self._derived):
            raise UnsupportedModelError(self.lacks("forest"))
        return np.array([min(column.sources) for column in self._derived], dtype=np.int32)

    @property
    def forest(self) -> Forest:
        if why := self.lacks("forest"):
            raise UnsupportedModelError(why)
        return self._final.forest

    @property
    def trees(self) -> Forest:
        return self._final.forest

    @property
    def parts(self) -> Parts | None:
        return self._final.parts if self.has("forest") else None

    def as_given(self, frame: pd.DataFrame) -> list[Any]:
        return [self._branches[0].input(frame, self.columns)]

    def for_inputs(self, names: Sequence[Any]) -> Model:
        own = self._branches[0]
        if self.records_inputs or (own.container == "series" and len(names) != 1):
            return self
        container: Container = (
            "frame" if own.container == "array" and isinstance(names[0], str) else own.container
        )
        model = _assembled(own.steps, self._final, list(names), container)
        model.records_inputs, model.original = False, self.original
        return model

    def for_rows(self, fetch: Callable[[int], pd.Series], *, from_file: bool = False) -> Model:
        bound = self._branches[0].for_rows(self.columns, self.untyped, fetch, from_file=from_file)
        return self._through(*bound)

    def _through(self, branch: Branch, columns: Sequence[Column]) -> Model:
        model = self.with_columns(columns, has_names=self.has_names)
        model._branches = [branch]
        return model

    def _transformed(self, frame: pd.DataFrame) -> pd.DataFrame:
        remedy = "Give rows like those that it was trained on."
        with library_errors(DataError, "The Pipeline refused the rows", remedy):
            outputs = [branch.transform(frame, self.columns) for branch in self._branches]
            return final_frame(outputs, self._branches, self._final.columns, self._final.sparse_gap)

    def encode(self, frame: pd.DataFrame) -> Floats:
        return self._final.encode(self._transformed(frame))

    def raw_predict(self, frame: pd.DataFrame) -> Floats:
        parts = (self._transformed(frame[block]) for block in self._blocks(len(frame)))
        return np.concatenate([self._final.raw_predict(part) for part in parts])

    def link(self, raw: Floats) -> Floats:
        return self._final.link(raw)

    def predict(self, frame: pd.DataFrame, offset: Floats | None = None) -> Floats:
        def part(block: slice) -> Floats:
            own = None if offset is None else offset[block]
            return self._final.predict(self._transformed(frame[block]), own)

        return np.concatenate([part(block) for block in self._blocks(len(frame))])

    def _blocks(self, count: int) -> Iterator[slice]:
        rows = max(CELLS_AT_ONCE // len(self._derived), 1)
        return (slice(start, start + rows) for start in range(0, count, rows))

    def gain(self) -> Floats:
        return np.bincount(self._sources, self._final.gain(), len(self.columns)).astype(np.float64)

    def routes(self, column_index: int) -> ColumnRoutes:
        is_number = self.columns[column_index].kind == "number"
        for index in np.flatnonzero(self._sources == column_index).tolist():
            routes, derived = self._final.routes(index), self._derived[index]
            if routes.treatment == "unused":
                continue
            treatment = "one_hot" if derived.one_hot else routes.treatment
            if treatment == "number" and not is_number:
                treatment = "ordered_codes"
            unseen = None if is_number else derived.unseen or routes.unseen
            missing = derived.missing or routes.missing
            return ColumnRoutes(
                treatment, missing if self._takes_gap(column_index) else "refused", unseen
            )
        return ColumnRoutes("unused", "unused", None if is_number else "unused")

    def _takes_gap(self, column_index: int) -> bool:
        """A step that we do not know is tried on one row."""
        if column_index not in self.untyped:
            return True
        own = self._branches[0]
        inlets = tuple(
            replace(i, column=0 if i.column == column_index else None) for i in own.inlets
        )
        column = self.columns[column_index]
        gap = pd.Series([np.nan], dtype=float if column.kind in ("number", "code") else "category")
        alone = self._through(replace(own, inlets=inlets), [column])
        try:
            alone.encode(gap.to_frame())
        except DataError:
            return False
        return True

    def all_rounds(self) -> Model:
        model = self.copy()
        model._final, model.rounds = self._final.all_rounds(), self.rounds_stored
        return model

    def for_offset(self) -> Model:
        return self._ending_in(self._final.for_offset())

    def _ending_in(self, final: Model) -> Self:
        model = self.copy()
        model._final, model.starts_at_offset = final, final.starts_at_offset
        return model

    @property
    def length(self) -> Length | None:
        return self._final.length

    def refitting_at(self, length: Length) -> Self:
        return super().refitting_at(length)._ending_in(self._final.refitting_at(length))

    def refitting_on(self, threads: int) -> Self:
        return super().refitting_on(threads)._ending_in(self._final.refitting_on(threads))

    def retrain(self, sample: Rows, sources: Sequence[int], seed: int | None) -> Model:
        """The steps are fitted again too. They get a constant in place of a dropped column, and
        what derives from it alone is left out. Copies pass through steps of their own.
        """
        branches, fitted, derived, like = [], [], [], []
        names = sample.frame.columns
        columns = [replace(self.columns[j], name=n) for n, j in zip(names, sources, strict=True)]
        with library_errors(UnsupportedModelError, "The Pipeline could not be refitted", ""):
            for feed in _feeds(sources):
                branch, output, traced, own = self._refit_branch(sample, columns, feed, seed)
                branches.append(branch)
                fitted.append(output)
                derived += traced
                like += own
            named = [replace(self._final.columns[j], name=str(i)) for i, j in enumerate(like)]
            first, *copies = fitted
            outputs = [first.output, *(beside(first, each) for each in copies)]
            frame = final_frame(outputs, branches, named, self._final.sparse_gap)
        rows = (SparseRows if any(map(issparse, outputs)) else Rows)(
            frame, first.target, **carried(sample, first)
        )
        final = self._final.retrain(rows, like, seed)
        final.classes = self.classes
        return PipelineModel(final, branches, derived, (*columns,)).with_columns(columns)

    def _refit_branch(
        self, sample: Rows, columns: Sequence[Column], feed: Mapping[int, int], seed: int | None
    ) -> tuple[Branch, Resampled, list[Derived], list[int]]:
        """`feed` gives the position in the sample of each of this model's columns that is in it."""
        before = self._branches[0]
        inlets = tuple(replace(i, column=feed.get(i.column)) for i in before.inlets)  # type: ignore[arg-type]
        branch = replace(before, steps=untrained(before.steps, seed), inlets=inlets)
        inputs = branch.input(sample.frame, columns)
        fitted = fit_steps(branch.steps, inputs, sample.target, self.classes or ())
        traced = _renumbered(
            _trace(Tracer(), branch.steps, len(inlets), fitted.output.shape[1]), before.inlets
        )
        kept = [index for index, column in enumerate(traced) if column.sources & feed.keys()]
        moved = [
            replace(traced[i], sources=frozenset(feed[s] for s in traced[i].sources & feed.keys()))
            for i in kept
        ]
        like = _counterparts([traced[index] for index in kept], self._derived)
        return replace(branch, kept=kept), fitted, moved, like

    def fingerprint(self) -> str:
        steps = [(state_digest(b.steps), [i.column for i in b.inlets]) for b in self._branches]
        first = self._branches[0]
        forms = [(repr(i.form.dtype), repr(i.form.missing)) for i in first.inlets if i.form]
        sparse = ["sparse"] * (first.container == "sparse")
        return digest(self._final.fingerprint(), steps, self.columns, *forms, *sparse)

    def audit(
        self, frame: pd.DataFrame, mode: Mode, background: pd.DataFrame | None
    ) -> Floats | None:
        # shap has no groups, and the sum over a column's derivatives is not its Shapley value.
        if not self._is_one_to_one:
            return None
        values = self._final.audit(self._transformed(frame), mode, self._background(background))
        return None if values is None else self._by_source(values)

    @property
    def _is_one_to_one(self) -> bool:
        sources = [source for column in self._derived for source in column.sources]
        return len(sources) == len(set(sources)) == len(self._derived)

    def _background(self, background: pd.DataFrame | None) -> pd.DataFrame | None:
        return None if background is None else self._transformed(background)

    def _by_source(self, values: Floats) -> Floats:
        placed = np.zeros((len(values), len(self.columns), values.shape[2]))
        placed[:, self._sources] = values
        return placed


def from_object(obj: Any, options: Supplement, read: Read) -> Model:
    if not isinstance(obj, Pipeline):
        raise UnsupportedModelError(f"A {type(obj).__name__} is not a model. Give the Pipeline.")
    parts = _flattened(obj)
    final = read(last := parts[-1], options)
    parts = [part for part in parts[:-1] if part is not None and part != "passthrough"]
    if not parts:
        return final
    if final.untyped or len(final.columns) < getattr(last, "n_features_in_", 0):
        raise UnknownKindError("The steps within the Pipeline's last step cannot be followed.")
    steps = type(obj)(
        [*((f"step{i}", part) for i, part in enumerate(parts)), ("end", "passthrough")]
    )
    recorded = input_names(parts[0])
    names = recorded or _names_in(options.rows)
    container = container_for(parts[0], names, options.rows)
    model = _assembled(steps, final, names, container)
    model.records_inputs = bool(recorded)
    return model


def _assembled(
    steps: Pipeline, final: Model, names: list[Any], container: Container
) -> PipelineModel:
    tracer = Tracer()
    with library_errors(ModelError, "The Pipeline's steps cannot be read", "Fit it again."):
        traced = _trace(tracer, steps, len(names), len(final.columns))
    # What no step reads is not an input, and may hold anything. Without names, positions count.
    is_named = isinstance(names[0], str)
    read = sorted(
        set().union(*(c.sources for c in traced)) | required_inputs(steps, names, is_named)
    )
    position = {source: index for index, source in enumerate(read)}
    passed = {
        min(d.sources): c for d, c in zip(traced, final.columns, strict=True) if d.is_original
    }
    inlets = tuple(
        _inlet(Inlet(name, position.get(i)), i, tracer, passed.get(i))
        for i, name in enumerate(names)
    )
    shown = names if is_named else numbered_names(len(names))
    columns = tuple(_column(shown[i], tracer.labels.get(i), passed.get(i)) for i in read)
    untyped = tuple(position[i] for i in read if i in tracer.untyped)
    if not (untyped or is_named or (container == "sparse" and final.sparse_gap != 0)):
        container = "array"  # scikit-learn's own steps then compute the same.
    branch = Branch(steps, inlets, range(len(traced)), container)
    model = PipelineModel(final, [branch], _renumbered(traced, inlets), columns)
    labelled = {column.name for column in final.columns if column.kind == "category"}
    model.likely_categories = tuple(at for at in untyped if columns[at].name in labelled)
    model.untyped = untyped
    return model


def _inlet(inlet: Inlet, index: int, tracer: Tracer, passed: Column | None) -> Inlet:
    if (labels := tracer.labels.get(index)) is not None:
        inlet = replace(inlet, constant=labels[0], missing=missing_label(labels))
    is_passed_as_labels = passed is not None and passed.kind == "category"
    return replace(
        inlet,
        missing=tracer.missing.get(index, inlet.missing),
        takes_labels=labels is not None or is_passed_as_labels or index in tracer.untyped,
    )


def _flattened(pipeline: Pipeline) -> list[Any]:
    *parts, last = (step for _, step in pipeline.steps)
    return [*parts, *_flattened(last)] if isinstance(last, Pipeline) else [*parts, last]


def input_names(first: Any) -> list[Any]:
    """Texts, or positions for a step that was trained on a bare array; empty if it has neither."""
    with quiet():
        if hasattr(first, "feature_names_in_"):
            names = list(first.feature_names_in_)
            are_texts = all(isinstance(name, str) for name in names)
            return list(map(str, names)) if are_texts else list(range(len(names)))
        return list(range(getattr(first, "n_features_in_", 0)))


def _names_in(rows: Any) -> list[Any]:
    """The inputs until `for_inputs` gives them."""
    return [rows.name] if isinstance(getattr(rows, "name", None), str) else [0]


def container_for(first: Any, names: list[Any], rows: Any) -> Container:
    """What holds the rows that the first step takes."""
    if isinstance(first, Pipeline):
        return container_for(first.steps[0][1], names, rows)
    if isinstance(rows, pd.Series) or hasattr(first, "build_analyzer"):  # a text vectorizer
        return "series"
    if isinstance(names[0], str) or isinstance(rows, pd.DataFrame):
        return "frame"
    return "sparse" if issparse(rows) else "array"


def required_inputs(first: Any, names: list[Any], is_named: bool) -> set[int]:
    """The inputs that the first step reads, though they may not reach the trees."""
    if isinstance(first, Pipeline):
        return required_inputs(first.steps[0][1], names, is_named)
    if not is_named or not inputs_by_part(first):
        return set(range(len(names)))
    used = [name for name, part, _ in first.transformers_ if part != "drop"]
    return {index for name in used for index in inputs_by_part(first)[name]}


def _column(name: str, labels: Any, passed: Column | None) -> Column:
    if labels is not None:
        return Column(name, "category", known_levels(labels))
    return Column(name, passed.kind, passed.levels) if passed else Column(name)


def _trace(tracer: Tracer, steps: Pipeline, n_inputs: int, width: int) -> list[Derived]:
    inputs = [Derived(frozenset([index])) for index in range(n_inputs)]
    traced = tracer.trace(steps, inputs, width) or []
    if len(traced) != width:
        raise ValueError(f"they give {len(traced)} columns, and its model takes {width}")
    return traced


def _renumbered(traced: Sequence[Derived], inlets: Sequence[Inlet]) -> list[Derived]:
    """From the steps' inputs to the model's columns."""
    fed = {index: inlet.column for index, inlet in enumerate(inlets) if inlet.column is not None}
    return [replace(c, sources=frozenset(fed[s] for s in c.sources if s in fed)) for c in traced]


def _feeds(sources: Sequence[int]) -> list[dict[int, int]]:
    """Each source's position in a refit's frame, and then those of any copies."""
    feeds: list[dict[int, int]] = [{}, {}]
    for position, source in enumerate(sources):
        feeds[source in feeds[0]][source] = position
    return [feed for feed in feeds if feed]


def _counterparts(new: Sequence[Derived], old: Sequence[Derived]) -> list[int]:
    """For each new column, the old one from the same sources whose parameters it takes."""
    queues: dict[frozenset[int], list[int]] = {}
    for index, column in enumerate(old):
        queues.setdefault(column.sources, []).append(index)
    # A selector may now keep a column that it left out before.
    waiting = (queues.get(column.sources, [0]) for column in new)
    return [queue.pop(0) if len(queue) > 1 else queue[0] for queue in waiting]
