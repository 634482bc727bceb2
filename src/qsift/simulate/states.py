"""Statevectors of many rows at once."""

from typing import Any

import numpy as np

from qsift.circuits.encodings import Encoding
from qsift.runtime.checks import finite_matrix
from qsift.runtime.errors import InputError
from qsift.runtime.jit import Compiled, frozen
from qsift.runtime.lanes import LANES
from qsift.runtime.memory import require_memory
from qsift.runtime.threads import map_tiles, thread_count
from qsift.simulate.bloch import write_bloch_vectors
from qsift.simulate.engine import write_states
from qsift.simulate.gradients import write_gradients
from qsift.simulate.program import Program, lower


def statevectors(encoding: Encoding, X: Any) -> np.ndarray:
    """Simulate the state that `encoding` prepares for each row of `X`.

    Parameters
    ----------
    encoding : Encoding
    X : array-like of shape (n_rows, n_features)

    Returns
    -------
    ndarray of shape (n_rows, 2**n_qubits), float64 for a real circuit and else complex128
        Amplitudes in Qiskit's order: qubit 0 is the lowest bit of the index.

    Examples
    --------
    >>> from qsift import QRA
    >>> statevectors(QRA(n_qubits=2), [[np.pi, 0.0]]).round(12)
    array([[0., 1., 0., 0.]])
    """
    X = finite_matrix(X)
    return run_program(program_for(encoding, X.shape[1]), X)


def program_for(encoding: Encoding, n_features: int, for_gradients: bool = False) -> Program:
    """The encoding's circuit, ready to run."""
    if not isinstance(encoding, Encoding):
        hint = "; convert it with from_qiskit" * (type(encoding).__module__.startswith("qiskit"))
        raise InputError(f"expected an encoding such as QRA(n_qubits=8), got {encoding!r}{hint}")
    return lower(encoding.circuit(n_features), for_gradients)


def run_program(program: Program, X: np.ndarray) -> np.ndarray:
    """The states of a checked matrix."""
    return _in_tiles(write_states, program, program.width, X).view(program.dtype)


def bloch_vectors(program: Program, X: np.ndarray) -> np.ndarray:
    """The expectations of X, Y and Z, qubit after qubit."""
    return _in_tiles(write_bloch_vectors, program, 3 * program.n_qubits, X)


def state_gradients(encoding: Encoding, X: np.ndarray, pulls: np.ndarray) -> np.ndarray:
    """The gradient of Re <pulls[i]|psi(X[i])> by `X[i]`, for each row."""
    program = program_for(encoding, X.shape[1], for_gradients=True)
    return _in_tiles(write_gradients, program, X.shape[1], X, np.ascontiguousarray(pulls).view(np.float64))


def _in_tiles(write: Compiled, program: Program, width: int, *inputs: np.ndarray) -> np.ndarray:
    size, n_rows = program.width, len(inputs[0])
    # Small batches get small tiles, to occupy every thread; large ones fill whole huge pages per tile.
    tile = max(1, min(max(n_rows // 64, (1 << 12) // (size + 64)), (1 << 15) // size)) * LANES
    workspaces = min(thread_count(), -(-n_rows // tile)) * (LANES * len(inputs) + LANES // 2 + 1)
    require_memory(
        (n_rows * width + workspaces * size) * 8,
        f"the states of {n_rows:,} rows on {program.n_qubits} qubits",
        "use fewer qubits or fewer rows",
    )
    out = (np.zeros if write is write_gradients else np.empty)((n_rows, width))
    arrays = [*map(frozen, inputs), out]
    map_tiles(lambda start, stop: write(program, *(each[start:stop] for each in arrays)), n_rows, tile)
    if write is not write_gradients and not (finite := np.isfinite(out[:, 0])).all():
        raise InputError(
            "an angle overflows float64 or is undefined, such as the logarithm of a negative number, for the "
            f"features {inputs[0][finite.argmin(), :8].tolist()}; scale the features or lower the bandwidth"
        )
    return out
