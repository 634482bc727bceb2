"""Binomial draws that follow from a 64-bit key alone, so that no estimate depends on its place in a batch."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import gammaln

from qsift.runtime.checks import whole_number
from qsift.runtime.distinct import row_hashes
from qsift.runtime.errors import TooLargeError
from qsift.runtime.jit import compiled, frozen, inlined
from qsift.runtime.threads import map_tiles

DEFAULT_SHOTS, MAX_SHOTS = 1024, 10_000_000
_STEP = np.uint64(0x9E3779B97F4A7C15)


def checked_shots(shots: object) -> int:
    if (count := whole_number("shots", shots)) > MAX_SHOTS:
        raise TooLargeError(f"shots is {count:,}, and the limit is {MAX_SHOTS:,}")
    return count


def row_keys(X: np.ndarray, seed: int) -> np.ndarray:
    return row_hashes(X, np.full(len(X), seed % 2**62))


def draw_pairs(chances: np.ndarray, left: np.ndarray, right: np.ndarray | None, shots: int) -> None:
    """Replace each chance by the share of `shots` that succeed. Without `right`, the matrix is symmetric."""
    keys, factorials = (left, left if right is None else right), _log_factorials(shots)
    map_tiles(lambda start, stop: _draw_rows(chances, *keys, start, stop, right is None, factorials), len(left), 32)


def draw_outcomes(chances: np.ndarray, keys: np.ndarray, shots: int) -> np.ndarray:
    """A multinomial draw for each row of chances, as shares of `shots`."""
    return _draw_outcomes(chances, keys, _log_factorials(shots)) / shots


@lru_cache(maxsize=4)
def _log_factorials(shots: int) -> np.ndarray:
    return frozen(gammaln(np.arange(1.0, shots + 2)))


@inlined
def _mixed(key: np.uint64) -> np.uint64:
    """SplitMix64's finaliser."""
    key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ (key >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return key ^ (key >> np.uint64(31))


@inlined
def _proposal(n: int, p: float, key: np.uint64) -> tuple[float, Any, float]:
    """One round of Hörmann's transformed rejection (1993): a count, whether it is surely accepted, and its height."""
    bits = _mixed(key)
    u = (np.int64(bits >> np.uint64(32)) + 0.5) * 2.0**-32 - 0.5
    v = (np.int64(bits & np.uint64(0xFFFFFFFF)) + 0.5) * 2.0**-32
    deviation, inside = math.sqrt(n * p * (1 - p)), 0.5 - abs(u)
    b = 1.15 + 2.53 * deviation
    a = 0.0248 * b + 0.01 * p - 0.0873
    count = np.floor((2 * a / inside + b) * u + n * p + 0.5)
    height = v * (2.83 * b + 5.1) * deviation * inside**2 / (b * (a + b * inside**2))
    return count, (inside >= 0.07) & (v * b <= 0.92 * b - 4.2) & (n * p >= 10), height


@compiled
def _binomial(n: int, chance: float, key: np.uint64, factorials: np.ndarray) -> float:
    p = max(0.0, min(chance, 1 - chance))
    if n * p < 10:  # by inversion
        rest, mass, odds = np.int64(_mixed(key) >> np.uint64(11)) * 2.0**-53, math.exp(n * math.log1p(-p)), p / (1 - p)
        count = 0.0
        while rest > mass > 0:
            rest -= mass
            count += 1
            mass *= odds * ((n + 1 - count) / count)
        count = min(count, n)
    else:
        mode, log_odds = int((n + 1) * p), math.log(p / (1 - p))
        while True:
            count, sure, height = _proposal(n, p, key)
            k = int(min(max(count, 0), n))
            ratio = factorials[mode] + factorials[n - mode] - factorials[k] - factorials[n - k] + (k - mode) * log_odds
            if sure or (k == count and math.log(height) <= ratio):
                break
            key += _STEP
    return n - count if chance > 0.5 else count


@compiled
def _draw_rows(
    chances: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    start: int,
    stop: int,
    symmetric: bool,
    factorials: np.ndarray,
) -> None:
    # Most draws end in the first round, which has no branch, so a first loop does that for all in vector code.
    n, counts, open_ones = len(factorials) - 1, np.empty(len(right)), np.empty(len(right) + 1, np.uint64)
    for row in range(start, stop):
        first = row if symmetric else 0
        own, line, keys, n_open = left[row], chances[row, first:], right[first:], 0
        for column in range(len(keys)):
            count, sure, _ = _proposal(n, max(0.0, min(line[column], 1 - line[column])), own + keys[column])
            counts[column] = (n - count if line[column] > 0.5 else count) if sure else -1.0
        for column in range(len(keys)):
            open_ones[n_open] = column
            n_open += counts[column] < 0
        for place in open_ones[:n_open]:
            counts[place] = _binomial(n, line[place], own + keys[place], factorials)
        for column in range(len(keys)):
            line[column] = counts[column] / n
    for column in range(start + 1, len(right) if symmetric else 0):
        for row in range(start, min(stop, column)):
            chances[column, row] = chances[row, column]


@compiled
def _draw_outcomes(chances: np.ndarray, keys: np.ndarray, factorials: np.ndarray) -> np.ndarray:
    counts = np.zeros(chances.shape)
    for row in range(len(chances)):
        left, mass, key = len(factorials) - 1, 0.0, keys[row]
        tails = np.cumsum(chances[row, ::-1])[::-1]
        for outcome in range(chances.shape[1]):
            key, mass = _mixed(key + _STEP) ^ keys[row], tails[outcome]
            if left and mass > 0:
                counts[row, outcome] = _binomial(left, chances[row, outcome] / mass, key, factorials)
                left -= int(counts[row, outcome])
    return counts
