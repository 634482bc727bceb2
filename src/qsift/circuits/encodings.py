"""Encodings: parameters from which a circuit follows, once the number of features is known."""

from abc import ABC, abstractmethod
from functools import lru_cache

from sklearn.base import BaseEstimator

from qsift.circuits.circuit import Angle, Circuit, Constant, Feature, Gate, Product
from qsift.runtime.checks import positive_number, whole_number
from qsift.runtime.errors import InputError, TooLargeError

MAX_QUBITS = 30
MAX_ANGLES = 100_000


class Encoding(BaseEstimator, ABC):
    """A way to turn a row of features into a quantum state."""

    @abstractmethod
    def circuit(self, n_features: int) -> Circuit:
        """The gates that encode a row of `n_features`."""


class QRA(Encoding):
    """The real-amplitudes encoding: layers of RY rotations with a ladder of CNOTs between them.

    Layer l applies RY(bandwidth * x[l * n_qubits + i]) to qubit i. Between layers come CNOTs from i to
    i + 1, for i = n_qubits - 2 down to 0. This is Qiskit's `real_amplitudes(n_qubits, reps=n_layers - 1)`
    with its parameters bound by index. Places beyond the last feature get the angle zero.

    Parameters
    ----------
    n_qubits : int, default=8
    n_layers : int, optional
        By default, the fewest that hold all features.
    bandwidth : float, default=1.0
        Radians per unit of a feature.

    Examples
    --------
    >>> [gate.name for gate in QRA(n_qubits=2).circuit(n_features=4).gates]
    ['ry', 'ry', 'cx', 'ry', 'ry']
    """

    def __init__(self, n_qubits: int = 8, n_layers: int | None = None, bandwidth: float = 1.0) -> None:
        self.n_qubits = n_qubits
        self.n_layers = n_layers
        self.bandwidth = bandwidth

    def circuit(self, n_features: int) -> Circuit:
        n_features = whole_number("n_features", n_features)
        n_qubits = whole_number("n_qubits", self.n_qubits)
        needed = -(-n_features // n_qubits)
        n_layers = needed if self.n_layers is None else whole_number("n_layers", self.n_layers)
        if n_layers < needed:
            raise InputError(
                f"{n_qubits} qubits x {n_layers} layers hold {n_qubits * n_layers} features, "
                f"but X has {n_features}; use n_layers={needed}"
            )
        if n_qubits > MAX_QUBITS:
            raise TooLargeError(
                f"one state of {n_qubits} qubits would take 2^{n_qubits - 27} GiB of memory; "
                f"the limit is {MAX_QUBITS} qubits, so use fewer qubits and more layers"
            )
        if n_qubits * n_layers > MAX_ANGLES:
            raise TooLargeError(
                f"{n_qubits} qubits x {n_layers} layers pass the limit of {MAX_ANGLES:,} angles; "
                "use fewer layers or features"
            )
        return _real_amplitudes(n_qubits, n_layers, n_features, positive_number("bandwidth", self.bandwidth))


@lru_cache(maxsize=64)
def _real_amplitudes(n_qubits: int, n_layers: int, n_features: int, bandwidth: float) -> Circuit:
    def angle(index: int) -> Angle:
        if index >= n_features:
            return Constant(0.0)
        return Feature(index) if bandwidth == 1 else Product(Constant(bandwidth), Feature(index))

    gates: list[Gate] = []
    for layer in range(n_layers):
        if layer:
            gates += [Gate("cx", (qubit, qubit + 1)) for qubit in reversed(range(n_qubits - 1))]
        gates += [Gate("ry", (qubit,), angle(layer * n_qubits + qubit)) for qubit in range(n_qubits)]
    return Circuit(n_qubits, n_features, tuple(gates))
