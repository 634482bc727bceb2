"""How far down the minority rows' lists of neighbours one must go before a row appears on any of them."""

from collections.abc import Callable

import numpy as np

from qsift.runtime.jit import compiled
from qsift.runtime.threads import parallel_map

_STRIPES = 16


def entry_ranks(distances: Callable, copies: np.ndarray, queries: np.ndarray, limit: int) -> np.ndarray:
    """For each row, the fewest rows (copies counted) that any query has nearer; `limit` if that is more."""
    # Nearby queries would each improve a little on the one before, and every improvement costs an exact count.
    queries = queries[np.random.default_rng(0).permutation(len(queries))]
    step = max(8, (1 << 20) // len(copies))

    def stripe(first: int) -> np.ndarray:
        ranks = np.full(len(copies), limit)
        for start in range(first, len(queries), step * _STRIPES):
            _lower_ranks(distances(queries[start : start + step]), copies, ranks)
        return ranks

    return np.minimum.reduce(parallel_map(stripe, range(0, min(len(queries), step * _STRIPES), step)))


@compiled
def _lower_ranks(distances: np.ndarray, copies: np.ndarray, ranks: np.ndarray) -> None:
    # The bits of a non-negative float sort as the float does. A histogram of them bounds every rank from
    # below with no sorting, and only a row that may beat its record is ranked exactly, within its bucket.
    n = len(copies)
    before, last, previous = np.zeros(n + 1, np.int64), np.zeros(n, np.int64), np.zeros(n, np.int64)
    buckets = np.zeros(n, np.int64)
    for bits in distances.view(np.int64):
        lowest, highest, shift = 1 << 62, 0, 0
        for value in bits:
            lowest, highest = min(lowest, value if value else lowest), max(highest, value)
        while (highest - lowest) >> shift >= n:
            shift += 1
        before[:], last[:] = 0, -1
        for row in range(n):
            buckets[row] = bucket = max(0, bits[row] - lowest) >> shift
            before[bucket + 1] += copies[row]
            previous[row], last[bucket] = last[bucket], row
        for bucket in range(n):
            before[bucket + 1] += before[bucket]
        for row in range(n):
            rank, other = before[buckets[row]], last[buckets[row]]
            while other >= 0 and rank < ranks[row]:
                if (bits[other], other) < (bits[row], row):
                    rank += copies[other]
                other = previous[other]
            ranks[row] = min(ranks[row], rank)
