"""Pairwise functions of rows, evaluated in tiles on the thread pool."""

from typing import Any, NamedTuple

import numpy as np

from qsift.kernels.panels import fill_columns, weighted_sums
from qsift.runtime.jit import frozen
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
        symmetric = B is None
        left, right = frozen(A), frozen(A if B is None else B)
        require_memory(
            len(left) * len(right) * 8,
            f"a {len(left):,} x {len(right):,} kernel matrix",
            "compare fewer rows at a time, or use KernelSVC, which never holds the whole matrix",
        )
        out = np.empty((len(left), len(right)))
        tile = tile_rows(len(right), max(1, len(left)) * (left.shape[1] + 16))

        def fill(start: int) -> None:
            fill_columns(*self, left, right, start, min(start + tile, len(right)), symmetric, out)

        parallel_map(fill, range(0, len(right), tile)[::-1])  # a triangle's longest columns go first
        return out

    def sums(self, A: np.ndarray, weights: Any, B: np.ndarray) -> np.ndarray:
        """`matrix(B, A) @ weights`, for a sparse `weights` in compressed rows, in constant memory."""
        out = np.empty((len(B), weights.shape[1]))
        A, B = frozen(A), frozen(B)
        indices = (frozen(part.astype(np.int64, copy=False)) for part in (weights.indptr, weights.indices))
        sparse = (*indices, frozen(weights.data))
        map_tiles(
            lambda start, stop: weighted_sums(*self, A, *sparse, B[start:stop], out[start:stop]),
            len(B),
            tile_rows(len(B), max(1, len(A)) * (A.shape[1] + 16)),
        )
        return out
