"""A circuit is an immutable list of gates whose angles are expression trees over the features."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

from qsift.circuits.angles import DERIVATIVES, Angle, Constant, Feature, Operation, folding
from qsift.runtime.errors import InputError, TooLargeError

MAX_QUBITS = 30
MAX_GATES = 200_000
MAX_NESTING = 100

# OpenQASM's names, with the number of qubits. Qiskit's other gates are expanded into these on import.
FIXED_GATES = dict.fromkeys(["x", "y", "z", "h", "s", "sdg", "t", "tdg", "sx"], 1)
FIXED_GATES |= dict.fromkeys(["cx", "cy", "cz", "ch", "swap"], 2)
TURNING_GATES = (
    {"gphase": 0} | dict.fromkeys(["rx", "ry", "rz", "p"], 1) | dict.fromkeys(["crx", "cry", "crz", "cp"], 2)
)


class Gate(NamedTuple):
    """A controlled gate lists the control first. Angles are in radians."""

    name: str
    qubits: tuple[int, ...]
    angle: Angle | None = None


def check_size(n_qubits: int, n_gates: int) -> None:
    """Refuse a circuit past the limits, before its gates are made."""
    if n_qubits > MAX_QUBITS:
        raise TooLargeError(
            f"one state of {n_qubits} qubits would take 2^{n_qubits - 27} GiB of memory; "
            f"the limit is {MAX_QUBITS} qubits, so use fewer qubits or fewer features"
        )
    if n_gates > MAX_GATES:
        raise TooLargeError(f"the circuit passes the limit of {MAX_GATES:,} gates; use fewer layers or features")


@dataclass(frozen=True, repr=False)
class Circuit:
    """Gates applied in order to |0...0>. Qubit 0 is the lowest bit of an amplitude's index, as in Qiskit."""

    n_qubits: int
    n_features: int
    gates: tuple[Gate, ...]

    def __post_init__(self) -> None:
        check_size(self.n_qubits, len(self.gates))
        nesting = folding(self._check_leaf, lambda _, *depths: 1 + max(depths))
        for name, qubits, angle in self.gates:
            wanted = (FIXED_GATES if angle is None else TURNING_GATES).get(name)
            if not wanted == len(qubits) == len(set(qubits) & set(range(self.n_qubits))):
                raise InputError(f"a circuit of {self.n_qubits} qubits cannot hold the gate {name} on {qubits}")
            if angle is not None and nesting(angle) > MAX_NESTING:
                raise TooLargeError(f"an angle is nested more than {MAX_NESTING} levels deep; simplify it")

    def _check_leaf(self, leaf: Feature | Constant) -> int:
        if not (leaf.index in range(self.n_features) if isinstance(leaf, Feature) else math.isfinite(leaf.value)):
            raise InputError(f"a circuit of {self.n_features} features cannot hold {leaf}")
        return 0

    def __hash__(self) -> int:
        # Every block of rows looks its circuit up in a cache, and hashing all gates would cost more than a row.
        return hash((self.n_qubits, self.n_features, len(self.gates), self.gates[:: 1 + len(self.gates) // 3]))

    def __deepcopy__(self, memo: dict) -> Self:
        return self

    def __repr__(self) -> str:
        return f"Circuit({self.n_qubits} qubits, {self.n_features} features, {len(self.gates)} gates)"

    @cached_property
    def entangles(self) -> bool:
        """Whether any gate joins two qubits."""
        return any(len(gate.qubits) > 1 for gate in self.gates)

    def with_angles(self, leaf: Any, combine: Any = Operation) -> "Circuit":
        """The same gates, with each angle rebuilt by `folding`."""
        fold = folding(leaf, combine)
        gates = tuple(gate._replace(angle=gate.angle and fold(gate.angle)) for gate in self.gates)
        return Circuit(self.n_qubits, self.n_features, gates)

    def to_plain(self) -> dict[str, Any]:
        """As JSON can hold it: a list of expressions that refer to earlier ones, and gates that refer to these."""
        values: list[list] = []

        def add(*entry: Any) -> int:
            values.append(list(entry))
            return len(values) - 1

        place = folding(lambda a: add("feature", a.index) if isinstance(a, Feature) else add("constant", a.value), add)
        gates = [[name, list(qubits), angle and place(angle)] for name, qubits, angle in self.gates]
        return {"n_qubits": self.n_qubits, "n_features": self.n_features, "values": values, "gates": gates}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        values: list[Angle] = []
        for name, *operands in plain["values"]:
            if name in ("feature", "constant"):
                values.append(Feature(int(*operands)) if name == "feature" else Constant(float(*operands)))
            else:
                values.append(Operation(name, *(values[place] for place in operands)))
                DERIVATIVES[name](values[-1], *(values[place] for place in operands))  # the name and count must fit
        gates = (Gate(name, tuple(qubits), None if at is None else values[at]) for name, qubits, at in plain["gates"])
        return cls(int(plain["n_qubits"]), int(plain["n_features"]), tuple(gates))
