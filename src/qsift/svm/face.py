"""Newton's method on the free coefficients, with those at a bound held there.

Pairwise steps crawl along the flat valleys of a low-rank kernel. A Newton step crosses such a valley at once:
it runs until a coefficient meets its bound, that row is deleted from the Cholesky factor, and the rest go on.
"""

import math

import numpy as np
from scipy.linalg import LinAlgError, cholesky

from qsift.runtime.jit import compiled, inlined
from qsift.runtime.lanes import LANES, lane, load, splat

_RIDGE = 1e-11  # makes a singular block factorable; it shortens the step and leaves the optimum where it is


def newton_steps(
    gram: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    alpha: np.ndarray,
    residual: np.ndarray,
    max_steps: int,
) -> int:
    """Improve `alpha` and `residual` in place, and return the number of steps."""
    free = np.flatnonzero((lower < alpha) & (alpha < upper))
    if len(free) < 3:
        return 0
    block = gram[np.ix_(free, free)]
    block[np.diag_indices(len(free))] += _RIDGE * block.diagonal().max()
    try:
        factor = cholesky(block.T, lower=True, overwrite_a=True, check_finite=False).T
    except LinAlgError:
        return 0
    moved = alpha[free]
    steps = _descend(np.ascontiguousarray(factor), lower[free], upper[free], moved, residual[free], max_steps)
    _subtract_rows(gram, free, moved - alpha[free], residual)
    alpha[free] = moved
    return steps


@compiled
def _subtract_rows(gram: np.ndarray, rows: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    for index in range(len(rows)):
        row, weight = gram[rows[index]], weights[index]
        for column in range(len(out)):
            out[column] -= weight * row[column]


@inlined
def _subtract_multiple(out: np.ndarray, weight: float, row: np.ndarray) -> None:
    for index in range(len(out)):
        out[index] -= weight * row[index]


@inlined
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    whole = len(a) - len(a) % LANES
    totals = splat(0.0)
    for at in range(0, whole, LANES):
        totals += load(a, at) * load(b, at)
    total = 0.0
    for index in range(LANES):
        total += lane(totals, index)
    for index in range(whole, len(a)):
        total += a[index] * b[index]
    return total


@inlined
def _delete(factor: np.ndarray, gone: int, spare: np.ndarray, pull: np.ndarray, ones: np.ndarray) -> None:
    """Replace a row and column of R'R by the identity's, and rotate `pull` and `ones` along with R."""
    n = len(factor)
    for index in range(n):
        spare[index] = factor[gone, index]
        factor[gone, index] = factor[index, gone] = 0.0
    factor[gone, gone] = 1.0
    spare_pull, spare_ones = pull[gone], ones[gone]
    pull[gone] = ones[gone] = 0.0
    for row in range(gone + 1, n):
        if spare[row] == 0.0:
            continue
        length = math.hypot(factor[row, row], spare[row])
        cosine, sine = factor[row, row] / length, spare[row] / length
        kept, rest = factor[row, row:], spare[row:]
        for index in range(len(kept)):
            kept[index], rest[index] = (
                cosine * kept[index] + sine * rest[index],
                cosine * rest[index] - sine * kept[index],
            )
        pull[row], spare_pull = cosine * pull[row] + sine * spare_pull, cosine * spare_pull - sine * pull[row]
        ones[row], spare_ones = cosine * ones[row] + sine * spare_ones, cosine * spare_ones - sine * ones[row]


@compiled
def _descend(
    factor: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    alpha: np.ndarray,
    pull: np.ndarray,
    max_steps: int,
) -> int:
    # With the block equal to R'R, `pull` becomes R'^-1 residual and `ones` becomes R'^-1 1. The step that
    # keeps the sum of the coefficients is then R^-1 applied to the part of `pull` orthogonal to `ones`.
    n = len(alpha)
    ones, step, spare = np.ones(n), np.zeros(n), np.zeros(n)
    for row in range(n):
        for vector in (pull, ones):
            vector[row] /= factor[row, row]
            _subtract_multiple(vector[row + 1 :], vector[row], factor[row, row + 1 :])
    for steps in range(1, min(n - 1, max_steps) + 1):
        _subtract_multiple(pull, _dot(pull, ones) / _dot(ones, ones), ones)
        length, blocker = 1.0, -1
        for row in range(n - 1, -1, -1):
            step[row] = (pull[row] - _dot(factor[row, row + 1 :], step[row + 1 :])) / factor[row, row]
            room = (upper[row] if step[row] > 0 else lower[row]) - alpha[row]
            if abs(room) < length * abs(step[row]):
                length, blocker = room / step[row], row
        for row in range(n):
            alpha[row] = min(max(alpha[row] + length * step[row], lower[row]), upper[row])
            pull[row] *= 1 - length
        if blocker < 0:
            return steps
        alpha[blocker] = upper[blocker] if step[blocker] > 0 else lower[blocker]
        _delete(factor, blocker, spare, pull, ones)
    return min(n - 1, max_steps)
