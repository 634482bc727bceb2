"""Training on a kernel whose matrix is computed once and held: its states are too wide to keep, or it is measured."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_array

from qsift.kernels.base import Kernel, Scorer
from qsift.kernels.operator import KernelOperator, MatrixOperator
from qsift.kernels.pairwise import Pairwise
from qsift.runtime.threads import map_tiles

if TYPE_CHECKING:
    from qsift.kernels.fidelity import FidelityKernel

_ENTRIES_AT_ONCE = 1 << 23


@dataclass(frozen=True)
class SupportRows:
    """The scorer that keeps the support vectors as features, and asks the kernel for each value."""

    kernel: "FidelityKernel"
    rows: np.ndarray
    weights: csr_array

    @property
    def at_once(self) -> bool:
        """A device must see all rows together, to name its price and fill its jobs."""
        return self.kernel.is_measured

    def __call__(self, prepared: np.ndarray) -> np.ndarray:
        size = len(prepared) if self.at_once else max(1, _ENTRIES_AT_ONCE // len(self.rows))
        blocks = map_tiles(
            lambda a, b: self.kernel.matrix(prepared[a:b], self.rows) @ self.weights, len(prepared), size
        )
        return np.concatenate(blocks)


class HeldKernel(Kernel):
    """How the solver sees such a kernel. A prepared row is the row itself."""

    def __init__(self, kernel: "FidelityKernel") -> None:
        self.kernel = kernel

    def prepare(self, X: np.ndarray) -> np.ndarray:
        return X

    def pairwise(self) -> Pairwise:
        return self.kernel.pairwise()

    def operator(self, prepared: np.ndarray) -> KernelOperator:
        return MatrixOperator(self, self.kernel.training_matrix(prepared), np.arange(len(prepared)))

    def combine(self, prepared: np.ndarray, rows: np.ndarray, weights: csr_array, n_scored: float) -> Scorer:
        return SupportRows(self.kernel, prepared[rows], weights)
