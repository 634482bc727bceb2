"""The Gaussian kernel, the classical baseline."""

from typing import Any, Self

import numpy as np
from sklearn.exceptions import NotFittedError

from qsift.kernels.base import Kernel
from qsift.kernels.pairwise import Pairwise
from qsift.kernels.panels import GAUSSIAN
from qsift.runtime.checks import finite_matrix, positive_number
from qsift.runtime.errors import InputError


class RBFKernel(Kernel):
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

    def fit(self, X: Any, y: Any = None, sample_weight: np.ndarray | None = None) -> Self:
        if self.gamma != "scale":
            self.gamma_ = self._gamma()
            return self
        X = finite_matrix(X)
        with np.errstate(all="ignore"):
            mean = np.average(X.mean(axis=1), weights=sample_weight)
            blocks = (X[start : start + 4096] - mean for start in range(0, len(X), 4096))
            squares = np.concatenate([np.einsum("ij,ij->i", block, block) for block in blocks])
            spread = np.average(squares, weights=sample_weight)
            self.gamma_ = float(1 / spread) if spread else 1.0
        if not 0 < self.gamma_ < np.inf:
            raise InputError("the variance of X is beyond the range of float64; scale the features first")
        return self

    def _gamma(self) -> float:
        if self.gamma != "scale":
            return positive_number('gamma, unless "scale",', self.gamma)
        if not hasattr(self, "gamma_"):
            raise NotFittedError('gamma="scale" depends on the training rows; call fit(X) or give a number')
        return self.gamma_

    def prepare(self, X: np.ndarray) -> np.ndarray:
        return X

    def pairwise(self) -> Pairwise:
        return Pairwise(GAUSSIAN, self._gamma())
