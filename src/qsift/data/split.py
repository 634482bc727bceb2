"""Splits over distinct rows, so that no row is tested on a model that has seen its twin."""

import numpy as np

NEVER_HELD_OUT = -1


def deal_folds(groups: np.ndarray, y: np.ndarray, n_folds: int, rng: np.random.Generator) -> np.ndarray:
    """A fold for each row, the same for all rows of a group, with each class's groups dealt out evenly.

    A group with several labels goes with the rarest. A class with fewer groups than folds is never held out.
    """
    n_groups, n_classes = int(groups.max()) + 1, int(y.max()) + 1
    pairs = np.unique(groups * n_classes + y)
    rarest_first = np.argsort(np.bincount(pairs % n_classes, minlength=n_classes), kind="stable")
    stratum = np.full(n_groups, n_classes)
    np.minimum.at(stratum, pairs // n_classes, np.argsort(rarest_first)[pairs % n_classes])
    folds = np.full(n_groups, NEVER_HELD_OUT)
    for rank in range(n_classes):
        if len(members := np.flatnonzero(stratum == rank)) >= n_folds:
            folds[rng.permutation(members)] = np.arange(len(members)) % n_folds
    return folds[groups]


def distinct_weights(groups: np.ndarray) -> np.ndarray:
    """Weights under which each group of equal rows counts once."""
    return 1 / np.bincount(groups)[groups]
