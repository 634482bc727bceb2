"""A fitted support vector machine, reduced to what prediction needs."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from qsift.kernels.base import Kernel, Scorer
from qsift.kernels.held import HeldKernel
from qsift.kernels.operator import block_rows
from qsift.runtime.jit import compiled
from qsift.runtime.threads import map_tiles


@dataclass(frozen=True)
class Machine:
    """A decision for each pair of classes (0, 1), (0, 2), ..., positive for the pair's first class."""

    kernel: Kernel
    scorer: Scorer
    intercepts: np.ndarray
    n_classes: int
    by_loss: bool = False  # whether `class_scores` decodes many classes by `closeness`, and not by `vote`

    @property
    def fitted_kernel(self) -> Kernel:
        """The kernel as the user knows it, whatever form the solver saw."""
        return self.kernel.kernel if isinstance(self.kernel, HeldKernel) else self.kernel

    @property
    def at_once(self) -> bool:
        """Whether the scorer wants all rows in one block."""
        return getattr(self.scorer, "at_once", False)

    def apply(self, rows: np.ndarray, finish: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """`finish` applied to the decisions of all pairs, a block of rows at a time."""

        def score(start: int, stop: int) -> np.ndarray:
            return finish(self.scorer(self.kernel.prepare(rows[start:stop])) + self.intercepts)

        size = block_rows(max(self.kernel.width(rows.shape[1]), len(self.intercepts)))
        return np.concatenate(map_tiles(score, len(rows), len(rows) if self.at_once else size))

    def vote(self, decisions: np.ndarray) -> np.ndarray:
        """A score for each class: its votes, plus under a third of a vote for confidence to break ties.

        With two classes, the decision itself.
        """
        if self.n_classes == 2:
            return np.hstack([decisions, -decisions])
        votes, confidence = np.zeros((2, self.n_classes, len(decisions)))
        for column, (first, second) in zip(decisions.T.copy(), combinations(range(self.n_classes), 2), strict=True):
            votes[first] += column >= 0
            votes[second] += column < 0
            confidence[first] += column
            confidence[second] -= column
        return (votes + confidence / (3 * (np.abs(confidence) + 1))).T

    def closeness(self, decisions: np.ndarray) -> np.ndarray:
        """For each class, one less its mean hinge loss against the other classes.

        Unlike a count of votes it is continuous, and a narrow defeat costs less than a rout.
        """
        return _closeness(np.ascontiguousarray(decisions), self.n_classes)

    def decode(self, decisions: np.ndarray) -> np.ndarray:
        """Class scores from the decisions of all pairs."""
        return self.closeness(decisions) if self.by_loss and self.n_classes > 2 else self.vote(decisions)

    def class_scores(self, rows: np.ndarray) -> np.ndarray:
        """A score for each row and class; the highest wins."""
        return self.apply(rows, self.decode)


@compiled
def _closeness(decisions: np.ndarray, n_classes: int) -> np.ndarray:
    out = np.zeros((len(decisions), n_classes))
    for row in range(len(decisions)):
        losses, pair = out[row], 0
        for first in range(n_classes):
            for second in range(first + 1, n_classes):
                losses[first] += max(0.0, 1 - decisions[row, pair])
                losses[second] += max(0.0, 1 + decisions[row, pair])
                pair += 1
            losses[first] = 1 - losses[first] / (n_classes - 1)
    return out
