"""The circuit whose chance of all zeros is the fidelity of two rows."""

from qsift.circuits.angles import Angle, Constant, Feature, Operation, folding
from qsift.circuits.circuit import Circuit, Gate

_INVERSES = {"s": "sdg", "sdg": "s", "t": "tdg", "tdg": "t"}


def overlap_circuit(circuit: Circuit) -> Circuit:
    """U(y)† U(x), with the features of y after those of x. Gates that meet in the middle cancel or merge."""
    second = folding(lambda a: Feature(a.index + circuit.n_features) if isinstance(a, Feature) else a, Operation)
    forward = [gate for gate in circuit.gates if gate.qubits and gate.angle != Constant(0.0)]
    front, middle, back, blocked = list(forward), [], [], set[int]()
    for index, gate in reversed(list(enumerate(forward))):
        if blocked.isdisjoint(gate.qubits):  # it touches its own inverse
            del front[index]
            if gate.angle and second(gate.angle) != gate.angle:
                middle.append(gate._replace(angle=gate.angle - second(gate.angle)))
                blocked.update(gate.qubits)
        else:
            back += _inverse(gate, gate.angle and second(gate.angle))
            blocked.update(gate.qubits)
    return Circuit(circuit.n_qubits, 2 * circuit.n_features, (*front, *middle, *back))


def _inverse(gate: Gate, angle: Angle | None) -> list[Gate]:
    if gate.name == "sx":
        return [gate, Gate("x", gate.qubits)]
    return [Gate(_INVERSES.get(gate.name, gate.name), gate.qubits, angle and -angle)]
