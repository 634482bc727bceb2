"""Grouping a circuit's rotations into passes over the state, as the flat arrays that the compiled simulator runs.

- A rotation on a qubit that is still |0> only doubles the part of the state that is in use.
- Two rotations in a row on different qubits share one pass.
- A run of rotations between the same addresses is one rotation whose angle varies with the address, and a
  Walsh-Hadamard transform gives all those angles. A whole layer of phase gates is such a run.
"""

from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np

from qsift.circuits.circuit import Circuit
from qsift.simulate.rotations import HIDDEN, Register, Rotation, parity
from qsift.simulate.tape import Tape, record

GROW, ROTATE, ROTATE_TWO, MULTIPLEX = range(4)
_SHORTEST_RUN = 8  # a sine and cosine for every pair cost about as much as this many passes


class Passes(NamedTuple):
    # (passes, 5): the kind, the tape's values of two angles (for MULTIPLEX, its range of `terms`), the address bits
    # in use, and the first address
    table: np.ndarray
    masks: np.ndarray  # (passes, bits + 1): the rotated qubits' masks, then steps that reach all other addresses
    terms: np.ndarray  # (terms, 3): the tape's value, its place in the transform, and its sign


class Program(NamedTuple):
    """A lowered circuit."""

    tape: Tape
    angle_slots: np.ndarray  # the tape's values that gates use as angles
    passes: Passes
    final_masks: np.ndarray  # for each bit of an index into the output; a complex state's lowest is the hidden qubit
    origin: int
    n_qubits: int

    @property
    def dtype(self) -> type:
        return np.complex128 if len(self.final_masks) > self.n_qubits else np.float64

    @property
    def width(self) -> int:
        """The real numbers in a state."""
        return 1 << len(self.final_masks)


@lru_cache(maxsize=64)
def lower(circuit: Circuit, for_gradients: bool = False) -> Program:
    """Turn a circuit into passes. `for_gradients`, each rotation has its own, and the tape has derivatives."""
    register = Register(circuit)
    rotations = register.rotations
    tape, slots = record([each.angle for each in rotations], for_gradients)
    slot_of = {each.angle: slot for each, slot in zip(rotations, slots, strict=True)}
    table, masks, terms = [], [], list[tuple[int, int, int]]()
    for group in [[each] for each in rotations] if for_gradients else _groups(rotations):
        first, last = group[0], group[-1]
        start, steps = _walk(group if len(group) == 2 else group[:1])
        kind, operands = GROW if first.grows else len(group), (slot_of[first.angle], slot_of[last.angle])
        if len(group) > 2:
            kind, operands = MULTIPLEX, (len(terms), len(terms) + len(group))
            for each in group:
                place = sum(parity(each.reader & step) << bit for bit, step in enumerate(steps[1:]))
                terms.append((slot_of[each.angle], place, 1 - 2 * each.value_at(start)))
        table.append([kind, *operands, first.n_bits, start])
        masks.append(steps + [0] * (len(register.masks) + 1 - len(steps)))
    passes = Passes(np.array(table, np.int64), np.array(masks, np.int64), np.array(terms, np.int64).reshape(-1, 3))
    final_masks = [register.masks[qubit] for qubit in range(HIDDEN, circuit.n_qubits) if qubit in register.masks]
    return Program(tape, np.unique(slots), passes, np.array(final_masks, np.int64), register.origin, circuit.n_qubits)


def _groups(rotations: list[Rotation]) -> list[list[Rotation]]:
    groups: list[list[Rotation]] = []
    for _, found in groupby(rotations, lambda each: (each.mask, each.n_bits, each.grows)):
        if len(run := list(found)) >= _SHORTEST_RUN:
            groups.append(run)
            continue
        for each in run:
            if groups and len(groups[-1]) == 1 and _independent(groups[-1][0], each):
                groups[-1].append(each)
            else:
                groups.append([each])
    return groups


def _independent(a: Rotation, b: Rotation) -> bool:
    return not (a.grows or b.grows or parity(a.reader & b.mask) or parity(b.reader & a.mask))


def _walk(rotations: list[Rotation]) -> tuple[int, list[int]]:
    """An address where the rotated qubits are 0, their masks, and steps that leave them 0 and span the rest."""
    start, steps = 0, [1 << bit for bit in range(rotations[0].n_bits)]
    for each in rotations:
        start ^= each.mask * each.value_at(start)
        pivot = next(step for step in steps if parity(each.reader & step))
        steps = [step ^ pivot * parity(each.reader & step) for step in steps if step != pivot]
    return start, [each.mask for each in rotations] + steps
