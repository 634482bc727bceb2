"""Fitting any model, and the form in which it is then scored."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from qsift.model.balancing import Balanced
from qsift.model.trees import Trees
from qsift.runtime.errors import InputError
from qsift.runtime.threads import thread_count
from qsift.svm.classifier import KernelSVC

_BINS = 255


class Head(Protocol):
    """A fitted model."""

    def class_scores(self, rows: np.ndarray) -> np.ndarray:
        """A score for each row and class; the highest wins. With two classes, they sum to zero."""


def fit_trees(name: str, training: Balanced, seed: int) -> Head:
    """`forest` or `boosting`."""
    from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

    if name == "forest":
        return fit_head(RandomForestClassifier(min_samples_leaf=2, n_jobs=thread_count(), random_state=seed), training)
    # Its early stopping would validate on the twins of training rows.
    booster = HistGradientBoostingClassifier(early_stopping=False, l2_regularization=1.0, random_state=seed)
    # With weights, scikit-learn sorts a column again for each of its bins, which takes longer than the boosting.
    edges = [_bin_edges(column) for column in training.X.T]
    bins = np.column_stack([np.searchsorted(*pair) for pair in zip(edges, training.X.T, strict=True)])
    trees = Trees.from_boosting(booster.fit(bins, training.y, sample_weight=training.weights))
    starts = np.cumsum([0, *map(len, edges)])
    cuts = np.concatenate([*edges, [0.0]])[
        np.where(trees.feature < 0, -1, starts[trees.feature] + trees.threshold.astype(int))
    ]
    return replace(trees, threshold=cuts)


def _bin_edges(column: np.ndarray) -> np.ndarray:
    """At most 254 cuts, each halfway between two values."""
    ordered = np.sort(column)
    values = np.unique(ordered)
    below = np.arange(len(values) - 1)
    if len(values) > _BINS:
        below = np.intersect1d(below, np.searchsorted(values, ordered[np.arange(1, _BINS) * len(ordered) // _BINS]))
    return (values[below] + values[below + 1]) / 2


def fit_head(estimator: Any, training: Balanced) -> Head:
    """Fit a copy of any classifier. Ours and scikit-learn's tree ensembles end as plain arrays."""
    estimator, weights = clone(estimator), {}
    if getattr(estimator, "class_weight", None) is not None and training.weights is not None:
        raise InputError("the model has its own class_weight; pass balance='none', or classes are weighted twice")
    if training.weights is not None:
        if not has_fit_parameter(estimator, "sample_weight"):
            raise InputError(
                f"{type(estimator).__name__} takes no weights; choose a balance such as 'random' or 'none'"
            )
        weights["sample_weight"] = training.weights
    estimator.fit(training.X, training.y, **weights)
    if isinstance(estimator, KernelSVC):
        return replace(estimator.machine_, by_loss=True)
    if type(estimator).__name__ in ("RandomForestClassifier", "ExtraTreesClassifier"):
        return Trees.from_forest(estimator)
    if type(estimator).__name__ == "HistGradientBoostingClassifier" and estimator.is_categorical_ is None:
        return Trees.from_boosting(estimator)
    return ForeignModel(estimator)


@dataclass(frozen=True)
class ForeignModel:
    """Any other classifier. It scores through its own code, and cannot go into a model file."""

    estimator: Any

    def class_scores(self, rows: np.ndarray) -> np.ndarray:
        if hasattr(self.estimator, "decision_function"):
            scores = self.estimator.decision_function(rows)
            return np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        scores = self.estimator.predict_proba(rows)
        return scores - 0.5 if scores.shape[1] == 2 else scores
