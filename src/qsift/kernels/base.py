"""The interface through which the solver and the classifier see any kernel."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator

from qsift.kernels.pairwise import Pairwise
from qsift.runtime.checks import finite_matrix
from qsift.runtime.errors import InputError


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
        """The length of a prepared row."""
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

    def __call__(self, X: Any, Y: Any = None) -> np.ndarray:
        """The kernel matrix between the rows of `X` and those of `Y`, or of `X` itself."""
        symmetric = Y is None or Y is X
        X = finite_matrix(X)
        if symmetric:
            return self.compare(self.prepare(X))
        Y = finite_matrix(Y, "Y")
        if X.shape[1] != Y.shape[1]:
            raise InputError(f"X has {X.shape[1]} features and Y has {Y.shape[1]}; they must match")
        return self.compare(self.prepare(X), self.prepare(Y))


@runtime_checkable
class StateKernel(Protocol):
    """A kernel whose weighted sums are expectation values of observables."""

    def observables(self, prepared: np.ndarray, rows: np.ndarray, weights: csr_array) -> np.ndarray:
        """One matrix for each column of `weights`."""
