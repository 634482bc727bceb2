"""The training operator: a kernel matrix that is evaluated piece by piece and never held whole."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from qsift.kernels.base import Kernel
from qsift.runtime.threads import map_tiles


@dataclass(frozen=True)
class KernelOperator:
    """The kernel matrix of `prepared[members]`. Methods take positions within `members`."""

    kernel: Kernel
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

        map_tiles(score, len(targets), block_rows(self.prepared.shape[1]))
        return out


def block_rows(width: int) -> int:
    """How many prepared rows of this width make a block of 1 MiB, which stays in cache."""
    return max(8, (1 << 17) // width)
