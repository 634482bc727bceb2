"""The quantum kernel: the squared overlap of two encoded states."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
from scipy.sparse import csr_array

from qsift.circuits.encodings import Encoding
from qsift.kernels import estimates
from qsift.kernels.base import Backward, Kernel, Scorer
from qsift.kernels.held import HeldKernel
from qsift.kernels.pairwise import Pairwise, as_real, tile_rows
from qsift.kernels.panels import SQUARED_DOT, quadratic_forms
from qsift.kernels.shots import checked_shots, draw_pairs, row_keys
from qsift.runtime.checks import whole_number
from qsift.runtime.errors import InputError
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

    def matrices(self, size: int) -> np.ndarray:
        """Each M, for states of `size` amplitudes."""
        upper = self.triangles.reshape(-1, *self.triangles.shape[1:] * 2)
        real = (upper + upper.swapaxes(1, 2)) / 2
        return real if real.shape[1] == size else real[:, ::2, ::2] + 1j * real[:, 1::2, ::2]


class FidelityKernel(Kernel):
    """The kernel k(x, y) = |<psi(x)|psi(y)>|^2, exact or as a device would estimate it.

    Each row is simulated once. An instance also serves as the `kernel` of scikit-learn's `SVC`.

    Parameters
    ----------
    encoding : Encoding
        Prepares the state |psi(x)>.
    shots : int, optional
        Draw each entry from its binomial law. It depends only on the seed and the two rows; equal rows give 1.
    random_state : int, default=0
    noise : float, default=0.0
        The chance that a whole circuit is depolarised.
    mitigate : bool, default=True
        Once `KernelSVC.fit` has measured the noise on the diagonal, undo it in every entry.

    Attributes
    ----------
    survival_, repaired_ : float
        On an estimated `KernelSVC.kernel_`: one less the noise as measured, and what the repair of the training
        matrix to positive semidefinite added, as a share of its trace.

    Examples
    --------
    >>> from qsift import QRA
    >>> FidelityKernel(QRA(n_qubits=1))([[0.0], [np.pi / 2]]).round(12)
    array([[1. , 0.5],
           [0.5, 1. ]])
    """

    is_measured = False  # on a backend

    def __init__(
        self,
        encoding: Encoding,
        shots: int | None = None,
        random_state: int | None = 0,
        noise: float = 0.0,
        mitigate: bool = True,
    ) -> None:
        self.encoding = encoding
        self.shots = shots
        self.random_state = random_state
        self.noise = noise
        self.mitigate = mitigate

    @property
    def is_estimated(self) -> bool:
        return self.shots is not None or self.noise != 0

    @property
    def contrast(self) -> float:
        """The factor by which unmitigated noise shrinks the differences between entries."""
        return 1.0 if self.mitigate else getattr(self, "survival_", 1.0)

    def width(self, n_features: int) -> int:
        return program_for(self.encoding, n_features).width

    def prepare(self, X: np.ndarray) -> np.ndarray:
        return run_program(program_for(self.encoding, X.shape[1]), X)

    def pairwise(self) -> Pairwise:
        return Pairwise(SQUARED_DOT)

    def for_solver(self, n_features: int) -> Kernel:
        return HeldKernel(self) if self.is_estimated or self.width(n_features) > _WIDEST_KEPT else self

    def matrix(self, X: np.ndarray, Y: np.ndarray | None = None) -> np.ndarray:
        return self._finished(self._estimate(X, Y, 0)[0], X, Y) if self.is_estimated else super().matrix(X, Y)

    def training_matrix(self, X: np.ndarray) -> np.ndarray:
        """What a `HeldKernel` holds. An estimate is repaired here, and nowhere else."""
        if not self.is_estimated:
            return self.matrix(X)
        estimates.check_rows(len(X))
        self.repaired_ = estimates.repair(gram := self._calibrated(X, None))
        return gram

    def _calibrated(self, X: np.ndarray, Y: np.ndarray | None) -> np.ndarray:
        matrix, diagonal = self._estimate(X, Y, estimates.DIAGONAL_ROWS)
        self.survival_ = estimates.survival_of(diagonal, self.encoding.circuit(X.shape[1]).n_qubits)
        return self._finished(matrix, X, Y)

    def _estimate(self, X: np.ndarray, Y: np.ndarray | None, n_diagonal: int) -> tuple[np.ndarray, np.ndarray]:
        """Raw estimates, and those of the first rows against themselves."""
        if not isinstance(self.noise, Real) or not 0 <= float(self.noise) <= 1:
            raise InputError(f"noise is a chance from 0 to 1, got {self.noise!r}")
        shots = None if self.shots is None else checked_shots(self.shots)
        seed, matrix = whole_number("random_state", self.random_state or 0, least=0), super().matrix(X, Y)
        estimates.depolarise(matrix, 1 - self.noise, self.encoding.circuit(X.shape[1]).n_qubits)
        if shots:
            draw_pairs(matrix, row_keys(X, seed), None if Y is None else row_keys(Y, seed), shots)
        return matrix, matrix.diagonal()[:n_diagonal].copy()

    def _finished(self, matrix: np.ndarray, X: np.ndarray, Y: np.ndarray | None) -> np.ndarray:
        if self.mitigate and hasattr(self, "survival_"):
            estimates.mitigate(matrix, self.survival_, self.encoding.circuit(X.shape[1]).n_qubits)
        if self.noise:  # a device is not asked about equal rows
            matrix[row_keys(X, 0)[:, None] == row_keys(X if Y is None else Y, 0)] = 1.0
        return matrix

    def _differentiate(self, X: np.ndarray) -> tuple[np.ndarray, Backward]:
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
