"""Statevectors of many rows at once."""

from typing import Any

import numpy as np

from qsift.circuits.encodings import Encoding
from qsift.runtime.checks import finite_matrix
from qsift.runtime.errors import InputError
from qsift.runtime.jit import frozen
from qsift.runtime.lanes import LANES
from qsift.runtime.memory import require_memory
from qsift.runtime.threads import map_tiles, thread_count
from qsift.simulate.engine import simulate_rows
from qsift.simulate.program import Program, lower


def statevectors(encoding: Encoding, X: Any) -> np.ndarray:
    """Simulate the state that `encoding` prepares for each row of `X`.

    Parameters
    ----------
    encoding : Encoding
    X : array-like of shape (n_rows, n_features)

    Returns
    -------
    ndarray of shape (n_rows, 2**n_qubits), float64
        Amplitudes in Qiskit's order: qubit 0 is the lowest bit of the index.

    Examples
    --------
    >>> from qsift import QRA
    >>> statevectors(QRA(n_qubits=2), [[np.pi, 0.0]]).round(12)
    array([[0., 1., 0., 0.]])
    """
    X = finite_matrix(X)
    return run_program(program_for(encoding, X.shape[1]), X)


def program_for(encoding: Encoding, n_features: int) -> Program:
    """The encoding's circuit, ready to run."""
    if not isinstance(encoding, Encoding):
        raise InputError(f"expected an encoding such as QRA(n_qubits=8), got {encoding!r}")
    return lower(encoding.circuit(n_features))


def run_program(program: Program, X: np.ndarray) -> np.ndarray:
    """The states of a checked matrix."""
    size = 1 << program.n_qubits
    # Small batches get small tiles, to occupy every thread; large ones fill whole huge pages per tile.
    tile = max(1, min(max(len(X) // 64, (1 << 12) // (size + 64)), (1 << 15) // size)) * LANES
    workspaces = min(thread_count(), -(-len(X) // tile)) * (LANES + 1)
    require_memory(
        (len(X) + workspaces) * size * 8,
        f"the states of {len(X):,} rows on {program.n_qubits} qubits",
        "use fewer qubits or fewer rows",
    )
    out = np.empty((len(X), size))
    X = frozen(X)
    finite = map_tiles(lambda start, stop: simulate_rows(*program, X[start:stop], out[start:stop]), len(X), tile)
    if not all(finite):
        raise InputError("an angle overflows float64; scale the features or lower the bandwidth")
    return out
