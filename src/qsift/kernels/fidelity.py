"""The quantum kernel: the squared overlap of two encoded states."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from qsift.circuits.encodings import Encoding
from qsift.kernels.base import Backward, Kernel, Scorer
from qsift.kernels.held import HeldKernel, SupportRows
from qsift.kernels.pairwise import Pairwise, as_real, tile_rows
from qsift.kernels.panels import SQUARED_DOT, quadratic_forms
from qsift.runtime.jit import frozen
from qsift.runtime.memory import require_memory
from qsift.runtime.threads import map_tiles, parallel_map, serial_blas
from qsift.simulate.states import program_for, run_program, state_gradients

_OBSERVABLE_BYTES = 1 << 28
_WIDEST_KEPT = 1 << 13  # real numbers in a state


@dataclass(frozen=True)
class Observables:
    """Scores a state as <psi|M|psi>, at a cost that does not depend on the number of support vectors."""

    triangles: (
        np.ndarray
    )  # each M, as it acts on real numbers, folded into its upper triangle and stacked: (n_outputs * size, size)

    def __call__(self, prepared: np.ndarray) -> np.ndarray:
        triangles, states = frozen(self.triangles), as_real(prepared)
        out = np.empty((len(states), len(triangles) // states.shape[1]))
        map_tiles(
            lambda start, stop: quadratic_forms(triangles, states[start:stop], out[start:stop]),
            len(states),
            tile_rows(len(states), triangles.size // 2),
        )
        return out


class FidelityKernel(Kernel):
    """The kernel k(x, y) = |<psi(x)|psi(y)>|^2, simulated exactly.

    Each row is simulated once. An instance also serves as the `kernel` of scikit-learn's `SVC`.

    Parameters
    ----------
    encoding : Encoding
        Prepares the state |psi(x)>.

    Examples
    --------
    >>> from qsift import QRA
    >>> FidelityKernel(QRA(n_qubits=1))([[0.0], [np.pi / 2]]).round(12)
    array([[1. , 0.5],
           [0.5, 1. ]])
    """

    def __init__(self, encoding: Encoding) -> None:
        self.encoding = encoding

    def width(self, n_features: int) -> int:
        return program_for(self.encoding, n_features).width

    def prepare(self, X: np.ndarray) -> np.ndarray:
        return run_program(program_for(self.encoding, X.shape[1]), X)

    def pairwise(self) -> Pairwise:
        return Pairwise(SQUARED_DOT)

    def for_solver(self, n_features: int) -> Kernel:
        return HeldKernel(self) if self.width(n_features) > _WIDEST_KEPT else self

    def training_matrix(self, X: np.ndarray) -> np.ndarray:
        """What a `HeldKernel` holds."""
        return self.matrix(X)

    def row_scorer(self, X: np.ndarray, weights: csr_array) -> Scorer:
        """How a `HeldKernel` scores rows against the support vectors `X`."""
        return SupportRows(self, X, weights)

    def differentiate(self, X: np.ndarray) -> tuple[np.ndarray, Backward]:
        states = self.prepare(X)
        overlaps = states @ states.conj().T
        gram = overlaps.real**2 + overlaps.imag**2 if np.iscomplexobj(states) else overlaps**2
        return gram, lambda weights: 4 * state_gradients(self.encoding, X, (weights * overlaps) @ states)

    def combine(self, prepared: np.ndarray, rows: np.ndarray, weights: csr_array, n_scored: float) -> Scorer:
        size, n_outputs = prepared[0].nbytes // 8, weights.shape[1]
        per_row_directly = len(rows) * (size * prepared.itemsize // 8 + 4)
        per_row_observed = (n_outputs + weights.nnz / n_scored) * size * (size / 2 + 4)
        if per_row_directly <= per_row_observed or n_outputs * size * size * 8 > _OBSERVABLE_BYTES:
            return super().combine(prepared, rows, weights, n_scored)
        matrices = self.observables(prepared, rows, weights)
        if np.iscomplexobj(matrices):
            matrices = np.kron(matrices.real, np.eye(2)) + np.kron(matrices.imag, [[0, -1], [1, 0]])
        matrices *= np.triu(np.full((size, size), 2.0)) - np.eye(size)
        return Observables(matrices.reshape(-1, size))

    def observables(self, prepared: np.ndarray, rows: np.ndarray, weights: csr_array) -> np.ndarray:
        """For each output, M = sum_i weights[i] |psi_i><psi_i|, where psi_i is `prepared[rows[i]]`."""
        size, columns = prepared.shape[1], weights.tocsc()
        require_memory(
            (columns.shape[1] + 8) * size * size * prepared.itemsize,
            f"an observable of {size:,} x {size:,}",
            "use fewer qubits",
        )
        matrices = np.zeros((columns.shape[1], size, size), prepared.dtype)
        step = max(512, (1 << 17) // size)

        def part(entries: range) -> np.ndarray:
            values = columns.data[entries.start : entries.stop]
            states = prepared[rows[columns.indices[entries.start : entries.stop]]]
            states *= np.sqrt(np.abs(values))[:, None]
            above, below = states[values > 0], states[values < 0]
            return above.T @ above.conj() - below.T @ below.conj()  # on real states, NumPy does half the work

        with serial_blas():
            for output, matrix in enumerate(matrices):
                entries = range(*columns.indptr[output : output + 2])
                parts = [entries[start : start + step] for start in range(0, len(entries), step)]
                batch = 4 if size > 512 else 16
                for start in range(0, len(parts), batch):
                    for piece in parallel_map(part, parts[start : start + batch]):
                        matrix += piece
        return matrices
