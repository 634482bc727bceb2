"""Pairwise functions of rows, evaluated in tiles on the thread pool."""

from typing import Any, NamedTuple

import numpy as np

from qsift.kernels.panels import SQUARED_DOT, SQUARED_MODULUS, fill_columns, weighted_sums
from qsift.kernels.wide import WIDE, fill_overlaps
from qsift.runtime.jit import compiled, frozen
from qsift.runtime.lanes import LANES
from qsift.runtime.memory import require_memory
from qsift.runtime.threads import map_tiles, parallel_map


def tile_rows(n_rows: int, work_per_row: int) -> int:
    """Rows per tile: enough work to be worth a thread's waking, and little enough for Ctrl-C to be heard."""
    fewest, most = max(64, (1 << 21) // work_per_row), max(LANES, (1 << 30) // work_per_row)
    return min(max(n_rows // 32, fewest), most) // LANES * LANES


class Pairwise(NamedTuple):
    """One of the forms in `panels`, with its parameter."""

    form: int
    parameter: float = 0.0  # a Gaussian's gamma, or the power

    def matrix(self, A: np.ndarray, B: np.ndarray | None = None) -> np.ndarray:
        """The function at every pair of rows; without `B`, of A with itself, for half the work."""
        left, right = as_real(A), as_real(A if B is None else B)
        out = empty_matrix(len(left), len(right))
        if self._is_wide(left):
            fill_overlaps(A, B, out)
            return out
        tile, form = tile_rows(len(right), max(1, len(left)) * (left.shape[1] + 16)), self._for(A)

        def fill(start: int) -> None:
            fill_columns(*form, left, right, start, min(start + tile, len(right)), B is None, out)

        parallel_map(fill, range(0, len(right), tile)[::-1])  # a triangle's longest columns go first
        if B is None and form.form == SQUARED_MODULUS:
            _mend_diagonal_blocks(out)
        return out

    def sums(self, A: np.ndarray, weights: Any, B: np.ndarray) -> np.ndarray:
        """`matrix(B, A) @ weights`, for a sparse `weights` in compressed rows, in constant memory."""
        out, left, right = np.empty((len(B), weights.shape[1])), as_real(A), as_real(B)
        if self._is_wide(left):
            for start in range(0, len(B), 256):
                out[start : start + 256] = self.matrix(B[start : start + 256], A) @ weights
            return out
        indices = (frozen(part.astype(np.int64, copy=False)) for part in (weights.indptr, weights.indices))
        sparse, form = (*indices, frozen(weights.data)), self._for(A)
        map_tiles(
            lambda start, stop: weighted_sums(*form, left, *sparse, right[start:stop], out[start:stop]),
            len(B),
            tile_rows(len(B), max(1, len(A)) * (left.shape[1] + 16)),
        )
        return out

    def _for(self, rows: np.ndarray) -> "Pairwise":
        return Pairwise(SQUARED_MODULUS) if rows.dtype.kind == "c" else self

    def _is_wide(self, rows: np.ndarray) -> bool:
        return self.form == SQUARED_DOT and rows.shape[1] >= WIDE


def as_real(rows: np.ndarray) -> np.ndarray:
    """A read-only view, with real and imaginary parts in turn if the rows are complex."""
    return frozen(rows.view(np.float64))


def empty_matrix(n_rows: int, n_columns: int) -> np.ndarray:
    """Room for a kernel matrix, if there is any."""
    require_memory(
        n_rows * n_columns * 8,
        f"a {n_rows:,} x {n_columns:,} kernel matrix",
        "use fewer rows; KernelSVC needs the whole matrix only for a measured kernel or more than 13 qubits",
    )
    return np.empty((n_rows, n_columns))


@compiled
def _mend_diagonal_blocks(gram: np.ndarray) -> None:
    """Entries near the diagonal are computed on both sides, and complex sums round differently there."""
    for row in range(len(gram)):
        for column in range(max(0, row - 64), row):
            gram[row, column] = gram[column, row]
