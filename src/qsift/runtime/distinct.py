"""Finding repeated rows by hashing, in time linear in the size of the matrix."""

from typing import NamedTuple

import numpy as np

from qsift.runtime.jit import compiled, frozen, inlined
from qsift.runtime.threads import map_tiles


class Distinct(NamedTuple):
    """Groups of equal rows, numbered in an order that follows from their values alone."""

    first: np.ndarray  # (groups,): the first row of each group
    group: np.ndarray  # (rows,): the group of each row


def distinct_rows(X: np.ndarray, labels: np.ndarray | None = None) -> Distinct:
    """Group the rows of a float64 matrix that are equal in every column, and in `labels` if given.

    >>> first, group = distinct_rows(np.array([[1.0, 0.0], [2.0, 0.0], [1.0, -0.0]]))
    >>> first[group]
    array([0, 1, 0])
    """
    X = frozen(X)
    labels = frozen(np.zeros(len(X), dtype=np.int64) if labels is None else labels.astype(np.int64))
    hashes = row_hashes(X, labels)
    first, group = _group(X, labels, hashes)
    order = np.argsort(hashes[first])
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order))
    return Distinct(first[order], rank[group])


def row_hashes(X: np.ndarray, labels: np.ndarray | None = None) -> np.ndarray:
    """64 bits for each row. Model files store these, so the function is part of their format."""
    X = frozen(X)
    seeds = frozen(np.zeros(len(X), dtype=np.int64) if labels is None else labels)
    hashes = np.empty(len(X), dtype=np.uint64)
    map_tiles(lambda start, stop: _hash_rows(X[start:stop], seeds[start:stop], hashes[start:stop]), len(X), 16384)
    return hashes


@inlined
def _bits(value: float) -> np.uint64:
    """One pattern for all NaNs, and one for both zeros."""
    return np.float64(value + 0.0).view(np.uint64) if value == value else np.uint64(0x7FF8 << 48)


@compiled
def _hash_rows(X: np.ndarray, labels: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(X)):
        value = np.uint64(labels[row] + 1) * np.uint64(0xD6E8FEB86659FD93)
        for column in range(X.shape[1]):
            value ^= _bits(X[row, column])
            value = (value ^ (value >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        out[row] = value ^ (value >> np.uint64(32))


@compiled
def _group(X: np.ndarray, labels: np.ndarray, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    size = 2
    while size < 2 * len(X):
        size *= 2
    table = np.zeros(size, dtype=np.int64)  # open addressing; holds a row's number plus one
    first, group = np.empty(len(X), dtype=np.int64), np.empty(len(X), dtype=np.int64)
    n_groups = 0
    for row in range(len(X)):
        slot = np.int64(hashes[row] & np.uint64(size - 1))
        while table[slot]:
            other = table[slot] - 1
            same = hashes[other] == hashes[row] and labels[other] == labels[row]
            for column in range(X.shape[1] if same else 0):
                same &= _bits(X[other, column]) == _bits(X[row, column])
            if same:
                group[row] = group[other]
                break
            slot = (slot + 1) & (size - 1)
        else:
            table[slot], first[n_groups], group[row] = row + 1, row, n_groups
            n_groups += 1
    return first[:n_groups], group
