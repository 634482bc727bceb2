"""From the caller's rows to binary problems over merged, prepared rows, and back."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import TypeVar

import numpy as np
from scipy.sparse import csr_array, hstack

from qsift.kernels.base import Kernel, Scorer
from qsift.kernels.operator import KernelOperator, block_rows
from qsift.runtime.distinct import distinct_rows
from qsift.runtime.memory import require_memory
from qsift.runtime.threads import map_tiles, parallel_map, thread_count
from qsift.svm.dense import BYTES_PER_ENTRY
from qsift.svm.inputs import Targets

Result = TypeVar("Result")
_SOLVER_BYTES_PER_ROW = 200


@dataclass(frozen=True)
class Pair:
    """Two classes against each other."""

    operator: KernelOperator
    y: np.ndarray  # +1 for the first class, -1 for the second
    weights: np.ndarray
    copies: np.ndarray  # the summed sample weights, without the class weights


class TrainingSet:
    """Equal rows of one class merged into one with their summed weight, which leaves the optimum as it is.

    Merged rows are ordered by their values, so the order of the caller's rows cannot change the model.
    """

    def __init__(self, kernel: Kernel, X: np.ndarray, targets: Targets) -> None:
        classes, weights = targets.codes, targets.weights
        first, self._merged_into = distinct_rows(X, classes)
        self._row_classes, self._row_weights = classes, weights
        self.classes = classes[first]
        self.n_classes = int(classes.max()) + 1
        self.weights = np.bincount(self._merged_into, weights)
        self._copies = np.bincount(self._merged_into, targets.sample_weight)
        self.kernel = kernel.for_solver(X.shape[1])
        self.prepared = _prepare(self.kernel, X, first)
        self._operator = self.kernel.operator(self.prepared)
        self._members = [np.flatnonzero((self.classes == c) & (self.weights > 0)) for c in range(self.n_classes)]
        self.class_pairs = list(combinations(range(self.n_classes), 2))

    def members(self, pair: tuple[int, int]) -> np.ndarray:
        """The merged rows of two classes."""
        return np.concatenate([self._members[pair[0]], self._members[pair[1]]])

    def map_pairs(self, function: Callable[[Pair], Result], memory_bytes: float) -> list[Result]:
        """Apply `function` to each pair of classes, side by side if their blocks fit in memory together."""

        def run(pair: tuple[int, int]) -> Result:
            rows = self.members(pair)
            y = np.where(self.classes[rows] == pair[0], 1.0, -1.0)
            return function(Pair(self._operator.restrict(rows), y, self.weights[rows], self._copies[rows]))

        def is_small(pair: tuple[int, int]) -> bool:
            size = len(self._members[pair[0]]) + len(self._members[pair[1]])
            return size * size * BYTES_PER_ENTRY * thread_count() <= memory_bytes

        small = [pair for pair in self.class_pairs if is_small(pair)]
        results = dict(zip(small, parallel_map(run, small), strict=True))
        return [results[pair] if pair in results else run(pair) for pair in self.class_pairs]

    def coefficients(self, alphas: list[np.ndarray]) -> np.ndarray:
        """The merged rows' coefficients in LIBSVM's layout, with a row for each class that a row can meet."""
        table = np.zeros((self.n_classes - 1, len(self.classes)))
        for (first, second), alpha in zip(self.class_pairs, alphas, strict=True):
            rows = self.members((first, second))
            table[np.where(self.classes[rows] == first, second - 1, first), rows] = alpha
        return table

    def scorer(self, *models: np.ndarray) -> Scorer:
        """The decisions of all pairs, less their intercepts, for each table of `coefficients` in turn."""
        used = np.flatnonzero(np.any([each.any(axis=0) for each in models], axis=0))
        weights = [by_pair(each[:, used], self.classes[used]) for each in models]
        return self.kernel.combine(self.prepared, used, hstack(weights, "csr") if models[1:] else weights[0], np.inf)

    def share_out(self, coefficients: np.ndarray, C: float) -> tuple[np.ndarray, np.ndarray]:
        """The caller's support rows, class by class, and their coefficients.

        Each row takes the same share of its own bound as its merged row, so a row at its bound is exactly so.
        """
        is_used = np.count_nonzero(coefficients, axis=0) > 0
        support = np.flatnonzero(is_used[self._merged_into] & (self._row_weights > 0))
        support = support[np.argsort(self._row_classes[support], kind="stable")]
        merged = self._merged_into[support]
        return support, coefficients[:, merged] / (self.weights[merged] * C) * (self._row_weights[support] * C)


def by_pair(coefficients: np.ndarray, classes: np.ndarray) -> csr_array:
    """Coefficients in LIBSVM's layout, for rows of the given classes, with a column for each pair of classes."""
    n_classes = len(coefficients) + 1
    pairs = np.zeros((n_classes, n_classes), dtype=np.int64)
    pairs[~np.tri(n_classes, dtype=bool)] = np.arange(n_classes * (n_classes - 1) // 2)
    opponents = (pairs + pairs.T)[~np.eye(n_classes, dtype=bool)].reshape(n_classes, -1)
    rows, slots = np.nonzero(coefficients.T)
    starts = np.searchsorted(rows, np.arange(len(classes) + 1))
    return csr_array(
        (coefficients[slots, rows], opponents[classes[rows], slots], starts), (len(classes), pairs.max() + 1)
    )


def _prepare(kernel: Kernel, X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    width = kernel.width(X.shape[1])
    require_memory(
        len(rows) * (width * 8 + _SOLVER_BYTES_PER_ROW),
        f"training on {len(rows):,} distinct rows, at {width:,} numbers a row,",
        "use fewer rows or fewer qubits",
    )
    if len(rows) <= block_rows(width):
        return kernel.prepare(X[rows])
    prepared = np.empty((len(rows), width)).view(kernel.prepare(X[:1]).dtype)

    def fill(start: int, stop: int) -> None:
        prepared[start:stop] = kernel.prepare(X[rows[start:stop]])

    map_tiles(fill, len(rows), block_rows(width))
    return prepared
