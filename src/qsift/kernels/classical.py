"""The classical baselines: the Gaussian and the polynomial kernel."""

from typing import Any, Self

import numpy as np
from sklearn.exceptions import NotFittedError

from qsift.kernels.base import Backward, Kernel
from qsift.kernels.pairwise import Pairwise
from qsift.kernels.panels import GAUSSIAN, POWER_OF_DOT
from qsift.runtime.checks import finite_matrix, positive_number, whole_number
from qsift.runtime.errors import InputError

MAX_DEGREE = 32


class _ScaledKernel(Kernel):
    """A kernel with scikit-learn's `gamma`."""

    gamma: float | str

    def fit(self, X: Any, y: Any = None, sample_weight: np.ndarray | None = None) -> Self:
        if self.gamma != "scale":
            self.gamma_ = self.resolved_gamma()
            return self
        X = finite_matrix(X)
        with np.errstate(all="ignore"):
            mean = np.average(X.mean(axis=1), weights=sample_weight)
            blocks = (X[start : start + 4096] - mean for start in range(0, len(X), 4096))
            squares = np.concatenate([np.einsum("ij,ij->i", block, block) for block in blocks])
            spread = np.average(squares, weights=sample_weight)
            # The last digits of a sum depend on the order of the rows, which must not change the model.
            self.gamma_ = float(f"{1 / spread:.13g}") if spread else 1.0
        if not 0 < self.gamma_ < np.inf:
            raise InputError("the variance of X is beyond the range of float64; scale the features first")
        return self

    def resolved_gamma(self) -> float:
        """The number that `gamma` stands for."""
        if self.gamma != "scale":
            return positive_number('gamma, unless "scale",', self.gamma)
        if not hasattr(self, "gamma_"):
            raise NotFittedError('gamma="scale" depends on the training rows; call fit(X) or give a number')
        return self.gamma_


class RBFKernel(_ScaledKernel):
    """The kernel k(x, y) = exp(-gamma * |x - y|^2).

    Parameters
    ----------
    gamma : float or "scale", default="scale"
        "scale" is 1 / (n_features * X.var()) on the training rows, as in scikit-learn, and needs `fit`.
        With sample weights the variance is weighted, so that a weight of 2 equals a repeated row.

    Attributes
    ----------
    gamma_ : float
        The value in use after `fit`.

    Examples
    --------
    >>> RBFKernel(gamma=1.0)([[0.0], [1.0]]).round(3)
    array([[1.   , 0.368],
           [0.368, 1.   ]])
    """

    def __init__(self, gamma: float | str = "scale") -> None:
        self.gamma = gamma

    def prepare(self, X: np.ndarray) -> np.ndarray:
        return X

    def pairwise(self) -> Pairwise:
        return Pairwise(GAUSSIAN, self.resolved_gamma())

    def _differentiate(self, X: np.ndarray) -> tuple[np.ndarray, Backward]:
        def backward(weights: np.ndarray) -> np.ndarray:
            pulls = weights * gram
            return 4 * self.resolved_gamma() * (pulls @ X - pulls.sum(axis=1)[:, None] * X)

        gram = self.compare(X)
        return gram, backward


class PolynomialKernel(_ScaledKernel):
    """The kernel k(x, y) = (gamma * <x, y> + coef0) ** degree.

    Parameters
    ----------
    degree : int, default=3
    gamma : float or "scale", default="scale"
        As in `RBFKernel`.
    coef0 : float, default=1.0
        Not negative, since the kernel would not be positive semidefinite.

    Examples
    --------
    >>> PolynomialKernel(degree=2, gamma=1.0)([[1.0], [2.0]])
    array([[ 4.,  9.],
           [ 9., 25.]])
    """

    def __init__(self, degree: int = 3, gamma: float | str = "scale", coef0: float = 1.0) -> None:
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0

    def width(self, n_features: int) -> int:
        return n_features + 1

    def prepare(self, X: np.ndarray) -> np.ndarray:
        constant = 0.0 if self.coef0 == 0 else positive_number("coef0, unless 0,", self.coef0)
        rows = np.hstack([X * np.sqrt(self.resolved_gamma()), np.full((len(X), 1), np.sqrt(constant))])
        if np.abs(rows).max() * np.sqrt(rows.shape[1]) > 1e100 ** (1 / self.pairwise().parameter):
            raise InputError("the polynomial kernel overflows float64; scale the features or lower gamma")
        return rows

    def pairwise(self) -> Pairwise:
        if whole_number("degree", self.degree) > MAX_DEGREE:
            raise InputError(f"degree is {self.degree}, and the limit is {MAX_DEGREE}")
        return Pairwise(POWER_OF_DOT, float(self.degree))

    def _differentiate(self, X: np.ndarray) -> tuple[np.ndarray, Backward]:
        rows, factor = self.prepare(X), 2 * self.degree * self.resolved_gamma()
        return self.compare(rows), lambda weights: factor * (weights * (rows @ rows.T) ** (self.degree - 1)) @ X
