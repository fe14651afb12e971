"""A scikit-learn Pipeline that ends in a tree model, seen from its original columns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.pipeline import Pipeline

from reportgen.engine.forest import Forest
from reportgen.errors import DataError, ModelError, UnsupportedModelError
from reportgen.models.base import Column, ColumnRoutes, Floats, Model, Sample
from reportgen.models.columns import known_levels, numbered_names
from reportgen.models.loading import read_object
from reportgen.models.options import Options
from reportgen.models.pipeline_branches import Branch, Inlet, final_frame, narrow_dtypes
from reportgen.models.pipeline_steps import Derived, Tracer, is_sampler, untrained
from reportgen.models.plumbing import digest, library_errors, quiet
from reportgen.models.saved_objects import state_digest
from reportgen.terms import Mode

# One-hot encoding can make a frame a thousand times wider.
CELLS_AT_ONCE = 20_000_000
SHARED = (
    *("package", "objective", "task", "unit", "cover", "classes", "n_outputs"),
    *("rounds", "rounds_stored", "tolerance", "link_function"),
)


class PipelineModel(Model):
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
    def params(self) -> dict[str, Any]:
        steps = [type(step).__name__ for _, step in self._branches[0].steps.steps]
        return {"steps": steps, **self._final.params}

    @property
    def groups(self) -> NDArray[np.int32]:
        for column in self._derived:
            if column.mixed_by:
                raise UnsupportedModelError(
                    f"The Pipeline's {column.mixed_by} step combines columns, or may do so, so "
                    "the trees' splits cannot be traced to single original columns."
                )
        return np.array([min(column.sources) for column in self._derived], dtype=np.int32)

    @property
    def forest(self) -> Forest:
        self.groups  # noqa: B018 - It declines a Pipeline that mixes columns.
        return self._final.forest

    def _transformed(self, frame: pd.DataFrame) -> pd.DataFrame:
        remedy = "Give rows like those that it was trained on."
        with library_errors(DataError, "The Pipeline refused the rows", remedy):
            outputs = [branch.steps.transform(branch.input(frame)) for branch in self._branches]
            return final_frame(outputs, self._branches, self._final.columns, self._final.sparse_gap)

    def encode(self, frame: pd.DataFrame) -> Floats:
        return self._final.encode(self._transformed(frame))

    def raw_predict(self, frame: pd.DataFrame) -> Floats:
        rows = max(CELLS_AT_ONCE // len(self._derived), 1)
        parts = (frame[start : start + rows] for start in range(0, len(frame), rows))
        return np.concatenate([self._final.raw_predict(self._transformed(p)) for p in parts])

    def gain(self) -> Floats:
        return np.bincount(self.groups, self._final.gain(), len(self.columns)).astype(np.float64)

    def routes(self, column_index: int) -> ColumnRoutes:
        is_number = self.columns[column_index].kind == "number"
        for index in np.flatnonzero(self.groups == column_index).tolist():
            routes, derived = self._final.routes(index), self._derived[index]
            if routes.treatment == "unused":
                continue
            treatment = "one_hot" if derived.one_hot else routes.treatment
            if treatment == "number" and not is_number:
                treatment = "ordered_codes"
            unseen = None if is_number else derived.unseen or routes.unseen
            return ColumnRoutes(treatment, derived.missing or routes.missing, unseen)
        return ColumnRoutes("unused", "unused", None if is_number else "unused")

    def all_rounds(self) -> Model:
        return self.changed(_final=self._final.all_rounds(), rounds=self.rounds_stored)

    def retrain(self, sample: Sample, sources: Sequence[int], seed: int | None) -> Model:
        """The steps are fitted again too. They get a constant in place of a dropped column, and
        what derives from it alone is left out. Copies pass through steps of their own.
        """
        steps = self._branches[0].steps
        if len(self._branches) > 1 or any(is_sampler(step) for _, step in steps.steps):
            raise UnsupportedModelError("The Pipeline resamples its rows, which refits do not do.")
        branches, outputs, derived, like = [], [], [], []
        with library_errors(UnsupportedModelError, "The Pipeline could not be refitted", ""):
            for feed in _feeds(sources):
                branch, output, traced, own = self._refit_branch(sample, feed, seed)
                branches.append(branch)
                outputs.append(output)
                derived += traced
                like += own
            named = [replace(self._final.columns[j], name=str(i)) for i, j in enumerate(like)]
            frame = final_frame(outputs, branches, named, self._final.sparse_gap)
        rows = sample._replace(frame=frame, was_sparse=any(map(issparse, outputs)))
        final = self._final.retrain(rows, like, seed)
        names = sample.frame.columns
        columns = [replace(self.columns[j], name=n) for n, j in zip(names, sources, strict=True)]
        model = PipelineModel(final.changed(classes=self.classes), branches, derived, (*columns,))
        return model.changed(has_names=True)

    def _refit_branch(
        self, sample: Sample, feed: Mapping[int, int], seed: int | None
    ) -> tuple[Branch, Any, list[Derived], list[int]]:
        """`feed` gives the position in the sample of each of this model's columns that is in it."""
        before = self._branches[0]
        inlets = tuple(replace(i, column=feed.get(i.column)) for i in before.inlets)  # type: ignore[arg-type]
        branch = replace(before, steps=untrained(before.steps, seed), inlets=inlets)
        output = branch.steps.fit_transform(branch.input(sample.frame), sample.target)
        traced = _renumbered(
            _trace(Tracer(), branch.steps, len(inlets), output.shape[1]), before.inlets
        )
        kept = [index for index, column in enumerate(traced) if column.sources & feed.keys()]
        moved = [
            replace(traced[i], sources=frozenset(feed[s] for s in traced[i].sources & feed.keys()))
            for i in kept
        ]
        like = _counterparts([traced[index] for index in kept], self._derived)
        return replace(branch, kept=kept), output, moved, like

    def fingerprint(self) -> str:
        steps = [(state_digest(b.steps), [i.column for i in b.inlets]) for b in self._branches]
        first = self._branches[0]
        forms = [(i.name, i.dtype) for i in first.inlets if i.dtype]
        sparse = ["sparse"] * first.is_sparse
        return digest(self._final.fingerprint(), steps, self.columns, *forms, *sparse)

    def audit(
        self, frame: pd.DataFrame, mode: Mode, background: pd.DataFrame | None
    ) -> Floats | None:
        # shap has no groups, and the sum over a column's derivatives is not its Shapley value.
        if not self._is_one_to_one:
            return None
        values = self._final.audit(self._transformed(frame), mode, self._background(background))
        return None if values is None else self._by_source(values)

    def library_shap(
        self, frame: pd.DataFrame, mode: Mode, background: pd.DataFrame | None
    ) -> tuple[Floats, Floats] | None:
        if not self._is_one_to_one:
            return None
        own = self._final.library_shap(self._transformed(frame), mode, self._background(background))
        return None if own is None else (self._by_source(own[0]), own[1])

    @property
    def _is_one_to_one(self) -> bool:
        sources = [source for column in self._derived for source in column.sources]
        return len(sources) == len(set(sources)) == len(self._derived)

    def _background(self, background: pd.DataFrame | None) -> pd.DataFrame | None:
        return None if background is None else self._transformed(background)

    def _by_source(self, values: Floats) -> Floats:
        placed = np.zeros((len(values), len(self.columns), values.shape[2]))
        placed[:, self.groups] = values
        return placed


def from_object(obj: Any, options: Options) -> Model:
    if not isinstance(obj, Pipeline):
        raise UnsupportedModelError(f"A {type(obj).__name__} is not a model. Give the Pipeline.")
    parts = _flattened(obj)
    final = read_object(parts[-1], options)
    parts = [part for part in parts[:-1] if part is not None and part != "passthrough"]
    if not parts:
        return final
    steps = type(obj)(
        [*((f"step{i}", part) for i, part in enumerate(parts)), ("end", "passthrough")]
    )
    names = _input_names(parts, final)
    tracer = Tracer()
    with library_errors(ModelError, "The Pipeline's steps cannot be read", "Fit it again."):
        traced = _trace(tracer, steps, len(names), len(final.columns))
    # What no step reads is not an input, and may hold anything. Without names, positions count.
    is_named = isinstance(names[0], str)
    read = sorted(set().union(*(c.sources for c in traced)) | _required(parts[0], names, is_named))
    position = {source: index for index, source in enumerate(read)}
    narrow = narrow_dtypes(options.rows, names)
    inlets = tuple(
        Inlet(name, position.get(i), tracer.labels.get(i), narrow.get(i))
        for i, name in enumerate(names)
    )
    passed = {
        min(d.sources): c for d, c in zip(traced, final.columns, strict=True) if d.is_original
    }
    shown = names if is_named else numbered_names(len(names))
    columns = tuple(_column(shown[i], tracer.labels.get(i), passed.get(i)) for i in read)
    is_sparse = issparse(options.rows) and final.sparse_gap != 0 and not is_named
    branch = Branch(steps, inlets, range(len(traced)), is_sparse)
    return PipelineModel(final, [branch], _renumbered(traced, inlets), columns)


def _flattened(pipeline: Pipeline) -> list[Any]:
    *parts, last = (step for _, step in pipeline.steps)
    return [*parts, *_flattened(last)] if isinstance(last, Pipeline) else [*parts, last]


def _input_names(parts: list[Any], final: Model) -> list[Any]:
    """Texts, or positions for a Pipeline that was trained on a bare array."""
    with quiet():
        if hasattr(parts[0], "feature_names_in_"):
            return [str(name) for name in parts[0].feature_names_in_]
        if hasattr(parts[0], "n_features_in_"):
            return list(range(parts[0].n_features_in_))
    raise UnsupportedModelError(
        f"The Pipeline's first step, a {type(parts[0]).__name__}, does not record its input "
        f"columns. Give the {final.estimator} alone, with data that the steps have transformed."
    )


def _required(first: Any, names: list[Any], is_named: bool) -> set[int]:
    """The inputs that the first step reads, though they may not reach the trees."""
    if isinstance(first, Pipeline):
        return _required(first.steps[0][1], names, is_named)
    if not is_named or not hasattr(first, "_transformer_to_input_indices"):
        return set(range(len(names)))
    used = [name for name, part, _ in first.transformers_ if part != "drop"]
    return {index for name in used for index in first._transformer_to_input_indices[name]}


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
