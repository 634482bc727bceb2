"""A circuit is an immutable list of gates whose angles are expression trees over the features."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Feature:
    """The value in one column of a row."""

    index: int


@dataclass(frozen=True)
class Constant:
    """A fixed number."""

    value: float


@dataclass(frozen=True)
class Product:
    """One expression times another."""

    left: "Angle"
    right: "Angle"


Angle = Feature | Constant | Product


@dataclass(frozen=True)
class Gate:
    """A gate under its OpenQASM name. A controlled gate lists the control first; angles are in radians."""

    name: Literal["ry", "cx"]
    qubits: tuple[int, ...]
    angle: Angle | None = None


@dataclass(frozen=True)
class Circuit:
    """Gates applied in order to |0...0>. Qubit 0 is the lowest bit of an amplitude's index, as in Qiskit."""

    n_qubits: int
    n_features: int
    gates: tuple[Gate, ...]

    def __hash__(self) -> int:
        # Every block of rows looks its circuit up in a cache, and hashing all gates would cost more than a row.
        return hash((self.n_qubits, self.n_features, len(self.gates), self.gates[:1]))
