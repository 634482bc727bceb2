"""The fidelity kernel, measured on a Qiskit backend."""

import logging
from typing import Any

import numpy as np

from qsift.circuits.encodings import Encoding
from qsift.circuits.overlap import overlap_circuit
from qsift.devices.connection import JOB_EXECUTIONS, Terms
from qsift.devices.sharing import SharesBackend
from qsift.devices.work import Work
from qsift.kernels.fidelity import FidelityKernel
from qsift.kernels.shots import DEFAULT_SHOTS, checked_shots
from qsift.runtime.distinct import row_hashes
from qsift.runtime.files import PathLike
from qsift.runtime.memory import require_memory


class DeviceKernel(SharesBackend, FidelityKernel):
    """The share of shots in which U(y)† U(x) returns all zeros. Each distinct pair of rows runs once.

    Parameters
    ----------
    encoding : Encoding
    backend : str, Qiskit backend or V2 sampler
        A name is "aer", a fake such as "fake_manila", or a device of your saved IBM account. Clones share it.
        Pickles and model files keep only its name, and then simulate.
    shots : int, default=1024
    ledger : path, optional
        The file that records jobs and results, so that no circuit is paid for twice. A real device needs one.
    max_executions : int, optional
        Circuits times shots that this kernel and its clones may send in all. A real device gets none without it.
    mitigate : bool, default=True
        As in `FidelityKernel`.
    timeout : float, optional
        Seconds to wait for a job. It stays queued, and a later call collects it.
    job_executions : int, default=10_000_000
        The service's limit for one job.

    Examples
    --------
    >>> from qsift import QRA
    >>> DeviceKernel(QRA(n_qubits=1), "aer")([[0.0], [np.pi]])
    array([[1., 0.],
           [0., 1.]])
    """

    shots: int
    random_state = 0
    calibrates = False  # whether each call measures the noise anew, as for a model that was trained elsewhere

    def __init__(
        self,
        encoding: Encoding,
        backend: Any,
        shots: int = DEFAULT_SHOTS,
        ledger: PathLike | None = None,
        *,
        max_executions: int | None = None,
        mitigate: bool = True,
        timeout: float | None = None,
        job_executions: int = JOB_EXECUTIONS,
    ) -> None:
        self.encoding = encoding
        self.backend = backend
        self.shots = shots
        self.ledger = ledger
        self.max_executions = max_executions
        self.mitigate = mitigate
        self.timeout = timeout
        self.job_executions = job_executions

    @property
    def noise(self) -> float:  # type: ignore[override]
        """Without a backend, the noise that was measured is simulated."""
        return 1 - getattr(self, "survival_", 1.0)

    @property
    def is_estimated(self) -> bool:
        return True

    @property
    def is_measured(self) -> bool:  # type: ignore[override]
        return self.backend is not None

    def matrix(self, X: np.ndarray, Y: np.ndarray | None = None) -> np.ndarray:
        return self._calibrated(X, Y) if self.calibrates and self.is_measured else super().matrix(X, Y)

    def _estimate(self, X: np.ndarray, Y: np.ndarray | None, n_diagonal: int) -> tuple[np.ndarray, np.ndarray]:
        if self.backend is None:
            if not self.__dict__.get("_has_said"):
                trained = f"was trained on {name}, but " if (name := getattr(self, "backend_name_", None)) else ""
                logging.getLogger("qsift").warning("This model %shas no backend now, so it is simulated.", trained)
                self._has_said = True
            return super()._estimate(X, Y, n_diagonal)
        rows = X if Y is None else np.vstack([X, Y])
        hashes, first, place = np.unique(row_hashes(rows), return_index=True, return_inverse=True)
        left, right = place[: len(X)], place[0 if Y is None else len(X) :]
        require_memory(len(left) * len(right) * 64, f"{len(left):,} x {len(right):,} pairs", "use fewer rows")
        codes = np.minimum.outer(left, right) * len(first) + np.maximum.outer(left, right)
        diagonal, differ = right[:n_diagonal] * (len(first) + 1), left[:, None] != right
        needed = np.unique(np.r_[codes[differ], diagonal])
        pairs, connection = np.column_stack(np.divmod(needed, len(first))), self.connection()
        work = Work(
            connection.template(overlap_circuit(self.encoding.circuit(X.shape[1]))),
            hashes[pairs],
            lambda some: rows[first[pairs[some]]].reshape(len(some), -1),
            checked_shots(self.shots),
            zeros_only=True,
        )
        terms = Terms(self.max_executions, self.timeout, self.job_executions)
        shares = connection.run([work], terms, "training" if Y is None else "pairwise", len(X))[0][:, 0]
        matrix = np.ones(codes.shape)
        matrix[differ] = shares[np.searchsorted(needed, codes[differ])]
        return matrix, shares[np.searchsorted(needed, diagonal)]
