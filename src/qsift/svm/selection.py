"""Choosing rows: a weighted sample that stands for all of them, and the rows worth optimising next."""

import numpy as np

from qsift.svm.dual import DualPoint


def smallest(keys: np.ndarray, count: int) -> np.ndarray:
    """The positions of the `count` smallest keys, ascending."""
    return np.sort(np.argpartition(keys, count - 1)[:count])


def weighted_sample(
    y: np.ndarray, bounds: np.ndarray, shrink: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """About one row in `shrink` of each class, with bounds raised so that their loss estimates the whole loss.

    This is priority sampling (Duffield, Lund and Thorup): a heavy row is always kept, at its own weight.
    A small class is kept whole, since leaving its rows out would add noise and save little.
    """
    priority = bounds / (1.0 - rng.random(len(y)))
    cutoff = np.zeros(len(y))
    for members in (y > 0, y < 0):
        size = int(members.sum())
        if (dropped := size - max(size // shrink, len(y) // (4 * shrink))) > 0:
            cutoff[members] = np.partition(priority[members], dropped - 1)[dropped - 1]
    rows = np.flatnonzero(priority > cutoff)
    return rows, np.maximum(bounds, cutoff)[rows]


def working_set(point: DualPoint, guess: np.ndarray | None, size: int, rng: np.random.Generator) -> np.ndarray:
    """The free rows, then violators drawn at random from both sides, then the rows nearest the margin.

    The worst violators are alike, so a set of them can move the solution in few directions; a random set
    spans many, and needs a third of the rounds. The worst pair is always added, to ensure progress.
    While `guess` estimates each row's distance from the final margin, it is trusted above the residual.
    """
    free = point.free()
    if guess is not None:
        return smallest(np.where(free, 0.0, np.abs(guess)), size)
    excess = point.residual - point.intercept()
    rising = np.where(point.alpha < point.upper, excess, -np.inf)
    falling = np.where(point.alpha > point.lower, -excess, -np.inf)
    keys = np.abs(excess)
    crowded = free.sum() > size * 3 // 4
    for pull in (rising, falling):
        violators = np.flatnonzero(pull > 0)
        draw = rng.random(len(violators))
        if crowded:
            keys[violators] = -pull[violators] * (0.5 + draw)
        else:
            keys[violators] = -1 / (1 + draw * len(violators))
    if not crowded:
        keys[free] = -2.0
    keys[[rising.argmax(), falling.argmax()]] = -np.inf
    return smallest(keys, size)
