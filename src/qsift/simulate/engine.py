"""The compiled simulator. Eight rows run side by side, so each gate is a vector operation across rows."""

import math
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from qsift.runtime.jit import compiled, inlined
from qsift.runtime.lane_math import SINCOS_RANGE, scratch, sincos
from qsift.runtime.lanes import LANES, any_less, load, splat, store
from qsift.simulate.program import CONSTANT, FEATURE, GROW, ROTATE


@inlined
def _evaluate_tape(tape: np.ndarray, constants: np.ndarray, X: np.ndarray, row: int, values: np.ndarray) -> None:
    for slot in range(len(tape)):
        kind, left, right = tape[slot, 0], tape[slot, 1], tape[slot, 2]
        if kind == FEATURE:
            for offset in range(LANES):
                values[slot * LANES + offset] = X[min(row + offset, len(X) - 1), left]
        elif kind == CONSTANT:
            store(values, slot * LANES, splat(constants[slot]))
        else:
            store(values, slot * LANES, load(values, left * LANES) * load(values, right * LANES))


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
def _turn(zero: Any, one: Any, sine: Any, cosine: Any) -> tuple[Any, Any]:
    return cosine * zero - sine * one, sine * zero + cosine * one


@inlined
def _run_passes(
    passes: np.ndarray, masks: np.ndarray, sines: np.ndarray, cosines: np.ndarray, state: np.ndarray
) -> None:
    # A pass visits the basis states of the qubits it leaves alone in Gray-code order: one XOR a step.
    store(state, 0, splat(1.0))
    for index in range(len(passes)):
        kind, n_qubits = passes[index, 0], passes[index, 3]
        sine, cosine = load(sines, passes[index, 1] * LANES), load(cosines, passes[index, 1] * LANES)
        first = masks[index, 0] * LANES
        at = 0
        if kind == GROW:
            for at in range(0, first, LANES):
                amplitude = load(state, at)
                store(state, at, cosine * amplitude)
                store(state, at + first, sine * amplitude)
        elif kind == ROTATE:
            for step in range(1, (1 << (n_qubits - 1)) + 1):
                zero, one = _turn(load(state, at), load(state, at ^ first), sine, cosine)
                store(state, at, zero)
                store(state, at ^ first, one)
                at ^= masks[index, np.uint64(1 + trailing_zeros(step))] * LANES
        else:
            sine2, cosine2 = load(sines, passes[index, 2] * LANES), load(cosines, passes[index, 2] * LANES)
            second = masks[index, 1] * LANES
            for step in range(1, (1 << (n_qubits - 2)) + 1):
                a, b = _turn(load(state, at), load(state, at ^ first), sine, cosine)
                c, d = _turn(load(state, at ^ second), load(state, at ^ second ^ first), sine, cosine)
                a, c = _turn(a, c, sine2, cosine2)
                store(state, at, a)
                store(state, at ^ second, c)
                b, d = _turn(b, d, sine2, cosine2)
                store(state, at ^ first, b)
                store(state, at ^ second ^ first, d)
                at ^= masks[index, np.uint64(2 + trailing_zeros(step))] * LANES


@compiled
def simulate_rows(
    tape: np.ndarray,
    constants: np.ndarray,
    angle_slots: np.ndarray,
    passes: np.ndarray,
    masks: np.ndarray,
    final_masks: np.ndarray,
    X: np.ndarray,
    out: np.ndarray,
) -> bool:
    """Run a `Program` on each row of `X`, write the amplitudes to `out`, and say whether all are finite."""
    finite = True
    size = out.shape[1]
    state = scratch(size * LANES)
    values, sines, cosines = (
        scratch(len(tape) * LANES),
        scratch(len(tape) * LANES),
        scratch(len(tape) * LANES),
    )
    homes = np.zeros(size, dtype=np.uint64)
    for qubit in range(len(final_masks)):
        for index in range(1 << qubit):
            homes[index + (1 << qubit)] = homes[index] ^ np.uint64(final_masks[qubit] * LANES)
    for row in range(0, len(X), LANES):
        _evaluate_tape(tape, constants, X, row, values)
        _half_angles(angle_slots, values, sines, cosines)
        _run_passes(passes, masks, sines, cosines, state)
        for offset in range(min(LANES, len(X) - row)):
            for index in range(size):
                out[row + offset, index] = state[homes[index] + np.uint64(offset)]
            finite &= math.isfinite(state[offset])
    return finite
