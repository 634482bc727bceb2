"""Any circuit as a list of real rotations between pairs of addresses.

- The imaginary parts are the second half of a real state with one hidden qubit more. Multiplying by i turns that
  qubit, so every gate is made of RY, CNOT and X. A circuit that never turns it stays real, at half the cost.
- CNOT and X only relabel amplitudes, and the relabelling is affine over bits. So no amplitude moves: a basis state
  lives at the XOR of an origin and a `mask` for each of its set qubits.
- A qubit takes up an address bit only once it is used.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from qsift.circuits.angles import ZERO, Angle, Constant, total
from qsift.circuits.circuit import Circuit, Gate

HIDDEN = -1


def _phase(angle: float) -> Callable[[int], list[tuple]]:
    return lambda q: [("p", q, Constant(angle))]


def _around_cx(angle: float) -> Callable[[int, int], list[tuple]]:
    return lambda c, t: [("ry", t, Constant(angle)), ("cx", c, t), ("ry", t, Constant(-angle))]


def _controlled(name: str) -> Callable[[int, int, Angle], list[tuple]]:
    return lambda c, t, a: [(name, t, 0.5 * a), ("cx", c, t), (name, t, -0.5 * a), ("cx", c, t)]


# Each gate in terms of others, in order of time: a name, the qubits, and any angle.
_RULES: dict[str, Callable[..., list[tuple]]] = {
    "h": lambda q: [("ry", q, Constant(math.pi / 2)), ("x", q)],
    "z": lambda q: [("ry", q, Constant(math.pi)), ("x", q)],
    "y": lambda q: [("ry", q, Constant(math.pi)), ("gphase", Constant(math.pi / 2))],
    "rz": lambda q, a: [("cx", q, HIDDEN), ("ry", HIDDEN, -a), ("cx", q, HIDDEN)],
    "rx": lambda q, a: [("cx", HIDDEN, q), ("ry", HIDDEN, -a), ("cx", HIDDEN, q)],
    "p": lambda q, a: [("rz", q, a), ("gphase", 0.5 * a)],
    "s": _phase(math.pi / 2),
    "sdg": _phase(-math.pi / 2),
    "t": _phase(math.pi / 4),
    "tdg": _phase(-math.pi / 4),
    "sx": lambda q: [("rx", q, Constant(math.pi / 2)), ("gphase", Constant(math.pi / 4))],
    "cz": _around_cx(math.pi / 2),
    "ch": _around_cx(math.pi / 4),
    "cy": lambda c, t: [("sdg", t), ("cx", c, t), ("s", t)],
    "swap": lambda a, b: [("cx", a, b), ("cx", b, a), ("cx", a, b)],
    "cry": _controlled("ry"),
    "crz": _controlled("rz"),
    "crx": lambda c, t, a: [("h", t), ("crz", c, t, a), ("h", t)],
    "cp": lambda c, t, a: [("p", c, 0.5 * a), ("crz", c, t, a)],
}


def parity(bits: int) -> int:
    return bits.bit_count() & 1


class Rotation(NamedTuple):
    """RY between each address and that address XOR `mask`."""

    angle: Angle
    mask: int
    reader: int  # the qubit's value at an address is the parity of the bits that this selects,
    flipped: int  # XOR this
    n_bits: int  # of the addresses in use
    grows: bool = False  # whether the qubit was |0> until now, so that the upper half is still to be written

    def value_at(self, address: int) -> int:
        return parity(self.reader & address) ^ self.flipped


class Register:
    """Follows a circuit's gates, and keeps their rotations and where each qubit has ended."""

    def __init__(self, circuit: Circuit) -> None:
        self.rotations: list[Rotation] = []
        self.masks: dict[int, int] = {}
        self.origin = 0
        self._readers: dict[int, int] = {}
        self._phases: list[Angle] = []
        for gate in circuit.gates:
            self._apply(*_flat(gate))
        self._apply("ry", HIDDEN, 2 * total(self._phases))  # phases commute with everything
        for qubit in range(circuit.n_qubits):
            self._use(qubit)

    def _apply(self, name: str, *operands: Angle | int) -> None:
        match name, *operands:
            case (*_, Constant(0.0)):
                pass
            case ("gphase", Angle() as angle):
                self._phases.append(angle)
            case ("x", int(qubit)):
                self._use(qubit)
                self.origin ^= self.masks[qubit]
            case ("cx", int(control), int(target)):
                if control in self.masks:
                    self._use(target)
                    self.masks[control] ^= self.masks[target]
                    self._readers[target] ^= self._readers[control]
            case ("ry", int(qubit), Angle() as angle):
                if not self._use(qubit, angle):
                    reader, n_bits = self._readers[qubit], len(self.masks)
                    self.rotations.append(
                        Rotation(angle, self.masks[qubit], reader, parity(reader & self.origin), n_bits)
                    )
            case _:
                for step in _RULES[name](*operands):
                    self._apply(*step)

    def _use(self, qubit: int, angle: Angle = ZERO) -> bool:
        """Give a new qubit an address bit, and say whether it was new."""
        if qubit in self.masks:
            return False
        self.masks[qubit] = self._readers[qubit] = bit = 1 << len(self.masks)
        self.rotations.append(Rotation(angle, bit, bit, 0, len(self.masks), grows=True))
        return True


def _flat(gate: Gate) -> tuple:
    return gate.name, *gate.qubits, *([] if gate.angle is None else [gate.angle])
