"""The Bloch vector of each qubit: its expectations of X, Y and Z."""

import numpy as np

from qsift.runtime.jit import compiled
from qsift.runtime.lanes import LANES, lane, load, splat
from qsift.simulate.engine import simulate, workspace
from qsift.simulate.program import Program


@compiled
def write_bloch_vectors(program: Program, X: np.ndarray, out: np.ndarray) -> None:
    """Row i of `out` gets x, y and z of qubit 0, then of qubit 1, and so on. No state leaves the cache."""
    room = workspace(program)
    state, homes, hidden = room.state, room.homes, len(program.final_masks) - program.n_qubits
    imaginary = program.final_masks[0] * LANES
    for row in range(0, len(X), LANES):
        simulate(program, X, row, room)
        for qubit in range(program.n_qubits):
            x = y = z = splat(0.0)
            gap, flip = 1 << (qubit + hidden), program.final_masks[qubit + hidden] * LANES
            for block in range(0, len(homes), 2 * gap):
                for index in range(block, block + gap, 1 + hidden):
                    at = homes[np.uint64(index)]
                    zero, one = load(state, at), load(state, at ^ flip)
                    x += zero * one
                    z += zero * zero - one * one
                    if hidden:
                        zero_i, one_i = load(state, at ^ imaginary), load(state, at ^ flip ^ imaginary)
                        x += zero_i * one_i
                        y += zero * one_i - zero_i * one
                        z += zero_i * zero_i - one_i * one_i
            for offset in range(min(LANES, len(X) - row)):
                out[row + offset, 3 * qubit] = 2 * lane(x, offset)
                out[row + offset, 3 * qubit + 1] = 2 * lane(y, offset)
                out[row + offset, 3 * qubit + 2] = lane(z, offset)


def pulls_on_states(states: np.ndarray, pulls: np.ndarray) -> np.ndarray:
    """The derivative by the states of the Bloch vectors, weighted by `pulls`."""
    out = np.zeros_like(states)
    for qubit in range(pulls.shape[1] // 3):
        x, y, z = 2 * pulls[:, 3 * qubit : 3 * qubit + 3].T[:, :, None, None]
        across = x + 1j * y if np.iscomplexobj(states) else x
        old, new = (each.reshape(len(states), -1, 2, 1 << qubit) for each in (states, out))
        new[:, :, 0] += z * old[:, :, 0] + across.conj() * old[:, :, 1]
        new[:, :, 1] += across * old[:, :, 0] - z * old[:, :, 1]
    return out
