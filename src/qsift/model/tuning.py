"""Choosing a kernel's bandwidth and C on validation rows. `train` and `study` share the grid and the climb."""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from qsift.circuits.encodings import FixedCircuit
from qsift.data.split import deal_folds, distinct_weights, thinned
from qsift.metrics.evaluation import Predictions
from qsift.model.angles import is_defined, sensitivity
from qsift.model.balancing import Balanced, Balancing
from qsift.model.columns import Column
from qsift.model.features import Features
from qsift.model.names import Model
from qsift.model.plan import Rows, TrainingPlan
from qsift.runtime.progress import Progress
from qsift.runtime.threads import parallel_map, shared

# Bandwidths in units of 1 / sqrt(total variance of the features), so that one list suits any table.
_BANDWIDTHS = (0.7, 1.2, 2.0, 3.0, 4.4, 6.4, 9.5, 14.0)
FIRST_PLACES = (2, 3)
CS = (0.1, 1.0, 3.0, 10.0, 30.0, 100.0)
_FOLDS = 3
_MOST_GROUPS = 10_000


def bandwidth_grid(model: Model, features: Callable[[], np.ndarray]) -> list[float]:
    """The bandwidths worth trying on these features, from the smoothest. Learned angles have their scale already."""
    if model.objective:
        return [1.0]
    X = features()
    speed = round(sensitivity(model.kernel(1.0), X.shape[1]), 3) if model.encoding else 1
    unit = 1 / np.sqrt(max(X.var(axis=0).sum(), 1e-12)) / speed
    grid = [float(f"{each * unit:.2g}") for each in _BANDWIDTHS]
    if not isinstance(model.encoding, FixedCircuit):
        return grid
    ends = np.vstack([X.min(axis=0), np.maximum(X.max(axis=0), 1)])
    defined = [each for each in grid if is_defined(model.kernel(each), ends)]
    return defined if defined == grid else sorted({*defined, 1.0})


def first_places(grid: list[float], wanted: tuple[int, int] = FIRST_PLACES) -> list[int]:
    """Where a climb starts."""
    return sorted({min(place, len(grid) - 1) for place in wanted})


def next_places(grid: list[float], merits: dict[int, float]) -> list[int]:
    """The places in the grid, beside the best so far, that are still untried. Ties go to the smoother model."""
    best = max(sorted(merits), key=merits.__getitem__)
    return [place for place in (best - 1, best + 1) if 0 <= place < len(grid) and place not in merits]


class _Fold(NamedTuple):
    training: Callable[[Balancing], Balanced]
    X: np.ndarray
    held: Rows


def tune(
    plan: TrainingPlan,
    columns: list[Column],
    rows: Rows,
    class_rows: np.ndarray,
    rng: np.random.Generator,
    bar: Progress,
) -> dict[str, Any]:
    """The settings with the best `_merit` in cross-validation. Each bandwidth runs one path over C for each fold."""
    rows = rows.where(thinned(rows.groups, rows.y, _MOST_GROUPS, rng))
    if plan.bandwidth:
        grid = [plan.bandwidth]
    else:
        grid = bandwidth_grid(
            plan.model, lambda: Features.fit(plan.full_recipe, columns, rows.raw, rows.y).transform(rows.raw)
        )
    Cs = [plan.C] if plan.C else list(CS)
    dealt = deal_folds(rows.groups, rows.y, _FOLDS, rng)
    if len(np.unique(rows.y[dealt == _FOLDS - 1])) < 2 or (plan.bandwidth and plan.C):
        return {"bandwidth": grid[first_places(grid)[0]], "C": plan.C or 1.0, "tried": []}

    def make_fold(fold: int) -> _Fold:
        kept, held = rows.where(dealt != fold), rows.where(dealt == fold)
        features = Features.fit(plan.full_recipe, columns, kept.raw, kept.y)
        X = features.transform(kept.raw)
        training = shared(lambda balancing: balancing.apply(X, kept.y, class_rows, features.levels(columns)), 2)
        return _Fold(training, features.transform(held.raw), held)

    def held_out_scores(task: tuple[int, _Fold]) -> np.ndarray:
        place, (training, X, _) = task
        bar.update(note=f"tuning, bandwidth {grid[place]:g}")
        tried = replace(plan, bandwidth=grid[place])
        return tried.class_scores(training(tried.full_balancing), X, Cs, len(class_rows))

    folds = parallel_map(make_fold, range(_FOLDS))
    tried: dict[int, list[dict[str, float]]] = {}
    pending = first_places(grid)
    while pending:
        results = iter(parallel_map(held_out_scores, [(place, fold) for place in pending for fold in folds]))
        for place in pending:
            by_C = zip(Cs, *islice(results, _FOLDS), strict=True)
            tried[place] = [{"bandwidth": grid[place], "C": each, **_merit(folds, scores)} for each, *scores in by_C]
        merits = {place: max(setting["merit"] for setting in settings) for place, settings in tried.items()}
        pending = next_places(grid, merits)
    ranked = [setting for place in sorted(tried) for setting in tried[place]]
    chosen = max(ranked, key=lambda setting: setting["merit"])
    return {"bandwidth": chosen["bandwidth"], "C": chosen["C"], "tried": ranked}


def _merit(folds: list[_Fold], class_scores: list[np.ndarray]) -> dict[str, float]:
    """Two scores that weigh classes equally, and their mean, over the folds and over distinct rows.

    Balanced accuracy alone is flat and noisy near its best, where the second score still tells settings apart.
    """
    predictions = [
        Predictions(held.y, each.argmax(axis=1), each, distinct_weights(held.groups), each.shape[1], None, None)
        for (_, _, held), each in zip(folds, class_scores, strict=True)
    ]
    # Among many classes, the mean ROC-AUC favours settings that classify worse.
    names = ["balanced_accuracy", "roc_auc" if class_scores[0].shape[1] == 2 else "macro_f1"]
    means = {name: float(np.mean([each.score(name) for each in predictions])) for name in names}
    return means | {"merit": round(sum(means.values()) / len(means), 9)}
