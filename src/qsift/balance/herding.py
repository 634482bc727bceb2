"""Kernel herding (Chen, Welling and Smola, UAI 2010), improved by swaps."""

from typing import Any

import numpy as np

from qsift.balance.base import PerClass, Undersampler
from qsift.kernels.base import Kernel, fitted_copy
from qsift.kernels.classical import RBFKernel
from qsift.runtime.checks import finite_matrix
from qsift.runtime.distinct import row_hashes
from qsift.runtime.jit import compiled
from qsift.runtime.threads import parallel_map

_MOST_CHOSEN, _CANDIDATES = 500, 2500  # in one part of a class
_SWEEPS = 2


class KernelHerding(Undersampler):
    """Keeps the rows whose mean in the kernel's feature space lies closest to their class's mean.

    It adds the row that brings the two means closest, again and again, and then twice swaps each row for the best
    other. It chooses among at most 2,500 random rows for each 500 kept, so its time grows only with the rows kept.

    Parameters
    ----------
    per_class : int or mapping, optional
        As in `RandomSampler`.
    kernel : Kernel, optional
        By default `RBFKernel()`.
    random_state : int, RandomState or Generator, default=0

    Attributes
    ----------
    sample_indices_ : ndarray
        Positions of the rows kept, class by class.

    Examples
    --------
    >>> X, y = [[0.0], [1.0], [2.0], [9.0]], [0, 0, 0, 1]
    >>> KernelHerding().fit_resample(X, y)[0].ravel()
    array([1., 9.])
    """

    def __init__(self, per_class: PerClass = None, kernel: Kernel | None = None, random_state: Any = 0) -> None:
        self.per_class = per_class
        self.kernel = kernel
        self.random_state = random_state

    def _select(self, X: Any, members: list[np.ndarray], counts: list[int]) -> list[np.ndarray]:
        X, rng = finite_matrix(X), np.random.default_rng(self.random_state)
        kernel, hashes = fitted_copy(self.kernel or RBFKernel(), X), row_hashes(X)

        def herd(task: tuple[np.ndarray, int]) -> np.ndarray:
            rows, count = task
            return rows[_herd(kernel.matrix(X[rows]), count)]

        def choose(rows: np.ndarray, count: int) -> np.ndarray:
            if count in (0, len(rows)):
                return rows[:count]
            shuffled = rng.permutation(rows[np.argsort(hashes[rows], kind="stable")])  # the file's order cannot matter
            n_parts = -(-count // _MOST_CHOSEN)
            parts = [
                (shuffled[part::n_parts][:_CANDIDATES], len(range(part, count, n_parts))) for part in range(n_parts)
            ]
            return np.concatenate(parallel_map(herd, parts))

        return [choose(rows, count) for rows, count in zip(members, counts, strict=True)]


@compiled
def _herd(gram: np.ndarray, count: int) -> np.ndarray:
    n = len(gram)
    chosen, taken, target, near_chosen = np.zeros(count, np.int64), np.zeros(n, np.bool_), np.zeros(n), np.zeros(n)
    own = np.empty(n)
    for row in range(n):
        own[row] = gram[row, row]
        for other in range(n):
            target[other] += gram[row, other] / n
    for step in range(count * (1 + _SWEEPS)):
        place, size = step % count, min(step + 1, count)
        if step >= count:
            taken[chosen[place]] = False
            for row in range(n):
                near_chosen[row] -= gram[chosen[place], row]
        least = np.inf
        for row in range(n):
            cost = own[row] + 2 * (near_chosen[row] - size * target[row])
            if cost < least and not taken[row]:
                least, chosen[place] = cost, row
        taken[chosen[place]] = True
        for row in range(n):
            near_chosen[row] += gram[chosen[place], row]
    return chosen
