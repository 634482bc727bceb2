"""Lowering a circuit to the flat arrays that the compiled simulator runs.

Three rewrites remove most of the work:

- A CNOT only relabels amplitudes, and the relabelling is linear over bits. So no amplitude moves: each
  qubit keeps a `mask`, and a basis state lives at the XOR of the masks of its set qubits.
- A rotation on a qubit that is still |0> only doubles the part of the state that is in use.
- Two rotations in a row on different qubits share one pass over the state.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from qsift.circuits.circuit import Angle, Circuit, Constant, Feature, Product

FEATURE, CONSTANT, PRODUCT = range(3)
GROW, ROTATE, ROTATE_TWO = range(3)


class Program(NamedTuple):
    """A lowered circuit."""

    tape: np.ndarray  # (values, 3): operation and two operands; a value reads earlier values only
    constants: np.ndarray  # (values,)
    angle_slots: np.ndarray  # the tape values that gates use as angles
    passes: np.ndarray  # (passes, 4): kind, the tape values of two angles, and the qubits in use
    masks: np.ndarray  # (passes, qubits + 1): the rotated qubits' masks, then the others in use, then zeros
    final_masks: np.ndarray  # (qubits,)

    @property
    def n_qubits(self) -> int:
        return len(self.final_masks)


class _Tape:
    """Expressions in order of evaluation, each distinct one once."""

    def __init__(self) -> None:
        self.slots: dict[Angle, int] = {}
        self.steps: list[tuple[int, int, int]] = []
        self.constants: list[float] = []

    def slot(self, angle: Angle) -> int:
        if angle not in self.slots:
            match angle:
                case Feature(index):
                    step, constant = (FEATURE, index, 0), 0.0
                case Constant(value):
                    step, constant = (CONSTANT, 0, 0), value
                case Product(left, right):
                    step, constant = (PRODUCT, self.slot(left), self.slot(right)), 0.0
            self.slots[angle] = len(self.steps)
            self.steps.append(step)
            self.constants.append(constant)
        return self.slots[angle]


@lru_cache(maxsize=64)
def lower(circuit: Circuit) -> Program:
    """Turn a circuit into passes over the state."""
    tape = _Tape()
    in_use: dict[int, int] = {}  # qubit -> mask
    passes: list[list[int]] = []
    masks: list[list[int]] = []
    unpaired: int | None = None  # the qubit of the last pass, while another rotation may join it

    def add_pass(kind: int, slots: list[int], qubits: list[int]) -> None:
        order = qubits + [qubit for qubit in in_use if qubit not in qubits]
        passes.append([kind, slots[0], slots[-1], len(order)])
        masks.append([in_use[qubit] for qubit in order] + [0] * (circuit.n_qubits + 1 - len(order)))

    def grow(qubit: int, angle: Angle) -> None:
        in_use[qubit] = 1 << len(in_use)
        add_pass(GROW, [tape.slot(angle)], [qubit])

    for gate in circuit.gates:
        if gate.angle == Constant(0.0):
            continue
        waiting, unpaired = unpaired, None
        target = gate.qubits[-1]
        if gate.angle is None:
            for qubit in gate.qubits:
                if qubit not in in_use:
                    grow(qubit, Constant(0.0))
            in_use[gate.qubits[0]] ^= in_use[target]
        elif target not in in_use:
            grow(target, gate.angle)
        elif waiting is not None and waiting != target:
            masks.pop()
            add_pass(ROTATE_TWO, [passes.pop()[1], tape.slot(gate.angle)], [waiting, target])
        else:
            add_pass(ROTATE, [tape.slot(gate.angle)], [target])
            unpaired = target
    for qubit in range(circuit.n_qubits):
        if qubit not in in_use:
            grow(qubit, Constant(0.0))
    return Program(
        np.array(tape.steps, dtype=np.int64),
        np.array(tape.constants),
        np.unique(np.array(passes, dtype=np.int64)[:, 1:3]),
        np.array(passes, dtype=np.int64),
        np.array(masks, dtype=np.int64),
        np.array([in_use[qubit] for qubit in range(circuit.n_qubits)], dtype=np.int64),
    )
