"""SHAP values and interaction values of a forest, in either mode.

A kernel adds to `out`, which is (outputs, cells, padded rows). A cell is a feature or, given
`pairs`, the `pair_cell` of two features' entries in it. A row's values depend neither on the rows
around it nor on the number of threads.
"""

from collections.abc import Callable
from functools import partial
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

# The (rows, forest columns) matrix of some rows. Asking block by block bounds the memory.
ReadRows = Callable[[slice], Floats]

# A block should fit in the cache, yet share the work that is done once for each tree.
_LEAST_ROWS, _BLOCK_ROWS, _PATTERN_ROWS = 512, 4096, 32768
_CACHED_CELLS, _MOST_CELLS = 2**20, 2**24
_ROWS_PER_BACKGROUND_ROW = 12  # a larger background has more patterns for a block to share
_TREE_PARTS = 8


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
        self._add: Callable[..., Floats] = add_path_dependent
        self._background_rows = 0
        if background is not None:
            self._background_rows = len(background)
            laid_out = (by_column(background), len(background))
            self._add = partial(add_interventional, background=laid_out)

    def values(
        self, read: ReadRows, rows: int, trees: slice | NDArray[np.bool_] = slice(None)
    ) -> tuple[Floats, Floats]:
        """The trees' values (rows, features, outputs) and base values, without the offset."""
        chosen, threads = self._trees[trees], self._threads
        parts = [chosen]
        if self._background_rows > _BLOCK_ROWS:
            # Threads that shared the rows would each go through this whole background.
            parts, threads = np.array_split(chosen, _TREE_PARTS), -(-threads // _TREE_PARTS)
        tasks = list(product(self._blocks(rows, None, threads), parts))
        results = in_order(lambda task: self._run(read(task[0]), task[1]), tasks, self._threads)

        values = aligned_zeros(self._forest.n_outputs, self._n_features, rows)
        base = np.zeros(self._forest.n_outputs)
        for (block, _), (found, mean) in zip(tasks, results, strict=True):
            values[..., block] += found[..., : block.stop - block.start]
            if block.start == 0:
                base += mean
        return values.T, base

    def interactions(
        self, read: ReadRows, rows: int, features: NDArray[np.intp]
    ) -> tuple[Floats, Floats]:
        """Values (rows, features, features, outputs) and base values, without the offset.

        Each side holds half of a pair's value. The diagonal is what a feature's SHAP value leaves
        after all its pairs, listed or not.
        """
        count = len(features)
        pairs = np.full(self._n_features, count, np.int32)  # unlisted features share an entry
        pairs[features] = np.arange(count)
        matrix = np.empty((self._forest.n_outputs, count, count, rows))

        def work(block: slice) -> Floats:
            encoded = read(block)
            values, base = self._run(encoded, self._trees)
            triangle, _ = self._run(encoded, self._trees, pairs)
            _unfold(values.take(features, axis=1), triangle, block.start, len(encoded), matrix)
            return base

        *_, base = in_order(work, self._blocks(rows, pairs, self._threads), self._threads)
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
        self, encoded: Floats, trees: NDArray[Any], pairs: NDArray[np.int32] | None = None
    ) -> tuple[Floats, Floats]:
        columns, rows = by_column(encoded), len(encoded)
        out = aligned_zeros(self._forest.n_outputs, self._cells(pairs), columns.shape[1])
        base = self._add(self._plan, trees, columns, rows, pairs, out)
        return out, base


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
