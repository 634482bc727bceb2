"""Sequential minimal optimisation on a dense block of the kernel.

The pair is chosen by the second-order rule of Fan, Chen and Lin (JMLR 6, 2005). In the signed form used
here, the step raises one coefficient and lowers another by the same amount.
"""

from typing import Any

import numpy as np

from qsift.runtime.jit import compiled, inlined
from qsift.runtime.lanes import LANES, if_less, lane, load, splat, store

_FLAT = 1e-12  # the curvature assumed between rows that the kernel cannot tell apart


@inlined
def _best_lane(values: Any, places: Any) -> tuple[float, int]:
    best = 0
    for index in range(1, LANES):
        if lane(values, index) > lane(values, best):
            best = index
    return lane(values, best), int(lane(places, best)) + best


@compiled
def pair_steps(
    gram: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    alpha: np.ndarray,
    residual: np.ndarray,
    tol: float,
    max_steps: int,
) -> tuple[int, float]:
    """Improve `alpha` and `residual` in place. Returns the steps taken and the violation that is left.

    The rows of `gram` are padded to whole lanes with any finite values. Spare lanes can neither rise nor
    fall, so they are never chosen.
    """
    n, padded = len(alpha), gram.shape[1]
    slope, diagonal = np.zeros(padded), np.zeros(padded)
    no_rise, no_fall = np.full(padded, -np.inf), np.full(padded, np.inf)  # zero where the move is allowed
    for row in range(n):
        slope[row], diagonal[row] = residual[row], gram[row, row]
        no_rise[row] = 0.0 if alpha[row] < upper[row] else -np.inf
        no_fall[row] = 0.0 if alpha[row] > lower[row] else np.inf

    i = j = steps = 0
    move = 0.0
    while True:
        top, top_at, bottom = splat(-np.inf), splat(0.0), splat(np.inf)
        for at in range(0, padded, LANES):
            value = load(slope, at) - (load(gram, i * padded + at) - load(gram, j * padded + at)) * move
            store(slope, at, value)
            rising, falling = value + load(no_rise, at), value + load(no_fall, at)
            top_at = if_less(top, rising, at, top_at)
            top = if_less(top, rising, rising, top)
            bottom = if_less(falling, bottom, falling, bottom)
        highest, i = _best_lane(top, top_at)
        violation = highest + _best_lane(0.0 - bottom, top_at)[0]
        if violation <= tol or steps == max_steps:
            break

        top, top_at = splat(-1.0), splat(0.0)
        for at in range(0, padded, LANES):
            drop = highest - load(slope, at) - load(no_fall, at)
            drop = if_less(0.0, drop, drop, 0.0)
            curve = diagonal[i] + load(diagonal, at) - 2.0 * load(gram, i * padded + at)
            gain = drop * drop / if_less(_FLAT, curve, curve, _FLAT)
            top_at = if_less(top, gain, at, top_at)
            top = if_less(top, gain, gain, top)
        j = _best_lane(top, top_at)[1]

        room_i, room_j = upper[i] - alpha[i], alpha[j] - lower[j]
        move = min((highest - slope[j]) / max(diagonal[i] + diagonal[j] - 2 * gram[i, j], _FLAT), room_i, room_j)
        alpha[i] = upper[i] if move == room_i else min(alpha[i] + move, upper[i])
        alpha[j] = lower[j] if move == room_j else max(alpha[j] - move, lower[j])
        for row in (i, j):
            no_rise[row] = 0.0 if alpha[row] < upper[row] else -np.inf
            no_fall[row] = 0.0 if alpha[row] > lower[row] else np.inf
        steps += 1
    for row in range(n):
        residual[row] = slope[row]
    return steps, violation
