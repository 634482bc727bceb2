"""The control for entanglement: a fidelity kernel of one unentangled qubit for each feature."""

import numpy as np

from qsift.kernels.base import Backward, Kernel
from qsift.kernels.pairwise import Pairwise
from qsift.kernels.panels import SQUARED_PRODUCT
from qsift.runtime.checks import positive_number
from qsift.runtime.errors import InputError
from qsift.runtime.jit import compiled


class ProductKernel(Kernel):
    """The kernel k(x, y) = prod_i cos^2(bandwidth * (x_i - y_i) / 2).

    It is the fidelity of RY(bandwidth * x_i) on qubit i, for any number of features, and needs no simulator.
    QRA without its CNOTs would be no control, since the angles on each qubit would just add up.

    Parameters
    ----------
    bandwidth : float, default=1.0

    Examples
    --------
    >>> ProductKernel()([[0.0, 0.0]], [[np.pi / 2, np.pi / 2]]).round(12)
    array([[0.25]])
    """

    def __init__(self, bandwidth: float = 1.0) -> None:
        self.bandwidth = bandwidth

    def width(self, n_features: int) -> int:
        return 2 * n_features

    def prepare(self, X: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            halves = X * (positive_number("bandwidth", self.bandwidth) / 2)
        if not np.isfinite(halves).all():
            raise InputError("an angle overflows float64; scale the features or lower the bandwidth")
        return np.stack([np.cos(halves), np.sin(halves)], axis=2).reshape(len(X), -1)

    def pairwise(self) -> Pairwise:
        return Pairwise(SQUARED_PRODUCT)

    def _differentiate(self, X: np.ndarray) -> tuple[np.ndarray, Backward]:
        rows = self.prepare(X)
        gram, cosines, sines = self.compare(rows), rows[:, ::2].copy(), rows[:, 1::2].copy()
        return gram, lambda weights: -2 * self.bandwidth * _sum_tangents(weights * gram, cosines, sines)


@compiled
def _sum_tangents(pulls: np.ndarray, cosines: np.ndarray, sines: np.ndarray) -> np.ndarray:
    """For each row and feature, the weighted sum over all rows of the tangent of the difference in half angles."""
    out = np.zeros(sines.shape)
    for row in range(len(pulls)):
        total, sine, cosine = out[row], sines[row], cosines[row]
        for other in range(len(pulls)):
            pull = pulls[row, other]
            if pull != 0:  # the kernel is zero wherever a tangent is infinite
                for i in range(len(total)):
                    across = sine[i] * cosines[other, i] - cosine[i] * sines[other, i]
                    total[i] += pull * across / (cosine[i] * cosines[other, i] + sine[i] * sines[other, i])
    return out
