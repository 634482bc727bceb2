"""Scoring a trial on the paper's small test subsets and on the whole test file."""

import numpy as np

from qsift.balance.random import RandomSampler
from qsift.metrics.intervals import N_DRAWS
from qsift.metrics.scores import confusion_matrix, confusion_scores, equal_classes, rankings
from qsift.runtime.distinct import distinct_rows
from qsift.study.paper.data import PaperData
from qsift.study.store import Outcome

SCORES = ("accuracy", "precision", "recall", "f1", "macro_f1", "roc_auc")
ROC_GRID = np.linspace(0, 1, 201)
_BLOCKS = 256


class TestRows:
    """Test rows with equal ones scored once. For the bootstrap, distinct rows are dealt into blocks by class."""

    __test__ = False

    def __init__(self, data: PaperData, rows: np.ndarray | slice = slice(None)) -> None:
        X, self._all_labels = data.X_test[rows], data.y_test[rows]
        first, self._group = distinct_rows(X, self._all_labels)
        self.X, self._y, self._copies = X[first], self._all_labels[first], np.bincount(self._group)
        self._n_classes, self._positive = len(data.classes), data.positive
        self._n_blocks = np.clip(np.bincount(self._y, minlength=self._n_classes), 1, _BLOCKS)
        place_in_class = np.argsort(np.argsort(self._y, kind="stable"))  # distinct rows come in hash order
        self._block = self._y * _BLOCKS + place_in_class % self._n_blocks[self._y]

    def subset(self, per_class: int, seed: int) -> np.ndarray:
        """Positions of random test rows, as many of each class."""
        return RandomSampler(per_class, seed).fit(self._all_labels[:, None], self._all_labels).sample_indices_

    def outcome(self, scores: np.ndarray, subsets: dict[int, np.ndarray]) -> Outcome:
        """A model's scores on each run's subset and on all rows, its confusion matrix by block, and its ROC curve."""
        cells = self._block * self._n_classes + scores.argmax(axis=1)
        blocks = np.bincount(cells, self._copies, self._n_classes**2 * _BLOCKS).reshape(self._n_classes, _BLOCKS, -1)
        full, roc = self._score(self._y, scores, self._copies)
        small = {
            str(run): self._score(self._all_labels[rows], scores[self._group[rows]])[0] for run, rows in subsets.items()
        }
        return {"subsets": small, "full": full, "blocks": blocks, "roc": roc}

    def _score(
        self, y: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None
    ) -> tuple[dict[str, float], np.ndarray]:
        ranked = rankings(y, scores, self._positive, weights)
        values = confusion_scores(confusion_matrix(y, scores.argmax(axis=1), self._n_classes, weights), self._positive)
        values["roc_auc"] = np.mean([each.roc_auc() for each in ranked])
        return {name: float(values[name]) for name in SCORES}, np.mean(
            [each.roc_curve(ROC_GRID) for each in ranked], axis=0
        )

    def balanced_f1(self, confusion: np.ndarray) -> np.ndarray:
        """F1 with the classes weighted equally: what the paper's balanced subsets estimate."""
        return confusion_scores(equal_classes(confusion), self._positive)["f1"]

    def balanced_f1_of(self, scores: np.ndarray) -> float:
        """The same from one model's class scores on `X`."""
        return float(self.balanced_f1(confusion_matrix(self._y, scores.argmax(axis=1), self._n_classes, self._copies)))

    def bootstrap_weights(self, rng: np.random.Generator) -> np.ndarray:
        """How often each block is drawn, of shape (classes, draws, blocks)."""
        shares = (np.arange(_BLOCKS) < self._n_blocks[:, None]) / self._n_blocks[:, None]
        return np.array(
            [rng.multinomial(n, p, N_DRAWS) for n, p in zip(self._n_blocks, shares, strict=True)], dtype=float
        )
