"""What an estimated kernel matrix needs before training: its noise undone, and a repair to positive semidefinite."""

import numpy as np
from scipy.linalg import LinAlgError, cholesky, eigh

from qsift.runtime.errors import InputError, TooLargeError

MAX_ROWS = 5000
DIAGONAL_ROWS = 32
_LEAST_SURVIVAL = 0.02


def check_rows(n_rows: int) -> None:
    if n_rows > MAX_ROWS:
        raise TooLargeError(
            f"an estimated kernel trains on at most {MAX_ROWS:,} distinct rows, not {n_rows:,}; "
            "choose some with a sampler, as in --balance herding --per-class 100"
        )


def survival_of(diagonal: np.ndarray, n_qubits: int) -> float:
    """The chance that a circuit runs without error, under global depolarising noise.

    An entry then reads s k + (1 - s) / 2^q, and on the diagonal k is 1 (Hubregtsen et al., Phys. Rev. A 106, 2022).
    """
    floor = 0.5**n_qubits
    return min(1.0, max(0.0, (float(diagonal.mean()) - floor) / (1 - floor)))


def depolarise(matrix: np.ndarray, survival: float, n_qubits: int) -> None:
    if survival != 1:
        matrix *= survival
        matrix += (1 - survival) * 0.5**n_qubits


def mitigate(matrix: np.ndarray, survival: float, n_qubits: int) -> None:
    """Undo `depolarise`. Values are not cut off at 0 and 1, which would bias them."""
    if survival < _LEAST_SURVIVAL:
        raise InputError(
            f"only {survival:.1%} of the circuits run without error, so the kernel is noise; "
            "use fewer qubits or layers, or a better device"
        )
    if survival != 1:
        matrix -= (1 - survival) * 0.5**n_qubits
        matrix /= survival


def repair(gram: np.ndarray) -> float:
    """Make a symmetric matrix the nearest positive semidefinite one. Returns the share by which its trace grew."""
    try:
        cholesky(gram + 1e-12 * len(gram) * np.eye(len(gram)), overwrite_a=True, check_finite=False)
        return 0.0
    except LinAlgError:
        values, vectors = eigh(gram.T, driver="evd", check_finite=False)
    negative = values < 0
    lift = vectors[:, negative] * np.sqrt(-values[negative])
    gram += lift @ lift.T
    return float(-values[negative].sum() / values.sum())
