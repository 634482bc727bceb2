"""Scores of predictions. Counts may be weighted, and may have leading axes, such as bootstrap draws."""

from typing import NamedTuple

import numpy as np


def ratio(above: np.ndarray, below: np.ndarray, otherwise: float = 0.0) -> np.ndarray:
    """`above / below`, and `otherwise` where `below` is zero."""
    return np.where(below != 0, above / np.where(below != 0, below, 1), otherwise)


def confusion_matrix(
    truth: np.ndarray, predicted: np.ndarray, n_classes: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """Rows by true class (down) and predicted class (across)."""
    return np.bincount(truth * n_classes + predicted, weights, n_classes**2).reshape(n_classes, n_classes)


def equal_classes(confusion: np.ndarray) -> np.ndarray:
    """The confusion matrix as it would be on a test set with as many rows of each class."""
    return ratio(confusion, confusion.sum(axis=-1, keepdims=True))


def confusion_scores(confusion: np.ndarray, positive: int | None) -> dict[str, np.ndarray]:
    """Scores as scikit-learn defines them. Without a `positive` class, precision, recall and F1 are macro means.

    >>> float(confusion_scores(np.array([[0, 100], [0, 100]]), positive=1)["f1"].round(3))
    0.667
    """
    confusion = confusion.astype(np.float64)
    hits, actual, claimed = (
        np.einsum("...ii->...i", confusion),
        confusion.sum(axis=-1),
        confusion.sum(axis=-2),
    )
    total, correct = actual.sum(axis=-1), hits.sum(axis=-1)
    by_class = {
        "precision": ratio(hits, claimed),
        "recall": ratio(hits, actual),
        "f1": ratio(2 * hits, actual + claimed),
    }
    n_occurring = (actual + claimed > 0).sum(axis=-1)
    macro = {name: ratio(values.sum(axis=-1), n_occurring) for name, values in by_class.items()}
    spread = (total**2 - (claimed**2).sum(axis=-1)) * (total**2 - (actual**2).sum(axis=-1))
    return {
        "accuracy": ratio(correct, total),
        "balanced_accuracy": ratio(by_class["recall"].sum(axis=-1), (actual > 0).sum(axis=-1)),
        **(macro if positive is None else {name: values[..., positive] for name, values in by_class.items()}),
        "macro_f1": macro["f1"],
        "mcc": ratio(correct * total - (claimed * actual).sum(axis=-1), np.sqrt(np.maximum(spread, 0))),
    }


class Ranking(NamedTuple):
    """The weight of positive and of negative rows at each score, from the highest score down."""

    positives: np.ndarray
    negatives: np.ndarray

    @classmethod
    def of(cls, is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None) -> "Ranking":
        order = np.argsort(-scores)
        level = np.cumsum(np.diff(scores[order], prepend=scores[order[0]]) != 0)
        counts = np.bincount(
            2 * level + is_positive[order], None if weights is None else weights[order], 2 * level[-1] + 2
        )
        return cls(counts[1::2], counts[::2])

    def roc_auc(self) -> np.ndarray:
        """The chance that a positive row outscores a negative one, ties counting half; NaN with one class."""
        above = np.cumsum(self.positives, axis=-1) - self.positives / 2
        pairs = self.positives.sum(axis=-1) * self.negatives.sum(axis=-1)
        return ratio((above * self.negatives).sum(axis=-1), pairs, np.nan)

    def precisions(self) -> np.ndarray:
        """Precision with the threshold at each score."""
        return ratio(np.cumsum(self.positives, axis=-1), np.cumsum(self.positives + self.negatives, axis=-1))

    def pr_auc(self) -> np.ndarray:
        """Average precision; NaN with one class."""
        weight = self.positives.sum(axis=-1) * (self.negatives.sum(axis=-1) > 0)
        return ratio((self.precisions() * self.positives).sum(axis=-1), weight, np.nan)

    def roc_curve(self, false_alarm_rates: np.ndarray) -> np.ndarray:
        """Recall at each of the given false-alarm rates."""
        recall, alarms = (ratio(np.cumsum(np.r_[0, counts]), counts.sum()) for counts in self)
        return np.interp(false_alarm_rates, alarms, recall)


def rankings(truth: np.ndarray, scores: np.ndarray, positive: int | None, weights: np.ndarray | None) -> list[Ranking]:
    """The positive class against the rest or, without one, each class that occurs against the rest."""
    classes = np.unique(truth[truth < scores.shape[1]]).tolist() if positive is None else [positive]
    return [Ranking.of(truth == each, scores[:, each], weights) for each in classes]
