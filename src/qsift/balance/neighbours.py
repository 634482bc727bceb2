"""Exact nearest neighbours, with equal distances resolved by the lower row number.

Eight nearby queries walk a k-d tree together, and a leaf is compared with all of them as one panel. Where the
tree prunes nothing this is a vectorised brute-force search, so high dimensions cost no more than that.
"""

from typing import Any

import numpy as np

from qsift.kernels.pairwise import Pairwise
from qsift.kernels.panels import GROUP, SQUARED_DISTANCE, meet, pack, store_group
from qsift.runtime.jit import compiled, frozen, inlined
from qsift.runtime.lane_math import scratch
from qsift.runtime.lanes import LANES, any_less, if_less, lane, load, splat, store
from qsift.runtime.threads import map_tiles

_LEAF = 48
_SLACK = 1 + 1e-12  # a box's distance and a row's are rounded differently, and a tie must not be pruned


class Tree:
    """Rows in a complete k-d tree: node i has the children 2i + 1 and 2i + 2."""

    def __init__(self, X: np.ndarray) -> None:
        n_leaves = 1 << max(0, (-(-len(X) // _LEAF) - 1).bit_length())
        self.order = np.arange(len(X))
        self.edges = np.arange(n_leaves + 1) * len(X) // n_leaves
        for level in range(n_leaves.bit_length() - 1):
            edges = self.edges[:: n_leaves >> (level + 1)].tolist()
            for start, middle, stop in zip(edges[:-1:2], edges[1::2], edges[2::2], strict=True):
                rows = self.order[start:stop]
                probe = X[rows[:: 1 + len(rows) // 256]]
                widest = np.abs(probe - probe.mean(axis=0)).sum(axis=0).argmax()
                rows[:] = rows[np.argpartition(X[rows, widest], middle - start)]
        self._given, self.rows = X, X[self.order]
        self.low, self.high = (self._boxes(bound) for bound in (np.minimum, np.maximum))

    def _boxes(self, bound: np.ufunc) -> np.ndarray:
        levels = [bound.reduceat(self.rows, self.edges[:-1])]
        while len(levels[0]) > 1:
            levels.insert(0, bound(levels[0][::2], levels[0][1::2]))
        return np.concatenate(levels)

    def distances(self, queries: np.ndarray) -> np.ndarray:
        """Squared, from each query to each row in the order given."""
        return Pairwise(SQUARED_DISTANCE).matrix(queries, self._given)

    def nearest(self, queries: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Squared distances and row numbers of each query's nearest rows. Order the queries by a tree."""
        shape = len(queries), min(count, len(self.rows))
        distances, found = np.full(shape, np.inf), np.zeros(shape, dtype=np.int64)
        tree, queries = (frozen(self.rows), self.order, self.edges, self.low, self.high), frozen(queries)
        map_tiles(
            lambda start, stop: _search(*tree, queries[start:stop], distances[start:stop], found[start:stop]),
            len(queries),
            32 * LANES,
        )
        return distances, found


@inlined
def _box_distance(low: np.ndarray, high: np.ndarray, node: int, panel: np.ndarray) -> Any:
    total = splat(0.0)
    for column in range(low.shape[1]):
        value = load(panel, column * LANES)
        inside = if_less(value, low[node, column], low[node, column], value)
        gap = value - if_less(high[node, column], inside, high[node, column], inside)
        total += gap * gap
    return total


@inlined
def offer(distances: np.ndarray, found: np.ndarray, query: int, distance: float, row: int) -> None:
    place = distances.shape[1]
    while place and (distance, row) < (distances[query, place - 1], found[query, place - 1]):
        place -= 1
        if place + 1 < distances.shape[1]:
            distances[query, place + 1], found[query, place + 1] = (
                distances[query, place],
                found[query, place],
            )
        distances[query, place], found[query, place] = distance, row


@compiled
def _search(
    rows: np.ndarray,
    order: np.ndarray,
    edges: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    queries: np.ndarray,
    distances: np.ndarray,
    found: np.ndarray,
) -> None:
    first_leaf = len(edges) - 2
    panel, block, reach = scratch(rows.shape[1] * LANES), scratch(GROUP * LANES), scratch(LANES)
    stack, stack_distances = np.zeros(64, dtype=np.int64), scratch(64 * LANES)
    for start in range(0, len(queries), LANES):
        count = min(LANES, len(queries) - start)
        pack(queries, start, start + count, panel)
        for offset in range(LANES):
            reach[offset] = np.inf if offset < count else 0.0
        stack[0], depth = 0, 1
        store(stack_distances, 0, splat(0.0))
        while depth:
            depth -= 1
            node = stack[depth]
            if not any_less(load(stack_distances, depth * LANES), load(reach, 0)):
                continue
            if node < first_leaf:
                left = _box_distance(low, high, 2 * node + 1, panel)
                right = _box_distance(low, high, 2 * node + 2, panel)
                left_on_top = int(lane(left, count // 2) <= lane(right, count // 2))
                stack[depth + left_on_top], stack[depth + 1 - left_on_top] = 2 * node + 1, 2 * node + 2
                store(stack_distances, (depth + left_on_top) * LANES, left)
                store(stack_distances, (depth + 1 - left_on_top) * LANES, right)
                depth += 2
                continue
            stop = edges[node - first_leaf + 1]
            for top in range(edges[node - first_leaf], stop, GROUP):
                store_group(block, 0, LANES, meet(rows, top, stop - 1, panel, 0, 0, True))
                for each in range(min(GROUP, stop - top)):
                    if any_less(load(block, each * LANES), load(reach, 0)):
                        for offset in range(count):
                            offer(
                                distances,
                                found,
                                start + offset,
                                block[each * LANES + offset],
                                order[top + each],
                            )
                            reach[offset] = distances[start + offset, -1] * _SLACK + 1e-300
