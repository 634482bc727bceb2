"""The feature maps of Havlíček et al. (Nature 567, 2019), gate for gate as in Qiskit. Each feature gets a qubit."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import pairwise
from operator import mul

from qsift.circuits.angles import Angle, Constant
from qsift.circuits.circuit import Gate, check_size
from qsift.circuits.encodings import Encoding
from qsift.circuits.entanglement import blocks
from qsift.runtime.checks import whole_number
from qsift.runtime.errors import InputError


class PauliEncoding(Encoding):
    """Qiskit's `pauli_feature_map`: `reps` times, Hadamards and then a rotation about each Pauli string.

    The angle is 2 x_i on one qubit, and 2 (pi - x_i)(pi - x_j)... on several, where x is bandwidth * feature.

    Parameters
    ----------
    paulis : sequence of str, default=("Z", "YY")
        Strings of X, Y and Z, read from the right as in Qiskit.
    reps : int, default=2
    bandwidth : float, default=1.0
    entanglement : {"full", "linear", "reverse_linear", "circular", "none"}, default="full"

    Examples
    --------
    >>> [gate.name for gate in PauliEncoding(["ZX"], reps=1).circuit(2).gates]
    ['h', 'h', 'h', 'cx', 'p', 'cx', 'h']
    """

    def __init__(
        self, paulis: Sequence[str] = ("Z", "YY"), reps: int = 2, bandwidth: float = 1.0, entanglement: str = "full"
    ) -> None:
        self.paulis = paulis
        self.reps = reps
        self.bandwidth = bandwidth
        self.entanglement = entanglement

    def qubits(self, n_features: int) -> int:
        return n_features

    def gates(self, x: list[Angle]) -> Iterator[Gate]:
        paulis = [self.paulis] if isinstance(self.paulis, str) else self.paulis
        if not paulis or not all(isinstance(each, str) and re.fullmatch("[XYZ]+", each) for each in paulis):
            raise InputError(f"paulis must be strings of X, Y and Z, such as ['Z', 'ZZ']; got {self.paulis!r}")
        if self.entanglement == "full":
            check_size(len(x), sum(math.comb(len(x), len(pauli)) for pauli in paulis))
        for _ in range(whole_number("reps", self.reps)):
            yield from (Gate("h", (qubit,)) for qubit in range(len(x)))
            for pauli in paulis:
                for qubits in blocks(self.entanglement, len(x), len(pauli)):
                    value = reduce(mul, (math.pi - x[qubit] for qubit in qubits)) if qubits[1:] else x[qubits[0]]
                    yield from _rotation(pauli[::-1], qubits, 2 * value)


def _rotation(axes: str, qubits: tuple[int, ...], angle: Angle) -> list[Gate]:
    def basis(sign: int) -> list[Gate]:
        changes = {"X": ("h", None), "Y": ("rx", Constant(sign * math.pi / 2))}
        return [Gate(changes[a][0], (q,), changes[a][1]) for a, q in zip(axes, qubits, strict=True) if a in changes]

    parity = [Gate("cx", pair) for pair in pairwise(qubits)]
    return [*basis(1), *parity, Gate("p", qubits[-1:], angle), *parity[::-1], *basis(-1)]


class ZZEncoding(PauliEncoding):
    """Qiskit's `zz_feature_map`, which is `PauliEncoding(["Z", "ZZ"])`."""

    paulis = ("Z", "ZZ")

    def __init__(self, reps: int = 2, bandwidth: float = 1.0, entanglement: str = "full") -> None:
        self.reps = reps
        self.bandwidth = bandwidth
        self.entanglement = entanglement


class ZEncoding(PauliEncoding):
    """Qiskit's `z_feature_map`, which is `PauliEncoding(["Z"])`."""

    paulis, entanglement = ("Z",), "none"

    def __init__(self, reps: int = 2, bandwidth: float = 1.0) -> None:
        self.reps = reps
        self.bandwidth = bandwidth
