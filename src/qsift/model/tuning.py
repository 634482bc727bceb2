"""Choosing a kernel's bandwidth and C by cross-validation on the training rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from qsift.data.split import deal_folds, distinct_weights
from qsift.metrics.scores import confusion_matrix, confusion_scores
from qsift.model.balancing import Balanced
from qsift.model.features import Features
from qsift.model.registry import kernel_named
from qsift.runtime.progress import Progress
from qsift.runtime.threads import parallel_map
from qsift.svm.classifier import KernelSVC

# Bandwidths in units of 1 / sqrt(total variance of the features), so that one list suits any table.
_BANDWIDTHS = (0.7, 1.2, 2.0, 3.0, 4.4, 6.4, 9.5, 14.0)
_FIRST = (2, 3)
_CS = (0.1, 1.0, 3.0, 10.0, 30.0, 100.0)
_FOLDS = 3
_TOL = 0.01  # enough to rank settings
_MOST_GROUPS = 10_000


@dataclass(frozen=True)
class Rows:
    """Raw training rows with their class numbers, and the group of equal rows that each belongs to."""

    raw: np.ndarray
    y: np.ndarray
    groups: np.ndarray

    def where(self, chosen: np.ndarray) -> "Rows":
        return Rows(self.raw[chosen], self.y[chosen], self.groups[chosen])


class _Fold(NamedTuple):
    training: Balanced
    X: np.ndarray
    held: Rows


def tune(
    model: str,
    rows: Rows,
    prepare: Callable[[Rows], tuple[Features, Balanced]],
    bandwidth: float | None,
    C: float | None,
    rng: np.random.Generator,
    bar: Progress,
) -> dict[str, Any]:
    """The settings with the best balanced accuracy over distinct rows; ties go to the smoother model.

    Each bandwidth simulates a fold once and runs one path over C. The search widens while the best is at an end.
    """
    rows = rows.where(_thinned(rows, rng))
    unit = 1 / np.sqrt(
        max(
            prepare(rows)[0].transform(rows.raw[np.unique(rows.groups, return_index=True)[1]]).var(axis=0).sum(),
            1e-12,
        )
    )
    grid = [bandwidth] if bandwidth else [float(f"{each * unit:.2g}") for each in _BANDWIDTHS]
    Cs = [C] if C else list(_CS)
    dealt = deal_folds(rows.groups, rows.y, _FOLDS, rng)
    if len(np.unique(rows.y[dealt >= 0])) < 2 or (bandwidth and C):
        return {"bandwidth": bandwidth or grid[_FIRST[0]], "C": C or 1.0, "tried": []}

    def make_fold(fold: int) -> _Fold:
        (features, training), held = prepare(rows.where(dealt != fold)), rows.where(dealt == fold)
        return _Fold(training, features.transform(held.raw), held)

    def confusions(task: tuple[int, _Fold]) -> np.ndarray:
        index, (training, X, held) = task
        bar.update(note=f"tuning, bandwidth {grid[index]:g}")
        path = KernelSVC(kernel_named(model, grid[index]), tol=_TOL).path(training.X, training.y, Cs, training.weights)
        weights, n_classes = distinct_weights(held.groups), int(rows.y.max()) + 1
        return np.array([confusion_matrix(held.y, svc.predict(X), n_classes, weights) for svc in path])

    folds = [make_fold(fold) for fold in range(_FOLDS)]
    scores: dict[int, np.ndarray] = {}
    pending = [0] if bandwidth else list(_FIRST)
    while pending:
        results = parallel_map(confusions, [(index, fold) for index in pending for fold in folds])
        for place, index in enumerate(pending):
            pooled = np.sum(results[place * _FOLDS : (place + 1) * _FOLDS], axis=0)
            scores[index] = confusion_scores(pooled, None)["balanced_accuracy"].round(9)
        best = max(sorted(scores), key=lambda index: scores[index].max())
        pending = [index for index in (best - 1, best + 1) if 0 <= index < len(grid) and index not in scores]
    tried = [
        {"bandwidth": grid[index], "C": each, "balanced_accuracy": float(score)}
        for index in sorted(scores)
        for each, score in zip(Cs, scores[index], strict=True)
    ]
    return {"bandwidth": grid[best], "C": Cs[int(scores[best].argmax())], "tried": tried}


def _thinned(rows: Rows, rng: np.random.Generator) -> np.ndarray:
    """At most about `_MOST_GROUPS` distinct rows, taken from the largest classes only."""
    members = [np.unique(rows.groups[rows.y == label]) for label in np.unique(rows.y)]
    sizes = np.sort([len(each) for each in members])
    if sizes.sum() <= _MOST_GROUPS:
        return np.arange(len(rows.y))
    cap = int(((_MOST_GROUPS - np.cumsum(sizes) + sizes) / np.arange(len(sizes), 0, -1)).max())
    return np.isin(rows.groups, np.concatenate([rng.permutation(each)[: max(cap, _FOLDS)] for each in members]))
