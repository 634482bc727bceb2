"""Compiled comparisons of every row of A with every row of B.

B is packed into panels of eight rows, and six rows of A meet a panel in registers. The kernel's own function
is applied while the block is still in cache. With BLAS, that second sweep and the mirror image of a Gram
matrix take longer than the product itself at the widths that matter here (16 to 256).
"""

from typing import Any

import numpy as np

from qsift.runtime.jit import compiled, inlined
from qsift.runtime.lane_math import decay, scratch, transposed
from qsift.runtime.lanes import LANES, gather, if_less, load, splat, store

SQUARED_DOT, POWER_OF_DOT, GAUSSIAN, SQUARED_DISTANCE, SQUARED_PRODUCT, SQUARED_MODULUS = range(6)
GROUP = 6  # rows of A held in registers: with two vectors a row, AVX2 has room for no more
_HEIGHT = 4 * GROUP


@inlined
def _square_at(B: np.ndarray, at: int, stride: int) -> Any:
    """The columns of eight rows of eight numbers."""
    a, b, c, d = load(B, at), load(B, at + stride), load(B, at + 2 * stride), load(B, at + 3 * stride)
    at += 4 * stride
    return transposed(a, b, c, d, load(B, at), load(B, at + stride), load(B, at + 2 * stride), load(B, at + 3 * stride))


@inlined
def pack(B: np.ndarray, start: int, stop: int, panels: np.ndarray) -> None:
    """Lay rows out as (panel, column, lane); the last row fills the spare lanes."""
    width = B.shape[1]
    for panel in range(-(-(stop - start) // LANES)):
        top = start + panel * LANES
        whole = width - width % LANES if top + LANES <= stop else 0
        for column in range(0, whole, LANES):
            for offset, values in enumerate(_square_at(B, top * width + column, width)):
                store(panels, (panel * width + column + offset) * LANES, values)
        for offset in range(LANES):
            row = np.uint64(min(top + offset, stop - 1))
            for column in range(whole, width):
                panels[np.uint64((panel * width + column) * LANES + offset)] = B[row, column]


@inlined
def _add_term(total: Any, a: float, b: Any, distance: bool) -> Any:
    # Differences, not |a|^2 + |b|^2 - 2ab, which cancels on raw features and breaks ties at random.
    if distance:
        gap = b - a
        return total + gap * gap
    return total + b * a


@inlined
def meet(A: np.ndarray, row: int, last: int, panels: np.ndarray, at: int, first_column: int, distance: bool) -> Any:
    """Dot products or squared distances of `GROUP` rows of A, none beyond `last`, with the panel at `at`."""
    r0, r1, r2 = np.uint64(row), np.uint64(min(row + 1, last)), np.uint64(min(row + 2, last))
    r3, r4, r5 = np.uint64(min(row + 3, last)), np.uint64(min(row + 4, last)), np.uint64(min(row + 5, last))
    t0 = t1 = t2 = t3 = t4 = t5 = splat(0.0)
    for signed in range(first_column, A.shape[1]):
        b, column = load(panels, at + signed * LANES), np.uint64(signed)
        t0 = _add_term(t0, A[r0, column], b, distance)
        t1 = _add_term(t1, A[r1, column], b, distance)
        t2 = _add_term(t2, A[r2, column], b, distance)
        t3 = _add_term(t3, A[r3, column], b, distance)
        t4 = _add_term(t4, A[r4, column], b, distance)
        t5 = _add_term(t5, A[r5, column], b, distance)
    return t0, t1, t2, t3, t4, t5


@inlined
def _meet_qubits(A: np.ndarray, row: int, last: int, panels: np.ndarray, at: int) -> Any:
    """Like `meet`, for rows of single qubits with two amplitudes each: the product of their overlaps."""
    r0, r1, r2 = np.uint64(row), np.uint64(min(row + 1, last)), np.uint64(min(row + 2, last))
    r3, r4, r5 = np.uint64(min(row + 3, last)), np.uint64(min(row + 4, last)), np.uint64(min(row + 5, last))
    t0 = t1 = t2 = t3 = t4 = t5 = splat(1.0)
    for signed in range(0, A.shape[1], 2):
        b, c = load(panels, at + signed * LANES), load(panels, at + (signed + 1) * LANES)
        zero, one = np.uint64(signed), np.uint64(signed + 1)
        t0 *= b * A[r0, zero] + c * A[r0, one]
        t1 *= b * A[r1, zero] + c * A[r1, one]
        t2 *= b * A[r2, zero] + c * A[r2, one]
        t3 *= b * A[r3, zero] + c * A[r3, one]
        t4 *= b * A[r4, zero] + c * A[r4, one]
        t5 *= b * A[r5, zero] + c * A[r5, one]
    return t0, t1, t2, t3, t4, t5


@inlined
def _meet_complex(A: np.ndarray, row: int, last: int, panels: np.ndarray, at: int) -> Any:
    """Squared moduli of the overlaps of half a `GROUP`, for rows of real and imaginary parts in turn."""
    r0, r1, r2 = np.uint64(min(row, last)), np.uint64(min(row + 1, last)), np.uint64(min(row + 2, last))
    x0 = x1 = x2 = y0 = y1 = y2 = splat(0.0)
    for signed in range(0, A.shape[1], 2):
        b, c = load(panels, at + signed * LANES), load(panels, at + (signed + 1) * LANES)
        real, imaginary = np.uint64(signed), np.uint64(signed + 1)
        x0, y0 = x0 + b * A[r0, real] + c * A[r0, imaginary], y0 + c * A[r0, real] - b * A[r0, imaginary]
        x1, y1 = x1 + b * A[r1, real] + c * A[r1, imaginary], y1 + c * A[r1, real] - b * A[r1, imaginary]
        x2, y2 = x2 + b * A[r2, real] + c * A[r2, imaginary], y2 + c * A[r2, real] - b * A[r2, imaginary]
    return x0 * x0 + y0 * y0, x1 * x1 + y1 * y1, x2 * x2 + y2 * y2


@inlined
def store_group(block: np.ndarray, at: int, stride: int, totals: Any) -> None:
    """Write the result of `meet` to `GROUP` rows of a block."""
    store(block, at, totals[0])
    store(block, at + stride, totals[1])
    store(block, at + 2 * stride, totals[2])
    store(block, at + 3 * stride, totals[3])
    store(block, at + 4 * stride, totals[4])
    store(block, at + 5 * stride, totals[5])


@inlined
def _squares(t: Any) -> Any:
    return t[0] * t[0], t[1] * t[1], t[2] * t[2], t[3] * t[3], t[4] * t[4], t[5] * t[5]


@compiled
def _compare_block(
    form: int,
    parameter: float,
    A: np.ndarray,
    start: int,
    stop: int,
    panels: np.ndarray,
    span: int,
    block: np.ndarray,
) -> None:
    """Fill `block`, whose rows are `span` long, with rows `start:stop` of A against `span` packed rows."""
    width = A.shape[1]
    for row in range(start, stop, GROUP):
        for column in range(0, span, LANES):
            at = (row - start) * span + column
            if form == SQUARED_DOT:
                store_group(block, at, span, _squares(meet(A, row, stop - 1, panels, column * width, 0, False)))
            elif form == SQUARED_MODULUS:
                upper = _meet_complex(A, row, stop - 1, panels, column * width)
                store_group(block, at, span, upper + _meet_complex(A, row + 3, stop - 1, panels, column * width))
            elif form == SQUARED_PRODUCT:
                store_group(block, at, span, _squares(_meet_qubits(A, row, stop - 1, panels, column * width)))
            elif form == POWER_OF_DOT:
                store_group(block, at, span, meet(A, row, stop - 1, panels, column * width, 0, False))
            else:
                store_group(block, at, span, meet(A, row, stop - 1, panels, column * width, 0, True))
    if form == POWER_OF_DOT:
        for at in range(0, (stop - start) * span, LANES):
            power = base = load(block, at)
            for _ in range(1, int(parameter)):
                power *= base
            store(block, at, power)
    elif form == GAUSSIAN:
        for at in range(0, (stop - start) * span, LANES):
            store(block, at, decay(load(block, at) * parameter))
    elif form == SQUARED_PRODUCT:
        for at in range(0, (stop - start) * span, LANES):  # subnormal products would slow every later step
            store(block, at, if_less(load(block, at), 1e-100, 0.0, load(block, at)))


@inlined
def _workspace(width: int) -> tuple[int, np.ndarray, np.ndarray]:
    """How many rows of B to pack at once (128 KiB, at most 64), room for them, and room for a block."""
    span = max(1, min(8, 2048 // width)) * LANES
    return span, scratch(span * width), scratch(_HEIGHT * span)


@inlined
def _copy_block(
    block: np.ndarray, down: int, across: int, out: np.ndarray, top: int, left: int, height: int, count: int
) -> None:
    """Write a block to `out`; `down` and `across` are the steps in the block per row and column of `out`."""
    whole = count - count % LANES
    for row in range(height):
        at = (top + row) * out.shape[1] + left
        for column in range(0, whole, LANES):
            store(out, at + column, gather(block, row * down + column * across, across))
        for column in range(whole, count):
            out[top + row, left + column] = block[row * down + column * across]


@compiled
def fill_columns(
    form: int,
    parameter: float,
    A: np.ndarray,
    B: np.ndarray,
    first: int,
    last: int,
    symmetric: bool,
    out: np.ndarray,
) -> None:
    """Fill `out[:, first:last]`; if symmetric, only down to the diagonal, and its mirror image too."""
    most, panels, block = _workspace(A.shape[1])
    for left in range(first, last, most):
        count = min(most, last - left)
        span = -(-count // LANES) * LANES
        pack(B, left, left + count, panels)
        n_rows = left + count if symmetric else len(A)
        for top in range(0, n_rows, _HEIGHT):
            height = min(_HEIGHT, n_rows - top)
            skip = max(0, top - left) // LANES * LANES if symmetric else 0  # panels below the diagonal
            _compare_block(form, parameter, A, top, top + height, panels[skip * A.shape[1] :], span - skip, block)
            _copy_block(block, span - skip, 1, out, top, left + skip, height, count - skip)
            if symmetric:
                _copy_block(block, 1, span - skip, out, left + skip, top, count - skip, height)


@compiled
def weighted_sums(
    form: int,
    parameter: float,
    A: np.ndarray,
    starts: np.ndarray,
    outputs: np.ndarray,
    weights: np.ndarray,
    B: np.ndarray,
    out: np.ndarray,
) -> None:
    """`out = K(B, A) @ W`, for W in compressed sparse rows, without holding K."""
    most, panels, block = _workspace(A.shape[1])
    sums = scratch(out.shape[1] * most)
    for left in range(0, len(B), most):
        count = min(most, len(B) - left)
        span = -(-count // LANES) * LANES
        pack(B, left, left + count, panels)
        sums[:] = 0.0
        for top in range(0, len(A), _HEIGHT):
            height = min(_HEIGHT, len(A) - top)
            _compare_block(form, parameter, A, top, top + height, panels, span, block)
            for row in range(height):
                for entry in range(starts[top + row], starts[top + row + 1]):
                    at, weight = outputs[entry] * span, weights[entry]
                    for column in range(0, span, LANES):
                        store(
                            sums,
                            at + column,
                            load(sums, at + column) + load(block, row * span + column) * weight,
                        )
        for column in range(count):
            for output in range(out.shape[1]):
                out[left + column, output] = sums[output * span + column]


@compiled
def quadratic_forms(triangles: np.ndarray, B: np.ndarray, out: np.ndarray) -> None:
    """`out[i, j] = B[i] @ U[j] @ B[i]`, for upper-triangular matrices U stacked on top of each other."""
    width = B.shape[1]
    most, panels, block = _workspace(width)
    sums = scratch(most)
    for left in range(0, len(B), most):
        count = min(most, len(B) - left)
        pack(B, left, left + count, panels)
        for output in range(out.shape[1]):
            sums[:] = 0.0
            top = output * width
            for row in range(0, width, GROUP):
                for column in range(0, count, LANES):
                    at = column * width
                    store_group(block, 0, LANES, meet(triangles, top + row, top + width - 1, panels, at, row, False))
                    total = load(sums, column)
                    for each in range(min(GROUP, width - row)):
                        total += load(block, each * LANES) * load(panels, at + (row + each) * LANES)
                    store(sums, column, total)
            for column in range(count):
                out[left + column, output] = sums[column]
