"""Elementary functions on lanes, accurate to a few units in the last place.

Numba calls the scalar C library for these, which would take longer than all the gates of a small circuit.
"""

import math
from typing import Any

import numpy as np

from qsift.runtime.jit import inlined
from qsift.runtime.lanes import LANES, if_less, interleave, power_of_two, rint, splat

# A constant's head has so many trailing zero bits that its product with a whole number below 2**20 is exact.
_PI_HEAD, _PI_TAIL = 3.1415926534682512, 1.2154201013012384e-10
_LN2_HEAD, _LN2_TAIL = 0.6931471803691238, 1.9082149292705877e-10
SINCOS_RANGE = 1e6

# Taylor coefficients, highest power first.
_SIN = tuple((-1) ** n / math.factorial(2 * n + 1) for n in reversed(range(11)))
_COS = tuple((-1) ** n / math.factorial(2 * n) for n in reversed(range(11)))
_EXP = tuple(1 / math.factorial(n) for n in reversed(range(13)))


@inlined
def _polynomial(coefficients: tuple[float, ...], x: Any) -> Any:
    value = splat(coefficients[0])
    for index in range(1, len(coefficients)):
        value = value * x + coefficients[index]
    return value


@inlined
def sincos(x: Any) -> tuple[Any, Any]:
    """Sine and cosine, for `abs(x) <= SINCOS_RANGE`."""
    turns = rint(x * (1 / math.pi))
    rest = x - turns * _PI_HEAD - turns * _PI_TAIL
    odd = turns - 2.0 * rint(turns * 0.5)
    sign = 1.0 - 2.0 * odd * odd
    square = rest * rest
    return sign * rest * _polynomial(_SIN, square), sign * _polynomial(_COS, square)


@inlined
def decay(x: Any) -> Any:
    """`exp(-x)` for `x >= 0`; zero below 1e-100, because subnormal products slow every later step."""
    x = if_less(x, 230.0, x, 230.0)
    halvings = rint(x * (-1 / math.log(2)))
    rest = halvings * -_LN2_HEAD - x - halvings * _LN2_TAIL
    return if_less(x, 230.0, _polynomial(_EXP, rest) * power_of_two(halvings), 0.0)


@inlined
def _shuffled(t: Any) -> Any:
    return interleave(t[0], t[4]) + interleave(t[1], t[5]) + interleave(t[2], t[6]) + interleave(t[3], t[7])


@inlined
def transposed(a: Any, b: Any, c: Any, d: Any, e: Any, f: Any, g: Any, h: Any) -> Any:
    """Eight values, of which the first holds the first lanes of all, and so on: three perfect shuffles."""
    return _shuffled(_shuffled(_shuffled((a, b, c, d, e, f, g, h))))


@inlined
def scratch(n_values: int) -> np.ndarray:
    """Zeros that start on a cache line, so that no load of lanes straddles two."""
    room = np.zeros(n_values + LANES)
    start = (LANES - np.int64(room.ctypes.data) // 8 % LANES) % LANES
    return room[start : start + n_values]
