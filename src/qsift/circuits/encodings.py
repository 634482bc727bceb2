"""Encodings: parameters from which a circuit follows, once the number of features is known."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING, Any

from sklearn.base import BaseEstimator

from qsift.circuits.angles import ZERO, Angle, Feature
from qsift.circuits.circuit import MAX_GATES, Circuit, Gate, check_size
from qsift.circuits.entanglement import blocks
from qsift.circuits.spelling import openqasm
from qsift.runtime.checks import positive_number, whole_number
from qsift.runtime.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Encoding(BaseEstimator, ABC):
    """A way to turn a row of features into a quantum state. A new one defines its qubits and its gates."""

    bandwidth: Any

    @abstractmethod
    def qubits(self, n_features: int) -> int:
        """How many qubits a row of `n_features` takes."""

    @abstractmethod
    def gates(self, x: list[Angle]) -> Iterable[Gate]:
        """The gates for a row whose features, already multiplied by the bandwidth, are `x`."""

    def circuit(self, n_features: int) -> Circuit:
        """The gates that encode a row of `n_features`."""
        if not isinstance(pattern := getattr(self, "entanglement", ""), str):
            raise InputError(
                f"entanglement must be a name such as 'linear', got {pattern!r}; for pairs, use from_qiskit"
            )
        settings = tuple(
            (name, tuple(value) if isinstance(value, list) else value) for name, value in vars(self).items()
        )
        return _circuit(type(self), whole_number("n_features", n_features), settings, repr(settings))

    def draw(self, n_features: int) -> "Figure":
        """The circuit as a Matplotlib figure."""
        from qsift.circuits.drawing import circuit_figure

        return circuit_figure(self.circuit(n_features))

    def to_qasm(self, n_features: int) -> str:
        """The circuit in OpenQASM 3, with an input for each feature."""
        return openqasm(self.circuit(n_features))


@lru_cache(maxsize=64)
def _circuit(kind: type[Encoding], n_features: int, settings: tuple, spelled: str) -> Circuit:
    """`spelled` keeps 1, 1.0 and True apart, of which only some may be valid."""
    encoding = kind.__new__(kind)
    encoding.__dict__ = dict(settings)
    n_qubits, bandwidth = encoding.qubits(n_features), getattr(encoding, "bandwidth", None)
    check_size(n_qubits, n_features)
    factor = 1.0 if bandwidth is None else positive_number("bandwidth", bandwidth)
    gates = encoding.gates([factor * Feature(index) for index in range(n_features)])
    return Circuit(n_qubits, n_features, tuple(islice(gates, MAX_GATES + 1)))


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
    entanglement : {"reverse_linear", "linear", "circular", "full", "none"}, default="reverse_linear"

    Examples
    --------
    >>> [gate.name for gate in QRA(n_qubits=2).circuit(n_features=4).gates]
    ['ry', 'ry', 'cx', 'ry', 'ry']
    """

    def __init__(
        self,
        n_qubits: int = 8,
        n_layers: int | None = None,
        bandwidth: float = 1.0,
        entanglement: str = "reverse_linear",
    ) -> None:
        self.n_qubits = n_qubits
        self.n_layers = n_layers
        self.bandwidth = bandwidth
        self.entanglement = entanglement

    def qubits(self, n_features: int) -> int:
        return whole_number("n_qubits", self.n_qubits)

    def gates(self, x: list[Angle]) -> Iterator[Gate]:
        n_qubits = self.qubits(len(x))
        needed, pairs = -(-len(x) // n_qubits), blocks(self.entanglement, n_qubits)
        n_layers = needed if self.n_layers is None else whole_number("n_layers", self.n_layers)
        if n_layers < needed:
            raise InputError(
                f"{n_qubits} qubits x {n_layers} layers hold {n_qubits * n_layers} features, "
                f"but X has {len(x)}; use n_layers={needed}"
            )
        angles = iter(x)
        for layer in range(n_layers):
            yield from (Gate("cx", pair) for pair in pairs if layer)
            yield from (Gate("ry", (qubit,), next(angles, ZERO)) for qubit in range(n_qubits))


class AngleEncoding(Encoding):
    """One qubit for each feature, turned by bandwidth * x about the axis `rotation`, "x" or "y".

    Examples
    --------
    >>> AngleEncoding().circuit(3)
    Circuit(3 qubits, 3 features, 3 gates)
    """

    def __init__(self, rotation: str = "y", bandwidth: float = 1.0) -> None:
        self.rotation = rotation
        self.bandwidth = bandwidth

    def qubits(self, n_features: int) -> int:
        return n_features

    def gates(self, x: list[Angle]) -> list[Gate]:
        if self.rotation not in ("x", "y"):
            raise InputError(f"rotation must be 'x' or 'y', got {self.rotation!r}; about z, use ZEncoding")
        return [Gate(f"r{self.rotation}", (qubit,), angle) for qubit, angle in enumerate(x)]


class Reuploading(Encoding):
    """Data re-uploading: all features enter the circuit `reps` times.

    A block gives each qubit two features, as RY and then RZ, and CNOTs stand between blocks.

    Parameters
    ----------
    n_qubits : int, default=4
    reps : int, default=2
    bandwidth : float, default=1.0
    entanglement : {"linear", "reverse_linear", "circular", "full", "none"}, default="linear"

    Examples
    --------
    >>> [gate.name for gate in Reuploading(n_qubits=1).circuit(2).gates]
    ['ry', 'rz', 'ry', 'rz']
    """

    def __init__(self, n_qubits: int = 4, reps: int = 2, bandwidth: float = 1.0, entanglement: str = "linear") -> None:
        self.n_qubits = n_qubits
        self.reps = reps
        self.bandwidth = bandwidth
        self.entanglement = entanglement

    def qubits(self, n_features: int) -> int:
        return whole_number("n_qubits", self.n_qubits)

    def gates(self, x: list[Angle]) -> Iterator[Gate]:
        n_qubits = self.qubits(len(x))
        pairs = blocks(self.entanglement, n_qubits)
        for rep in range(whole_number("reps", self.reps)):
            for index, angle in enumerate(x):
                yield from (Gate("cx", pair) for pair in pairs if (rep or index) and index % (2 * n_qubits) == 0)
                yield Gate("rz" if index // n_qubits % 2 else "ry", (index % n_qubits,), angle)


class FixedCircuit(Encoding):
    """A circuit with a set number of features, as `from_qiskit` returns it.

    Parameters
    ----------
    definition : Circuit
    bandwidth : float, default=1.0
        Multiplies every feature.
    """

    def __init__(self, definition: Circuit, bandwidth: float = 1.0) -> None:
        self.definition = definition
        self.bandwidth = bandwidth

    def qubits(self, n_features: int) -> int:
        return self.definition.n_qubits

    def gates(self, x: list[Angle]) -> tuple[Gate, ...]:
        if len(x) != (wanted := self.definition.n_features):
            raise InputError(
                f"the circuit has {wanted} parameters, but X has {len(x)} features; they must match, "
                "and training leaves out constant columns"
            )
        return self.definition.with_angles(lambda leaf: x[leaf.index] if isinstance(leaf, Feature) else leaf).gates
