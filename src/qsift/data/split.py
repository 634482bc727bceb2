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


def thinned(groups: np.ndarray, y: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """The rows of at most about `most` groups. Only the largest classes lose any."""
    members = [np.unique(groups[y == label]) for label in np.unique(y)]
    sizes = np.sort([len(each) for each in members])
    if sizes.sum() <= most:
        return np.arange(len(y))
    cap = int(((most - np.cumsum(sizes) + sizes) / np.arange(len(sizes), 0, -1)).max())
    return np.flatnonzero(np.isin(groups, np.concatenate([rng.permutation(each)[: max(cap, 3)] for each in members])))


def share_of(groups: np.ndarray, y: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """The rows of at most about `most` groups, with the classes in their proportions. Tiny ones stay whole."""
    return np.flatnonzero(deal_folds(groups, y, -(-len(np.unique(groups)) // most), rng) <= 0)


def tempered(groups: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Rows with their copies, less those that would give one distinct row more than 1% of its class.

    Repeats are part of the traffic, so they count. But a flood of one row would make a score a matter of luck.
    """
    _, first, pair, copies = np.unique(groups * (y.max() + 1) + y, True, True, True)
    allowed = np.ones_like(copies)
    for label in np.unique(y):
        of_class = y[first] == label
        cap = int(copies[of_class].max())
        while cap > (fair := max(1, int(np.minimum(copies[of_class], cap).sum()) // 100)):
            cap = fair
        allowed[of_class] = cap
    place_among_copies = np.argsort(np.argsort(pair, kind="stable")) - (np.cumsum(copies) - copies)[pair]
    return np.flatnonzero(place_among_copies < allowed[pair])
