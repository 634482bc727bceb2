"""How much a single column says about the class. Classes count equally throughout."""

import numpy as np
from scipy.special import xlogy

from qsift.metrics.scores import ratio
from qsift.model.columns import Column
from qsift.runtime.jit import compiled

_RARE = 5  # a level with fewer rows says little, and its class mix would only echo its own labels
_BINS = 32
_MOST_BINS, _ROWS_A_BIN = 128, 16


def enough_rows(y: np.ndarray) -> np.ndarray:
    """At most 200,000 rows, class by class and in the classes' proportions: enough to judge one column."""
    return np.argsort(y, kind="stable")[:: 1 + len(y) // 200_000]


def counts_by_class(slots: np.ndarray, y: np.ndarray, n_slots: int, n_classes: int | None = None) -> np.ndarray:
    """Rows by slot (down) and class (across)."""
    n_classes = n_classes or int(y.max()) + 1
    return np.bincount(slots * n_classes + y, minlength=n_slots * n_classes).reshape(n_slots, n_classes)


def class_profiles(slots: np.ndarray, y: np.ndarray, n_slots: int) -> np.ndarray:
    """One number for each level of a category, such that levels with a like mix of classes lie close.

    It is the mix's first principal component, which for two classes is the share of one of them.
    Rare levels are pooled with slot 0, which stands for the unseen ones.
    """
    counts = counts_by_class(slots, y, n_slots)
    rare = counts.sum(axis=1) < min(_RARE, 1 + len(y) // 20)
    pooled = counts[rare].sum(axis=0)
    counts[rare], counts[0] = 0, pooled
    sizes = counts.sum(axis=1, keepdims=True)
    shares = ratio(counts, counts.sum(axis=0))
    mixes = ratio(shares, shares.sum(axis=1, keepdims=True))
    centred = (mixes - 1 / np.count_nonzero(counts.sum(axis=0))) * counts.any(axis=0) * sizes / (sizes + _RARE)
    axis = np.linalg.eigh(centred.T @ (centred * shares.sum(axis=1, keepdims=True)))[1][:, -1]
    places = (centred @ (axis * np.sign(axis @ np.sqrt(np.arange(len(axis)))))).round(12)
    places[rare] = places[0]
    return places


def evidence(values: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points on a curve from a number column to `class_profiles`: what each value says about the class."""
    rows = enough_rows(y)
    rows = rows[np.isfinite(values[rows])]
    values, y = values[rows].clip(-1e150, 1e150), y[rows]
    sizes = np.bincount(y)
    if np.count_nonzero(sizes) < 2:
        return np.zeros(0), np.zeros(0)
    n_bins, order = int(np.clip(np.sort(sizes)[-2] // _ROWS_A_BIN, 4, _MOST_BINS)), np.argsort(values)
    weights = np.cumsum(sizes[y[order]] ** -(1.0 if len(sizes) == 2 else 0.5))  # rare classes get their share of bins
    slots = binned(values, np.unique(values[order[np.searchsorted(weights, np.arange(n_bins) * weights[-1] / n_bins)]]))
    counts = np.bincount(slots)
    full = np.flatnonzero(counts >= _RARE)
    stops = np.cumsum(counts)[full]  # the curve is flat across each bin
    xs, kept = np.unique(values[order[np.column_stack([stops - counts[full], stops - 1])]], return_index=True)
    return xs, class_profiles(slots, y, len(counts))[full][kept // 2]


def binned(values: np.ndarray, edges: np.ndarray | None = None) -> np.ndarray:
    """Bins, by default of quantiles, with a bin of its own for each edge and for missing values."""
    if edges is None:
        ordered = np.sort(values[~np.isnan(values)])
        edges = np.unique(ordered[np.arange(_BINS) * len(ordered) // _BINS]) if len(ordered) else ordered
    return _bins(np.ascontiguousarray(values), edges)


@compiled
def _bins(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    slots = np.empty(len(values), np.int64)
    for row in range(len(values)):
        value, slot = values[row], 1
        for edge in edges:  # so few that counting them in vector code beats a search
            slot += (edge < value) + (edge <= value)
        slots[row] = slot if value == value else 0
    return slots


def information(values: np.ndarray, y: np.ndarray) -> float:
    """The mutual information between a number column and the class."""
    counts = counts_by_class(binned(values), y, 2 * _BINS + 2)
    shares = ratio(counts, counts.sum(axis=0))
    return float(xlogy(shares, ratio(shares, shares.mean(axis=1, keepdims=True))).mean(axis=1).sum())


def strong_columns(columns: list[Column], raw: np.ndarray, y: np.ndarray) -> dict[str, float]:
    """The columns that alone reach a balanced accuracy of 0.9, the strongest first.

    A look-up table from a column's value to the class is learned on half the rows and scored on the rest.
    """
    rows = enough_rows(y)
    labels, halves = y[rows], (slice(0, None, 2), slice(1, None, 2))
    strengths = {}
    for column, values in zip(columns, raw[rows].T, strict=True):
        slots = binned(values) if column.levels is None else values.astype(np.int64)
        shape = int(slots.max()) + 1, int(y.max()) + 1
        first, second = (counts_by_class(slots[half], labels[half], *shape) for half in halves)
        hits = np.zeros(shape[1])
        for learned, tested in ((first, second), (second, first)):
            guess = ratio(learned, learned.sum(axis=0)).argmax(axis=1)
            hits += np.bincount(guess, tested[np.arange(shape[0]), guess] * learned.any(axis=1), shape[1])
        sizes = (first + second).sum(axis=0)
        strengths[column.name] = float((hits[sizes > 1] / sizes[sizes > 1]).mean()) if (sizes > 1).sum() > 1 else 0.0
    return {
        name: strengths[name] for name in sorted(strengths, key=lambda name: -strengths[name]) if strengths[name] >= 0.9
    }
