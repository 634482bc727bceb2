"""Choosing a kernel's bandwidth and C by cross-validation on the training rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from qsift.data.split import deal_folds, distinct_weights
from qsift.metrics.evaluation import Predictions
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
    """The settings with the best `_merit`; ties go to the smoother model.

    Each bandwidth simulates a fold once and runs one path over C, and the search widens while the best
    bandwidth is at an end.
    """
    rows = rows.where(_thinned(rows, rng))
    grid = [bandwidth] if bandwidth else _bandwidths(prepare(rows)[0].transform(rows.raw))
    Cs = [C] if C else list(_CS)
    dealt = deal_folds(rows.groups, rows.y, _FOLDS, rng)
    if len(np.unique(rows.y[dealt == _FOLDS - 1])) < 2 or (bandwidth and C):
        return {"bandwidth": bandwidth or grid[_FIRST[0]], "C": C or 1.0, "tried": []}

    def make_fold(fold: int) -> _Fold:
        (features, training), held = prepare(rows.where(dealt != fold)), rows.where(dealt == fold)
        return _Fold(training, features.transform(held.raw), held)

    def held_out_scores(task: tuple[int, _Fold]) -> list[np.ndarray]:
        index, (training, X, _) = task
        bar.update(note=f"tuning, bandwidth {grid[index]:g}")
        svc = KernelSVC(kernel_named(model, grid[index]), tol=_TOL)
        return [
            replace(each.machine_, by_loss=True).class_scores(X)
            for each in svc.path(training.X, training.y, Cs, training.weights)
        ]

    folds = [make_fold(fold) for fold in range(_FOLDS)]
    tried: dict[int, list[dict[str, float]]] = {}
    pending = [0] if bandwidth else list(_FIRST)
    while pending:
        results = iter(parallel_map(held_out_scores, [(index, fold) for index in pending for fold in folds]))
        for index in pending:
            by_C = zip(Cs, *islice(results, _FOLDS), strict=True)
            tried[index] = [{"bandwidth": grid[index], "C": each, **_merit(folds, scores)} for each, *scores in by_C]
        ranked = [(index, setting) for index in sorted(tried) for setting in tried[index]]
        best, chosen = max(ranked, key=lambda pair: pair[1]["merit"])
        pending = [index for index in (best - 1, best + 1) if 0 <= index < len(grid) and index not in tried]
    return {"bandwidth": chosen["bandwidth"], "C": chosen["C"], "tried": [setting for _, setting in ranked]}


def _bandwidths(X: np.ndarray) -> list[float]:
    unit = 1 / np.sqrt(max(X.var(axis=0).sum(), 1e-12))
    return [float(f"{each * unit:.2g}") for each in _BANDWIDTHS]


def _merit(folds: list[_Fold], class_scores: list[np.ndarray]) -> dict[str, float]:
    """Two scores that weigh classes equally, and their mean, over the folds and over distinct rows.

    Balanced accuracy alone is flat and noisy near its best, where the second score still tells settings apart.
    """
    scores = [
        Predictions(
            held.y, each.argmax(axis=1), each, distinct_weights(held.groups), each.shape[1], None, None
        ).scores()
        for (_, _, held), each in zip(folds, class_scores, strict=True)
    ]
    # Among many classes, scores are mostly votes, and their ROC-AUC favours settings that classify worse.
    names = ["balanced_accuracy", "roc_auc" if class_scores[0].shape[1] == 2 else "macro_f1"]
    means = {name: float(np.mean([each[name] for each in scores])) for name in names}
    return means | {"merit": round(sum(means.values()) / len(means), 9)}


def _thinned(rows: Rows, rng: np.random.Generator) -> np.ndarray:
    """At most about `_MOST_GROUPS` distinct rows, taken from the largest classes only."""
    members = [np.unique(rows.groups[rows.y == label]) for label in np.unique(rows.y)]
    sizes = np.sort([len(each) for each in members])
    if sizes.sum() <= _MOST_GROUPS:
        return np.arange(len(rows.y))
    cap = int(((_MOST_GROUPS - np.cumsum(sizes) + sizes) / np.arange(len(sizes), 0, -1)).max())
    return np.isin(rows.groups, np.concatenate([rng.permutation(each)[: max(cap, _FOLDS)] for each in members]))
