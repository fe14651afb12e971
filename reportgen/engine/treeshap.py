"""SHAP values and interaction values of a forest, in either mode.

A kernel adds to `out`, which is (outputs, cells, padded rows). A cell is a feature or, given
`pairs`, the cell `pairs[i, j]` of two features. A row's values depend neither on the rows around
it nor on the number of threads.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reportgen.engine.blocks import Floats, aligned_zeros, by_column, even_slices, in_order
from reportgen.engine.forest import Forest
from reportgen.engine.interventional import add_interventional, cells_per_row
from reportgen.engine.lanes import WORD
from reportgen.engine.path_dependent import add_path_dependent
from reportgen.engine.plan import plan_forest

# The (rows, forest columns) matrix of some rows. Asking block by block bounds the memory.
ReadRows = Callable[[slice], Floats]

_BLOCK_ROWS = 4096
_BLOCK_CELLS = 2**24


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
        values = np.empty((self._forest.n_outputs, self._n_features, rows))

        def work(block: slice) -> Floats:
            values[..., block], base = self._run(read(block), self._trees[trees], None)
            return base

        *_, base = in_order(work, self._blocks(rows, None), self._threads)
        return values.T, base

    def interactions(
        self, read: ReadRows, rows: int, features: NDArray[np.intp]
    ) -> tuple[Floats, Floats]:
        """Values (rows, features, features, outputs) and base values, without the offset.

        Each side holds half of a pair's value.
        The diagonal is what a feature's SHAP value leaves after all its pairs, listed or not.
        """
        count = len(features)
        # Unlisted features share one more index. Both orders of a pair share a cell.
        index = np.full(self._n_features, count, np.int32)
        index[features] = np.arange(count)
        high, low = np.maximum.outer(index, index), np.minimum.outer(index, index)
        pairs = high * (high + 1) // 2 + low
        rest = count * (count + 1) // 2 + np.arange(count)
        matrix = np.empty((self._forest.n_outputs, count, count, rows))

        def work(block: slice) -> Floats:
            encoded = read(block)
            values, base = self._run(encoded, self._trees, None)
            halves, _ = self._run(encoded, self._trees, pairs)
            halves /= 2
            for i, feature in enumerate(features):
                row = matrix[:, i, :, block] = halves[:, pairs[feature, features]]
                # A running sum keeps its order whatever the block's shape.
                paired = row.cumsum(axis=1)[:, -1] + halves[:, rest[i]]
                matrix[:, i, i, block] = values[:, feature] - paired
            return base

        *_, base = in_order(work, self._blocks(rows, pairs), self._threads)
        return matrix.T, base

    def _cells(self, pairs: NDArray[np.int32] | None) -> int:
        return self._n_features if pairs is None else int(pairs.max()) + len(pairs) + 1

    def _blocks(self, rows: int, pairs: NDArray[np.int32] | None) -> list[slice]:
        cells = self._forest.n_columns + self._forest.n_outputs * self._cells(pairs)
        if self._background_rows:
            cells += 2 * cells_per_row(int(self._trees["width"].max(initial=0)), pairs is not None)
        # Every block goes through the whole background, so a block should be no smaller.
        limit = min(max(_BLOCK_ROWS, self._background_rows), max(WORD, _BLOCK_CELLS // cells))
        return even_slices(rows, limit, self._threads if rows > WORD else 1)

    def _run(
        self, encoded: Floats, trees: NDArray[Any], pairs: NDArray[np.int32] | None
    ) -> tuple[Floats, Floats]:
        columns, rows = by_column(encoded), len(encoded)
        out = aligned_zeros(self._forest.n_outputs, self._cells(pairs), columns.shape[1])
        base = self._add(self._plan, trees, columns, rows, pairs, out)
        return out[..., :rows], base
