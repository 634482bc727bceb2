"""The models that can be chosen by name, and the form in which any fitted model is scored."""

import re
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from qsift.circuits.encodings import QRA
from qsift.kernels.base import Kernel
from qsift.kernels.classical import PolynomialKernel, RBFKernel
from qsift.kernels.fidelity import FidelityKernel
from qsift.kernels.product import ProductKernel
from qsift.model.balancing import Balanced
from qsift.model.trees import Trees
from qsift.runtime.errors import InputError
from qsift.runtime.threads import thread_count
from qsift.svm.classifier import KernelSVC

TREE_MODELS = ("forest", "boosting")
_BINS = 255
_QRA = re.compile(r"qra-([0-9]{1,6})(?:-([0-9]{1,6}))?")


class Head(Protocol):
    """A fitted model."""

    def class_scores(self, rows: np.ndarray) -> np.ndarray:
        """A score for each row and class; the highest wins. With two classes, they sum to zero."""


def kernel_named(name: str, bandwidth: float | None = None) -> Kernel:
    """The kernel of a model name. Without a bandwidth it is as in the paper.

    A bandwidth b means the same for all: near a row, the fidelity falls like RBF's with gamma = b^2 / 4.
    """
    gamma = "scale" if bandwidth is None else bandwidth**2 / 4
    if name == "rbf":
        return RBFKernel(gamma)
    if name == "poly":
        return PolynomialKernel(gamma=gamma if bandwidth is None else bandwidth**2 / 16)
    if name == "product":
        return ProductKernel(bandwidth or 1.0)
    if match := _QRA.fullmatch(name):
        return FidelityKernel(QRA(int(match[1]), int(match[2]) if match[2] else None, bandwidth or 1.0))
    raise InputError(
        f"there is no model {name!r}; choose qra-8 (qubits), qra-8-4 (qubits, layers), "
        "rbf, poly, product, forest or boosting"
    )


def family(name: str) -> str:
    """What a named model is: "trees", a classical "kernel", the unentangled "control", or "quantum"."""
    if name in TREE_MODELS:
        return "trees"
    kinds = {RBFKernel: "kernel", PolynomialKernel: "kernel", ProductKernel: "control"}
    return kinds.get(type(kernel_named(name)), "quantum")


def capacity(model: Any) -> int | None:
    """The most features that a named model takes, if it has a limit."""
    match = _QRA.fullmatch(model) if isinstance(model, str) else None
    return int(match[1]) * int(match[2]) if match and match[2] else None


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
