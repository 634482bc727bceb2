"""Nearest neighbours in a kernel's feature space, where no tree can prune."""

import numpy as np

from qsift.balance.neighbours import offer
from qsift.kernels.base import Kernel
from qsift.runtime.jit import compiled
from qsift.runtime.threads import map_tiles


class KernelSearch:
    """`Tree`'s questions for prepared rows, at the squared distance k(x, x) + k(y, y) - 2 k(x, y)."""

    def __init__(self, kernel: Kernel, X: np.ndarray) -> None:
        self._kernel, self.rows, self.order = kernel, X, np.arange(len(X))
        self._own = self._diagonal(X)

    def _diagonal(self, rows: np.ndarray) -> np.ndarray:
        return np.concatenate(
            [self._kernel.compare(rows[top : top + 64]).diagonal() for top in range(0, len(rows), 64)]
        )

    def distances(self, queries: np.ndarray) -> np.ndarray:
        """Squared, from each query to each row."""
        out = self._kernel.compare(queries, self.rows)
        _to_distances(out, self._diagonal(queries), self._own)
        return out

    def nearest(self, queries: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Squared distances and row numbers of each query's nearest rows."""
        shape = len(queries), min(count, len(self.rows))
        distances, found = np.full(shape, np.inf), np.zeros(shape, dtype=np.int64)
        map_tiles(
            lambda a, b: _keep_nearest(self.distances(queries[a:b]), distances[a:b], found[a:b]),
            len(queries),
            max(48, (1 << 21) // len(self.rows)),
        )
        return distances, found


@compiled
def _to_distances(values: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    for row in range(len(left)):
        for column in range(len(right)):
            values[row, column] = max(0.0, left[row] + right[column] - 2 * values[row, column])


@compiled
def _keep_nearest(everything: np.ndarray, distances: np.ndarray, found: np.ndarray) -> None:
    for query in range(len(everything)):
        for row in range(everything.shape[1]):
            if everything[query, row] < distances[query, -1]:
                offer(distances, found, query, everything[query, row], row)
