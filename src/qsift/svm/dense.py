"""The exact solver for a block of rows small enough to hold its kernel matrix."""

import numpy as np

from qsift.kernels.operator import KernelOperator
from qsift.runtime.lanes import LANES
from qsift.runtime.threads import stop_if_cancelled
from qsift.svm.dual import DualPoint
from qsift.svm.face import newton_steps
from qsift.svm.smo import pair_steps

BYTES_PER_ENTRY = 16  # the block, and the Cholesky factor if every row is free
_WORK_PER_CALL = 1 << 28  # entries that compiled code may touch before Python looks for Ctrl-C


def padded_gram(operator: KernelOperator, rows: np.ndarray) -> np.ndarray:
    """The kernel matrix of some rows, with each row padded to whole lanes."""
    return operator.block(np.resize(rows, -(-len(rows) // LANES) * LANES))[: len(rows)]


def solve_dense(gram: np.ndarray, point: DualPoint, tol: float, max_steps: int) -> int:
    """Bring `point` within `tol` of optimal, in place, and return the number of steps.

    Pairwise steps find out which rows leave their bounds, and Newton steps settle those rows.
    They take turns, with about equal time for each.
    """
    arrays = point.arrays
    n, steps, newton_work = len(point), 0, 0
    while steps < max_steps:
        stop_if_cancelled()
        turn = min(max(100, n // 4, newton_work // n), _WORK_PER_CALL // n, max_steps - steps)
        taken, violation = pair_steps(gram, *arrays, max(tol, point.resolution()), turn)
        steps += taken
        if taken < turn or violation <= tol:
            break
        n_free = int(point.free().sum())
        newton_work = max(0, newton_work - taken * n)
        if (factoring := n_free**3 // 100) <= steps * n and not newton_work:
            taken = newton_steps(gram, *arrays, min(_WORK_PER_CALL // max(1, n_free**2), max_steps - steps))
            steps += taken
            newton_work = factoring + taken * n_free**2 // 8
    return steps
