"""The interface through which the solver and the classifier see any kernel."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, clone

from qsift.kernels.operator import KernelOperator
from qsift.kernels.pairwise import Pairwise, empty_matrix
from qsift.runtime.checks import finite_matrix
from qsift.runtime.errors import InputError
from qsift.runtime.memory import available_bytes

Backward = Callable[[np.ndarray], np.ndarray]
_SMALL_BYTES = 1 << 28


class Scorer(Protocol):
    """Weighted sums of kernel values, in whichever form is cheapest to evaluate."""

    def __call__(self, prepared: np.ndarray) -> np.ndarray:
        """The sums at each prepared row, of shape (n_rows, n_outputs)."""


@dataclass(frozen=True)
class SupportVectors:
    """The scorer that every kernel has: the weighted rows themselves."""

    pairwise: Pairwise
    rows: np.ndarray
    weights: csr_array

    def __call__(self, prepared: np.ndarray) -> np.ndarray:
        return self.pairwise.sums(self.rows, self.weights, prepared)


class Kernel(BaseEstimator, ABC):
    """A kernel does its work per row in `prepare`, and its work per pair in `compare`."""

    def fit(self, X: Any, y: Any = None, sample_weight: np.ndarray | None = None) -> Self:
        """Learn whatever the kernel takes from the training rows."""
        return self

    def width(self, n_features: int) -> int:
        """The real numbers in a prepared row."""
        return n_features

    @abstractmethod
    def prepare(self, X: np.ndarray) -> np.ndarray:
        """One row of numbers for each row of a checked matrix."""

    @abstractmethod
    def pairwise(self) -> Pairwise:
        """The kernel as a function of two prepared rows."""

    def compare(self, A: np.ndarray, B: np.ndarray | None = None) -> np.ndarray:
        """The kernel between prepared rows; without `B`, the Gram matrix of `A`."""
        return self.pairwise().matrix(A, B)

    def combine(self, prepared: np.ndarray, rows: np.ndarray, weights: csr_array, n_scored: float) -> Scorer:
        """A scorer for `x -> sum_i weights[i] * k(prepared[rows[i]], x)`, to be used on `n_scored` rows."""
        return SupportVectors(self.pairwise(), prepared[rows], weights)

    def for_solver(self, n_features: int) -> "Kernel":
        """The form in which to train: this kernel, unless it is better held as a matrix."""
        return self

    def operator(self, prepared: np.ndarray) -> KernelOperator:
        """The kernel matrix of the training rows."""
        return KernelOperator(self, prepared, np.arange(len(prepared)))

    def differentiate(self, X: Any) -> tuple[np.ndarray, Backward]:
        """The Gram matrix K, and a function from a symmetric W to the gradient of sum(W * K) by `X`."""
        return self._differentiate(finite_matrix(X))

    def _differentiate(self, X: np.ndarray) -> tuple[np.ndarray, Backward]:
        raise InputError(f"{self!r} has no gradient, so no encoding can be trained for it")

    def __call__(self, X: Any, Y: Any = None) -> np.ndarray:
        """The kernel matrix between the rows of `X` and those of `Y`, or of `X` itself."""
        symmetric = Y is None or Y is X
        X, Y = finite_matrix(X), None if symmetric else finite_matrix(Y, "Y")
        if Y is not None and X.shape[1] != Y.shape[1]:
            raise InputError(f"X has {X.shape[1]} features and Y has {Y.shape[1]}; they must match")
        return self.matrix(X, Y)

    def matrix(self, X: np.ndarray, Y: np.ndarray | None = None) -> np.ndarray:
        """The same for checked matrices. Where the prepared rows do not fit in memory, some are prepared again."""
        row_bytes, right = 8 * self.width(X.shape[1]), X if Y is None else Y
        needed = row_bytes * (len(X) + (0 if Y is None else len(Y)))
        if needed <= _SMALL_BYTES or needed <= (budget := available_bytes() // 3):
            return self.compare(self.prepare(X), None if Y is None else self.prepare(Y))
        out, height = empty_matrix(len(X), len(right)), max(1, budget * 3 // 4 // row_bytes)
        step = max(1, budget // 4 // row_bytes)
        for top in range(0, len(X), height):
            rows = slice(top, top + height)
            held = self.prepare(X[rows])
            if Y is None:
                out[rows, rows] = self.compare(held)
            for left in range(rows.stop if Y is None else 0, len(right), step):
                columns = slice(left, left + step)
                out[rows, columns] = self.compare(held, self.prepare(right[columns]))
                if Y is None:
                    out[columns, rows] = out[rows, columns].T
            del held
        return out


def fitted_copy(kernel: Any, X: np.ndarray, *targets: Any) -> Kernel:
    """For code that takes a caller's kernel, and must not change it."""
    if not isinstance(kernel, Kernel):
        raise InputError(f"kernel must be such as RBFKernel() or FidelityKernel(QRA()), got {kernel!r}")
    return clone(kernel).fit(X, *targets)


@runtime_checkable
class StateKernel(Protocol):
    """A kernel whose weighted sums are expectation values of observables."""

    def observables(self, prepared: np.ndarray, rows: np.ndarray, weights: csr_array) -> np.ndarray:
        """One matrix for each column of `weights`."""
