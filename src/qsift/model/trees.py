"""Forests and boosted trees as flat arrays, scored by one compiled loop."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from qsift.runtime.jit import compiled, frozen
from qsift.runtime.threads import map_tiles


@dataclass(frozen=True)
class Trees:
    """Class scores are `base` plus a leaf of each tree. Children always come after their parent."""

    roots: np.ndarray
    feature: np.ndarray  # (nodes,); -1 at a leaf
    threshold: np.ndarray  # a row goes left if its feature is at most this
    children: np.ndarray  # (nodes, 2); a leaf holds its row of `leaves` on the left
    leaves: np.ndarray  # (leaves, classes)
    base: np.ndarray

    @classmethod
    def _join(cls, trees: Sequence[tuple[np.ndarray, ...]], base: np.ndarray) -> "Trees":
        """Each tree is (is_leaf, feature, threshold, left, right, values by node and class)."""
        sizes = [len(tree[0]) for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        is_leaf, feature, threshold, left, right, values = (np.concatenate(part) for part in zip(*trees, strict=True))
        is_leaf = is_leaf.astype(bool)
        children = np.column_stack([left, right]).astype(np.int64) + np.repeat(roots, sizes)[:, None]
        children[is_leaf] = np.arange(is_leaf.sum())[:, None]
        return cls(roots, np.where(is_leaf, -1, feature.astype(np.int64)), threshold, children, values[is_leaf], base)

    @classmethod
    def from_forest(cls, forest: Any) -> "Trees":
        """Scores are mean probabilities; with two classes, less a half, so that zero is the boundary."""
        trees = []
        for tree in (estimator.tree_ for estimator in forest.estimators_):
            # scikit-learn rounds a row to float32 first, so the true cut is halfway between two float32 values.
            below = tree.threshold.astype(np.float32)
            below = np.where(below > tree.threshold, np.nextafter(below, np.float32(-np.inf)), below)
            cut = (below.astype(np.float64) + np.nextafter(below, np.float32(np.inf))) / 2
            shares = tree.value[:, 0] / len(forest.estimators_)
            trees.append((tree.children_left < 0, tree.feature, cut, tree.children_left, tree.children_right, shares))
        return cls._join(trees, np.full(forest.n_classes_, -0.5 if forest.n_classes_ == 2 else 0.0))

    @classmethod
    def from_boosting(cls, booster: Any) -> "Trees":
        """Scores are log-odds. scikit-learn has no public view of these trees; a test holds them to its scores."""
        n_classes = len(booster.classes_)
        outputs = np.array([[-1.0, 1.0]]) if n_classes == 2 else np.eye(n_classes)
        trees = [
            (
                *(tree.nodes[key] for key in ("is_leaf", "feature_idx", "num_threshold", "left", "right")),
                np.outer(tree.nodes["value"], output),
            )
            for iteration in booster._predictors
            for tree, output in zip(iteration, outputs, strict=True)
        ]
        return cls._join(trees, booster._baseline_prediction.ravel() @ outputs)

    @cached_property
    def _spans(self) -> np.ndarray:
        """The first class that each tree adds to, and the one after its last. A boosted tree serves one of many."""
        at_leaf = np.flatnonzero(self.feature < 0)
        adds = np.zeros((len(self.feature), len(self.base)), bool)
        adds[at_leaf] = (self.leaves != 0)[self.children[at_leaf, 0]]
        adds = np.logical_or.reduceat(adds, self.roots)
        return np.column_stack([adds.argmax(axis=1), len(self.base) - adds[:, ::-1].argmax(axis=1)]).astype(np.uint64)

    def class_scores(self, rows: np.ndarray) -> np.ndarray:
        """A score for each row and class; the highest wins."""
        out = np.tile(self.base, (len(rows), 1))
        arrays = [
            frozen(a) for a in (self.roots, self._spans, self.feature, self.threshold, self.children, self.leaves)
        ]
        rows = frozen(rows)
        map_tiles(lambda start, stop: _add_leaves(*arrays, rows[start:stop], out[start:stop]), len(rows), 1024)
        return out


@compiled
def _add_leaves(
    roots: np.ndarray,
    spans: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    children: np.ndarray,
    leaves: np.ndarray,
    rows: np.ndarray,
    out: np.ndarray,
) -> None:
    # Sixteen rows descend a level at a time, so the processor overlaps their loads and guesses no branch.
    nodes = np.empty(16, dtype=np.uint64)
    for tree, root in enumerate(roots):
        for start in range(0, len(rows), 16):
            count, moving = min(16, len(rows) - start), True
            nodes[:] = root
            while moving:
                moving = False
                for index in range(count):
                    node = nodes[index]
                    inner = feature[node] >= 0
                    side = np.uint64(rows[start + index, np.uint64(max(feature[node], 0))] > threshold[node])
                    child = np.uint64(children[node, side])
                    nodes[index] = child if inner else node
                    moving |= inner
            for index in range(count):
                for each in range(spans[tree, 0], spans[tree, 1]):
                    out[start + index, each] += leaves[children[nodes[index], 0], each]
