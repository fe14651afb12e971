"""SHAP values and interaction values of a forest, in either mode.

A kernel adds to `out`, which is (outputs, cells, padded rows). A cell is a feature or, given
`pairs`, the `pair_cell` of two features' entries in it. A row's values depend neither on the rows
around it nor on the number of threads. From `tables.LEAST_ROWS`, the last bits may differ.
"""

from collections.abc import Callable
from functools import reduce
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reportgen.engine.blocks import Floats, aligned_zeros, by_column, even_slices, in_order
from reportgen.engine.forest import Forest
from reportgen.engine.interventional import add_interventional, cells_per_row
from reportgen.engine.jit import kernel
from reportgen.engine.lanes import WORD
from reportgen.engine.path_dependent import add_path_dependent
from reportgen.engine.plan import pair_cell, plan_forest
from reportgen.engine.tables import add_from_tables, suit_tables

# The (rows, forest columns) matrix of some rows. Asking block by block bounds the memory.
ReadRows = Callable[[slice], Floats]

# A block should fit in the cache, yet share the work that is done once for each tree.
_LEAST_ROWS, _BLOCK_ROWS, _PATTERN_ROWS = 512, 4096, 32768
_CACHED_CELLS, _MOST_CELLS = 2**20, 2**24
_ROWS_PER_BACKGROUND_ROW = 12  # a larger background has more patterns for a block to share
_TREE_PARTS = 8
_MANY_NODES = 300_000


class TreeShap:
    """Interventional if given a background matrix, and otherwise path-dependent.

    `groups` gives the feature of each of the forest's columns. Where a split's children both have
    no cover, the path-dependent mode weighs them equally.
    """

    def __init__(
        self,
        forest: Forest,
        groups: NDArray[np.int32],
        n_features: int,
        background: Floats | None,
        threads: int = 1,
    ) -> None:
        self._forest, self._n_features, self._threads = forest, n_features, threads
        self._plan, self._trees = plan_forest(forest, groups)
        self._background = None if background is None else (by_column(background), len(background))
        self._background_rows = 0 if background is None else len(background)

    def values(
        self, read: ReadRows, rows: int, trees: slice | NDArray[np.bool_] = slice(None)
    ) -> tuple[Floats, Floats]:
        """The trees' values (rows, features, outputs) and base values, without the offset."""
        chosen, cells = self._trees[trees], self._forest.n_outputs * self._n_features
        most = max(_MOST_CELLS // (self._forest.n_columns + cells), 1)
        tabled = suit_tables(self._plan, chosen, min(rows, most), self._background_rows)
        tasks: list[tuple[slice, NDArray[Any], bool]] = []
        if tabled.any():
            parts, threads = self._parts(chosen[tabled])
            if rows > _PATTERN_ROWS:  # each part would read all rows again
                parts, threads = [chosen[tabled]], self._threads
            tasks += product(even_slices(rows, most, threads), filter(len, parts), [True])
        if not tabled.all() or not tasks:
            parts, threads = self._parts(chosen[~tabled])
            tasks += product(self._blocks(rows, None, threads), parts, [False])
        results = in_order(
            lambda task: self._run(read(task[0]), task[1], tabled=task[2]), tasks, self._threads
        )

        values = aligned_zeros(self._forest.n_outputs, self._n_features, rows)
        base = np.zeros(self._forest.n_outputs)
        for (block, *_), (found, mean) in zip(tasks, results, strict=True):
            values[..., block] += found[..., : block.stop - block.start]
            if block.start == 0:
                base += mean
        return values.T, base

    def _parts(self, trees: NDArray[Any]) -> tuple[list[NDArray[Any]], int]:
        """The trees in parts whose results add up, and the threads left for blocks of rows.

        Threads that shared the rows would each go through the whole background, and every node.
        """
        if self._background_rows > _BLOCK_ROWS or len(self._plan.nodes) > _MANY_NODES:
            return np.array_split(trees, _TREE_PARTS), -(-self._threads // _TREE_PARTS)
        return [trees], self._threads

    def interactions(
        self, read: ReadRows, rows: int, features: NDArray[np.intp], known: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """Values (rows, features, features, outputs) and base values, without the offset.

        Each side holds half of a pair's value. The diagonal is what a feature's SHAP value leaves
        after all its pairs, listed or not. `known` are those values, which saves computing them;
        the base values are then 0.
        """
        count = len(features)
        pairs = np.full(self._n_features, count, np.int32)  # unlisted features share an entry
        pairs[features] = np.arange(count)
        matrix = np.empty((self._forest.n_outputs, count, count, rows))

        parts, threads = self._parts(self._trees)
        for_parts = -(-self._threads // threads)

        def summed(encoded: Floats, cells: NDArray[np.int32] | None) -> tuple[Floats, Floats]:
            found = in_order(lambda part: self._run(encoded, part, cells), parts, for_parts)
            return reduce(lambda total, more: (total[0] + more[0], total[1] + more[1]), found)

        def work(block: slice) -> Floats:
            encoded = read(block)
            if known is None:
                values, base = summed(encoded, None)
            else:
                values, base = known[block].T, np.zeros(self._forest.n_outputs)
            triangle, _ = summed(encoded, pairs)
            _unfold(values.take(features, axis=1), triangle, block.start, len(encoded), matrix)
            return base

        *_, base = in_order(work, self._blocks(rows, pairs, threads), threads)
        return matrix.T, base

    def _cells(self, pairs: NDArray[np.int32] | None) -> int:
        if pairs is None:
            return self._n_features
        entries = int(pairs.max()) + 2  # with one for unlisted features, even if there are none
        return entries * (entries + 1) // 2

    def _blocks(self, rows: int, pairs: NDArray[np.int32] | None, threads: int) -> list[slice]:
        cells = self._forest.n_columns + self._forest.n_outputs * self._cells(pairs)
        limit = int(np.clip(_CACHED_CELLS // cells, _LEAST_ROWS, _BLOCK_ROWS))
        if self._background_rows:
            # A block goes through the whole background, and through every pattern that it holds.
            width = int(self._trees["width"].max(initial=0))
            cells += 2 * cells_per_row(width, pairs is not None)
            most = max(_PATTERN_ROWS, _ROWS_PER_BACKGROUND_ROW * self._background_rows)
            patterns = min(8 << width, most) if pairs is None else 0
            limit = max(limit, patterns, self._background_rows)
        limit = max(min(limit, _MOST_CELLS // cells), WORD)
        return even_slices(rows, limit, min(threads, rows // WORD + 1))

    def _run(
        self,
        encoded: Floats,
        trees: NDArray[Any],
        pairs: NDArray[np.int32] | None = None,
        *,
        tabled: bool = False,
    ) -> tuple[Floats, Floats]:
        columns, rows = by_column(encoded), len(encoded)
        out = aligned_zeros(self._forest.n_outputs, self._cells(pairs), columns.shape[1])
        plan, background = self._plan, self._background
        if tabled:
            return out, add_from_tables(plan, trees, columns, rows, out, background)
        if background:
            return out, add_interventional(plan, trees, columns, rows, pairs, out, background)
        return out, add_path_dependent(plan, trees, columns, rows, pairs, out)


@kernel
def _unfold(values: Floats, triangle: Floats, first: int, rows: int, matrix: Floats) -> None:
    """Fill some rows of `matrix` from the SHAP values and the pairs' whole values."""
    count = matrix.shape[1]
    for output in range(len(matrix)):
        for i in range(count):
            for j in range(count + 1):
                if j == i:
                    continue
                cell = pair_cell(i, j)
                for row in range(rows):
                    half = triangle[output, cell, row] / 2
                    values[output, i, row] -= half
                    if j < count:
                        matrix[output, i, j, first + row] = half
            for row in range(rows):
                matrix[output, i, i, first + row] = values[output, i, row]
