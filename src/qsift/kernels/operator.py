"""The training operator: a kernel matrix that is evaluated piece by piece and never held whole."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_array

from qsift.runtime.threads import map_tiles

if TYPE_CHECKING:
    from qsift.kernels.base import Kernel


@dataclass(frozen=True)
class KernelOperator:
    """The kernel matrix of `prepared[members]`. Methods take positions within `members`."""

    kernel: "Kernel"
    prepared: np.ndarray
    members: np.ndarray

    def __len__(self) -> int:
        return len(self.members)

    def restrict(self, rows: np.ndarray) -> "KernelOperator":
        """The operator of some of the rows; nothing is copied."""
        return replace(self, members=self.members[rows])

    def block(self, rows: np.ndarray) -> np.ndarray:
        """`K[rows][:, rows]`."""
        return self.kernel.compare(self.prepared[self.members[rows]])

    def product(self, weights: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """`(K @ weights)[rows]`, at a cost that counts the nonzero weights only."""
        used, targets = np.flatnonzero(weights), self.members[rows]
        column = csr_array((weights[used], np.zeros_like(used), np.arange(len(used) + 1)), (len(used), 1))
        scorer = self.kernel.combine(self.prepared, self.members[used], column, len(targets))
        out = np.empty(len(targets))

        def score(start: int, stop: int) -> None:
            out[start:stop] = scorer(self.prepared[targets[start:stop]])[:, 0]

        map_tiles(score, len(targets), block_rows(self.prepared[0].nbytes // 8))
        return out


class MatrixOperator(KernelOperator):
    """The same, where `prepared` is the whole matrix."""

    def block(self, rows: np.ndarray) -> np.ndarray:
        return self.prepared[np.ix_(self.members[rows], self.members[rows])]

    def product(self, weights: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        used = np.flatnonzero(weights)
        row = csr_array((weights[used], self.members[used], [0, len(used)]), (1, len(self.prepared)))
        return (row @ self.prepared)[0, self.members[rows]]


def block_rows(width: int) -> int:
    """How many prepared rows of this width make a block of 1 MiB, which stays in cache; but enough for BLAS."""
    return max(128, (1 << 17) // width)
