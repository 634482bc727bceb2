"""Exact gradients by the adjoint method: undo the circuit on the state and on its derivative together."""

import numpy as np

from qsift.runtime.jit import compiled
from qsift.runtime.lane_math import scratch
from qsift.runtime.lanes import LANES, load, splat, store
from qsift.simulate.engine import next_step, simulate, turn, workspace
from qsift.simulate.program import Program
from qsift.simulate.tape import pull_back


@compiled
def write_gradients(program: Program, X: np.ndarray, pulls: np.ndarray, out: np.ndarray) -> None:
    """Add the gradient of `pulls[i] @ state(X[i])` by `X[i]` to `out[i]`, for a program lowered for gradients."""
    room, table, masks = workspace(program), program.passes.table, program.passes.masks
    state, pull, by_value = room.state, scratch(len(room.state)), scratch(len(room.values))
    for row in range(0, len(X), LANES):
        simulate(program, X, row, room)
        for offset in range(min(LANES, len(X) - row)):
            for index in range(pulls.shape[1]):
                pull[np.uint64(room.homes[index] + offset)] = pulls[row + offset, index]
        by_value[:] = 0.0
        for index in range(len(table) - 1, -1, -1):
            slot, at, first = table[index, 1] * LANES, table[index, 4] * LANES, masks[index, 0] * LANES
            sine, cosine, slope = 0.0 - load(room.sines, slot), load(room.cosines, slot), splat(0.0)
            for step in range(1, (1 << (table[index, 3] - 1)) + 1):
                a, b, c, d = load(state, at), load(state, at ^ first), load(pull, at), load(pull, at ^ first)
                slope += d * a - c * b
                a, b = turn(a, b, sine, cosine)
                store(state, at, a)
                store(state, at ^ first, b)
                c, d = turn(c, d, sine, cosine)
                store(pull, at, c)
                store(pull, at ^ first, d)
                at ^= next_step(masks, index, 1, step)
            store(by_value, slot, load(by_value, slot) + 0.5 * slope)
        pull_back(program.tape, room.values, by_value, row, out)
