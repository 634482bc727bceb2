"""How much a fitted detector relies on each of its columns."""

import numpy as np

from qsift.metrics.scores import confusion_matrix, confusion_scores
from qsift.model.pipeline import Pipeline

_SHUFFLES = 3


def permutation_importance(
    pipeline: Pipeline, raw: np.ndarray, y: np.ndarray, rng: np.random.Generator
) -> dict[str, float]:
    """The fall in balanced accuracy when one column is shuffled, the largest first.

    Columns that say the same share the credit, so a low value means "replaceable", not "useless".
    """
    n_classes = max(len(pipeline.classes.labels), int(y.max()) + 1)

    def accuracy(rows: np.ndarray, truth: np.ndarray) -> float:
        confusion = confusion_matrix(truth, pipeline.score(rows).predicted, n_classes)
        return float(confusion_scores(confusion, None)["balanced_accuracy"])

    whole, falls = accuracy(raw, y), {}
    donors = np.concatenate([rng.permutation(len(y)) for _ in range(_SHUFFLES)])
    for index, column in enumerate(pipeline.columns):
        shuffled = np.tile(raw, (_SHUFFLES, 1))
        shuffled[:, index] = raw[donors, index]
        falls[column.name] = whole - accuracy(shuffled, np.tile(y, _SHUFFLES))
    return dict(sorted(falls.items(), key=lambda item: -item[1]))
