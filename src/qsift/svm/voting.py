"""From the decisions of all pairs of classes to one score for each class."""

import numpy as np


def class_scores(decisions: np.ndarray, n_classes: int) -> np.ndarray:
    """Votes won, plus less than a third of a vote for confidence, which breaks ties as scikit-learn does.

    `decisions` has a column for each pair (0, 1), (0, 2), ..., and is positive for the pair's first class.
    """
    votes, confidence = np.zeros((2, n_classes, len(decisions)))
    for column, first, second in zip(decisions.T.copy(), *np.triu_indices(n_classes, 1), strict=True):
        votes[first] += column >= 0
        votes[second] += column < 0
        confidence[first] += column
        confidence[second] -= column
    return (votes + confidence / (3 * (np.abs(confidence) + 1))).T
