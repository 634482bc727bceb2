"""Angles as a tape of steps, each of which reads earlier values only, and its compiled evaluation on lanes."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from qsift.circuits.angles import DERIVATIVES, ZERO, Angle, Feature, Operation, folding
from qsift.runtime.jit import compiled, frozen, inlined
from qsift.runtime.lane_math import scratch
from qsift.runtime.lanes import LANES, load, splat, store

_KINDS = {name: kind for kind, name in enumerate(["feature", "constant", *DERIVATIVES])}
FEATURE, CONSTANT, _ADD, _MULTIPLY, _DIVIDE, _POWER, _ARCTAN2, _HYPOT = range(8)
_SIN, _COS, _TAN, _ARCSIN, _ARCCOS, _ARCTAN, _EXP, _LOG, _ABS = range(8, 17)


class Tape(NamedTuple):
    steps: np.ndarray  # (values, 3): the kind, and two operands
    constants: np.ndarray  # (values,)
    slopes: np.ndarray  # (values that the angles need, 2): the values that are the derivatives by the two operands


def record(angles: Iterable[Angle], with_slopes: bool = False) -> tuple[Tape, list[int]]:
    """The tape that computes each distinct expression once, and the place on it of each angle."""
    steps: list[tuple[int, int, int]] = []
    values: list[Angle] = []

    def add(value: Angle, kind: int, left: int = 0, right: int = 0) -> int:
        steps.append((kind, left, right))
        values.append(value)
        return len(steps) - 1

    place = folding(
        lambda leaf: add(leaf, FEATURE, leaf.index) if isinstance(leaf, Feature) else add(leaf, CONSTANT),
        lambda name, *places: add(Operation(name, *(values[each] for each in places)), _KINDS[name], *places),
    )
    slots = [place(angle) for angle in angles]
    derivatives = [
        DERIVATIVES[value.name](value, *value.operands) if isinstance(value, Operation) else ()
        for value in (values if with_slopes else [])
    ]
    slopes = [[place(slope) for slope in (*some, ZERO, ZERO)[:2]] for some in derivatives]
    constants = np.array([getattr(value, "value", 0.0) for value in values], dtype=np.float64)
    return Tape(np.array(steps, np.int64).reshape(-1, 3), constants, np.array(slopes, np.int64).reshape(-1, 2)), slots


@compiled
def _scalar(kind: int, a: float, b: float) -> float:
    if kind <= _HYPOT:
        return a**b if kind == _POWER else math.atan2(a + 0.0, b + 0.0) if kind == _ARCTAN2 else math.hypot(a, b)
    if kind <= _TAN:
        return math.sin(a) if kind == _SIN else math.cos(a) if kind == _COS else math.tan(a)
    if kind <= _ARCTAN:
        return math.asin(a) if kind == _ARCSIN else math.acos(a) if kind == _ARCCOS else math.atan(a)
    return math.exp(a) if kind == _EXP else np.log(a) if kind == _LOG else abs(a) if kind == _ABS else np.sign(a)


@inlined
def evaluate(tape: Tape, X: np.ndarray, row: int, values: np.ndarray) -> None:
    """Fill `values` for the eight rows from `row` on; the last row fills any spare lanes."""
    steps = tape.steps
    for slot in range(len(steps)):
        kind, at, left, right = steps[slot, 0], slot * LANES, steps[slot, 1] * LANES, steps[slot, 2] * LANES
        if kind == FEATURE:
            for offset in range(LANES):
                values[np.uint64(at + offset)] = X[np.uint64(min(row + offset, len(X) - 1)), np.uint64(steps[slot, 1])]
        elif kind == CONSTANT:
            store(values, at, splat(tape.constants[slot]))
        elif kind == _MULTIPLY:
            store(values, at, load(values, left) * load(values, right))
        elif kind == _ADD:
            store(values, at, load(values, left) + load(values, right))
        elif kind == _DIVIDE:
            store(values, at, load(values, left) / load(values, right))
        else:
            for offset in range(LANES):
                values[at + offset] = _scalar(kind, values[left + offset], values[right + offset])


@inlined
def pull_back(tape: Tape, values: np.ndarray, pulls: np.ndarray, row: int, out: np.ndarray) -> None:
    """From the derivatives `pulls` by the angles, add those by the features to eight rows of `out`."""
    for slot in range(len(tape.slopes) - 1, -1, -1):
        kind = tape.steps[slot, 0]
        if kind == FEATURE:
            for offset in range(min(LANES, len(out) - row)):
                out[row + offset, tape.steps[slot, 1]] += pulls[slot * LANES + offset]
        elif kind != CONSTANT:
            for side in range(2 if kind <= _HYPOT else 1):
                at, slope = tape.steps[slot, 1 + side] * LANES, load(values, tape.slopes[slot, side] * LANES)
                store(pulls, at, load(pulls, at) + load(pulls, slot * LANES) * slope)


def angle_values(angles: list[Angle], X: np.ndarray) -> np.ndarray:
    """The value of each angle for each row of a checked matrix."""
    tape, slots = record(angles)
    out = np.empty((len(X), len(angles)))
    _write_values(tape, np.array(slots, np.int64), frozen(X), out)
    return out


@compiled
def _write_values(tape: Tape, slots: np.ndarray, X: np.ndarray, out: np.ndarray) -> None:
    values = scratch(len(tape.steps) * LANES)
    for row in range(0, len(X), LANES):
        evaluate(tape, X, row, values)
        for offset in range(min(LANES, len(X) - row)):
            for index in range(len(slots)):
                out[row + offset, index] = values[slots[index] * LANES + offset]
