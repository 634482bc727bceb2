"""The compiled simulator. Eight rows run side by side, so each gate is a vector operation across rows."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from qsift.runtime.jit import compiled, inlined
from qsift.runtime.lane_math import SINCOS_RANGE, scratch, sincos, transposed
from qsift.runtime.lanes import LANES, any_less, load, splat, store
from qsift.simulate.program import GROW, ROTATE, ROTATE_TWO, Passes, Program
from qsift.simulate.tape import evaluate


class Workspace(NamedTuple):
    """All but `homes` hold eight rows, side by side."""

    state: np.ndarray
    values: np.ndarray  # of the tape
    sines: np.ndarray  # of half of each value that is an angle
    cosines: np.ndarray
    spread: np.ndarray  # the angles of a multiplexed rotation
    homes: np.ndarray  # where in `state` each number of the output lies


@compiled
def workspace(program: Program) -> Workspace:
    size, n_values = 1 << len(program.final_masks), len(program.tape.steps) * LANES
    homes = np.full(size, program.origin * LANES)
    for bit in range(len(program.final_masks)):
        for index in range(1 << bit):
            homes[index + (1 << bit)] = homes[index] ^ program.final_masks[bit] * LANES
    spread = scratch(size // 2 * LANES if len(program.passes.terms) else 0)
    return Workspace(scratch(size * LANES), scratch(n_values), scratch(n_values), scratch(n_values), spread, homes)


@inlined
def _half_angles(slots: np.ndarray, values: np.ndarray, sines: np.ndarray, cosines: np.ndarray) -> None:
    for index in range(len(slots)):
        at = slots[index] * LANES
        half = load(values, at) * 0.5
        sine, cosine = sincos(half)
        store(sines, at, sine)
        store(cosines, at, cosine)
        if any_less(SINCOS_RANGE**2, half * half):
            for each in range(at, at + LANES):
                if abs(values[each] * 0.5) > SINCOS_RANGE:
                    sines[each], cosines[each] = math.sin(values[each] * 0.5), math.cos(values[each] * 0.5)


@inlined
def turn(zero: Any, one: Any, sine: Any, cosine: Any) -> tuple[Any, Any]:
    return cosine * zero - sine * one, sine * zero + cosine * one


@inlined
def next_step(masks: np.ndarray, index: int, n_rotated: int, step: int) -> int:
    """A pass visits the addresses of the qubits that it leaves alone in Gray-code order: one XOR a step."""
    return masks[index, np.uint64(n_rotated + trailing_zeros(step))] * LANES


@compiled
def _multiplex(passes: Passes, index: int, room: Workspace) -> None:
    table, spread, state = passes.table, room.spread, room.state
    n_pairs, at, first = 1 << (table[index, 3] - 1), table[index, 4] * LANES, passes.masks[index, 0] * LANES
    spread[: n_pairs * LANES] = 0.0
    for term in range(table[index, 1], table[index, 2]):
        slot, place, sign = passes.terms[term, 0] * LANES, passes.terms[term, 1] * LANES, passes.terms[term, 2]
        half = load(room.values, slot) * 0.5
        if any_less(1e4, half * half):  # a sum with a large angle would lose the digits of the small ones
            for offset in range(LANES):
                spread[place + offset] += sign * math.atan2(room.sines[slot + offset], room.cosines[slot + offset])
        else:
            store(spread, place, load(spread, place) + half * sign)
    for bit in range(table[index, 3] - 1):
        gap = LANES << bit
        for block in range(0, n_pairs * LANES, 2 * gap):
            for low in range(block, block + gap, LANES):
                a, b = load(spread, low), load(spread, low + gap)
                store(spread, low, a + b)
                store(spread, low + gap, a - b)
    for step in range(n_pairs):
        sine, cosine = sincos(load(spread, (step ^ step >> 1) * LANES))
        zero, one = turn(load(state, at), load(state, at ^ first), sine, cosine)
        store(state, at, zero)
        store(state, at ^ first, one)
        at ^= next_step(passes.masks, index, 1, step + 1)


@compiled
def simulate(program: Program, X: np.ndarray, row: int, room: Workspace) -> None:
    """Leave the states of the eight rows from `row` on in the workspace."""
    table, masks = program.passes.table, program.passes.masks
    state, sines, cosines = room.state, room.sines, room.cosines
    evaluate(program.tape, X, row, room.values)
    _half_angles(program.angle_slots, room.values, sines, cosines)
    store(state, 0, splat(1.0))
    for index in range(len(table)):
        kind, n_bits, at, first = table[index, 0], table[index, 3], table[index, 4] * LANES, masks[index, 0] * LANES
        if kind > ROTATE_TWO:
            _multiplex(program.passes, index, room)
            continue
        sine, cosine = load(sines, table[index, 1] * LANES), load(cosines, table[index, 1] * LANES)
        if kind == GROW:
            for at in range(0, first, LANES):
                amplitude = load(state, at)
                store(state, at, cosine * amplitude)
                store(state, at + first, sine * amplitude)
        elif kind == ROTATE:
            for step in range(1, (1 << (n_bits - 1)) + 1):
                zero, one = turn(load(state, at), load(state, at ^ first), sine, cosine)
                store(state, at, zero)
                store(state, at ^ first, one)
                at ^= next_step(masks, index, 1, step)
        else:
            sine2, cosine2 = load(sines, table[index, 2] * LANES), load(cosines, table[index, 2] * LANES)
            second = masks[index, 1] * LANES
            for step in range(1, (1 << (n_bits - 2)) + 1):
                a, b = turn(load(state, at), load(state, at ^ first), sine, cosine)
                c, d = turn(load(state, at ^ second), load(state, at ^ second ^ first), sine, cosine)
                a, c = turn(a, c, sine2, cosine2)
                store(state, at, a)
                store(state, at ^ second, c)
                b, d = turn(b, d, sine2, cosine2)
                store(state, at ^ first, b)
                store(state, at ^ second ^ first, d)
                at ^= next_step(masks, index, 2, step)


@compiled
def write_states(program: Program, X: np.ndarray, out: np.ndarray) -> None:
    """Run a program on each row of `X`, and write the amplitudes to `out` as real numbers."""
    room, size = workspace(program), out.shape[1]
    state, homes = room.state, room.homes
    for row in range(0, len(X), LANES):
        simulate(program, X, row, room)
        if size < LANES or row + LANES > len(X):
            for offset in range(min(LANES, len(X) - row)):
                for index in range(size):
                    out[row + offset, index] = state[np.uint64(homes[index] + offset)]
            continue
        for signed in range(0, size, LANES):
            h = homes[signed:]
            low = load(state, h[0]), load(state, h[1]), load(state, h[2]), load(state, h[3])
            rows = transposed(*low, load(state, h[4]), load(state, h[5]), load(state, h[6]), load(state, h[7]))
            for offset in range(LANES):
                store(out, (row + offset) * size + signed, rows[offset])
