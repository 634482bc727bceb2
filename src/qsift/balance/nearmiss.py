"""NearMiss-3 undersampling (Mani and Zhang, 2003)."""

from functools import cached_property
from typing import Any

import numpy as np

from qsift.balance.base import PerClass, Undersampler
from qsift.balance.hilbert import KernelSearch
from qsift.balance.neighbours import Tree
from qsift.balance.ranks import entry_ranks
from qsift.kernels.base import Kernel, fitted_copy
from qsift.runtime.checks import finite_matrix, whole_number
from qsift.runtime.distinct import distinct_rows
from qsift.runtime.errors import InputError


class NearMiss3(Undersampler):
    """Keeps the rows that border on the minority class but lie farthest from it.

    The `n_candidates` nearest rows of each minority row are candidates. Of those, it keeps the ones with the
    largest mean distance to their `n_neighbors` nearest minority rows. The minority class is shrunk by the
    same rule. Where there are too few candidates, `n_candidates` is widened just enough. Ties go to the row
    whose values sort first, so the order of the input does not matter.

    Parameters
    ----------
    per_class : int or mapping, optional
        Rows to keep of every class, or of each class named; a class not named, or with too few rows,
        is kept whole. By default, the size of the smallest class.
    n_neighbors : int, default=3
    n_candidates : int, default=3
        imbalanced-learn calls it `n_neighbors_ver3`.
    kernel : Kernel, optional
        Measure distances in its feature space: for a fidelity kernel, between density matrices.

    Attributes
    ----------
    sample_indices_ : ndarray
        Positions of the rows kept, class by class, farthest first.

    Examples
    --------
    >>> X, y = [[0.0], [1.0], [2.0], [3.0], [9.0]], [1, 0, 0, 0, 0]
    >>> NearMiss3().fit_resample(X, y)[0].ravel()
    array([3., 0.])
    """

    def __init__(
        self, per_class: PerClass = None, n_neighbors: int = 3, n_candidates: int = 3, kernel: Kernel | None = None
    ) -> None:
        self.per_class = per_class
        self.n_neighbors = n_neighbors
        self.n_candidates = n_candidates
        self.kernel = kernel

    def _select(self, X: Any, members: list[np.ndarray], counts: list[int]) -> list[np.ndarray]:
        k, m = whole_number("n_neighbors", self.n_neighbors), whole_number("n_candidates", self.n_candidates)
        X = finite_matrix(X)
        if max(X.max(), -X.min()) > 1e150:
            raise InputError("distances between the rows of X overflow float64; scale the features first")
        kernel = None if self.kernel is None else fitted_copy(self.kernel, X)
        classes = [_Class(X, rows, kernel) for rows in members]
        minority = min(classes, key=lambda each: len(each.members))
        return [
            each.shrink(count, minority, m, k) if 0 < count < len(each.members) else each.members[:count]
            for each, count in zip(classes, counts, strict=True)
        ]


class _Class:
    """One class as its distinct rows, sorted by value, each with a number of copies."""

    def __init__(self, X: np.ndarray, members: np.ndarray, kernel: Kernel | None) -> None:
        self.members, self._kernel = members, kernel
        X = X[members]
        first, group = distinct_rows(X)
        order = _value_order(X[first])
        self.rows = kernel.prepare(X[first[order]]) if kernel else X[first[order]]
        group = np.argsort(order)[group]
        self.copies = np.bincount(group)
        # The class's rows by value: each one's position in the input, its distinct row, and which copy it is.
        by_value = np.argsort(group, kind="stable")
        self._positions, self._group = members[by_value], group[by_value]
        self._copy = np.arange(len(members)) - (np.cumsum(self.copies) - self.copies)[self._group]

    @cached_property
    def tree(self) -> Tree | KernelSearch:
        return KernelSearch(self._kernel, self.rows) if self._kernel else Tree(self.rows)

    def shrink(self, count: int, minority: "_Class", m: int, k: int) -> np.ndarray:
        """The positions of the `count` rows to keep."""
        distances, found = self.tree.nearest(minority.tree.rows, m)
        ranks = np.full(len(self.rows), m)
        np.minimum.at(ranks, found.ravel(), self._rows_before(found).ravel())
        if np.count_nonzero(ranks[self._group] + self._copy < m) < count:
            ranks = entry_ranks(self.tree.distances, self.copies, minority.rows, count)
            m = np.partition(ranks[self._group] + self._copy, count - 1)[count - 1] + 1
        candidates = np.flatnonzero(ranks[self._group] + self._copy < m)

        asked = self.tree.order[ranks[self.tree.order] < m]
        if self is minority and k <= found.shape[1]:  # the first search has answered this one too
            asked, distances, found = self.tree.order, distances[:, :k], found[:, :k]
        else:
            distances, found = minority.tree.nearest(self.rows[asked], k)
        counted = np.clip(k - minority._rows_before(found), 0, minority.copies[found])
        remoteness = np.zeros(len(self.rows))
        remoteness[asked] = (np.sqrt(distances) * counted).sum(axis=1)
        farthest = np.argsort(-remoteness[self._group[candidates]], kind="stable")[:count]
        return self._positions[candidates[farthest]]

    def _rows_before(self, found: np.ndarray) -> np.ndarray:
        """For lists of distinct rows, how many rows come before each once copies are counted."""
        return np.cumsum(self.copies[found], axis=1) - self.copies[found]


def _value_order(X: np.ndarray) -> np.ndarray:
    """Rows by their first column, then their second, ...: `np.lexsort`, in one sort of byte strings."""
    bits = (X + 0.0).view(np.int64)
    keys = (bits ^ (bits >> 63 | np.iinfo(np.int64).min)).astype(">i8")
    return np.argsort(keys.view(f"V{X.shape[1] * 8}").ravel())
