"""How well a Gram matrix suits the labels, with exact derivatives by that matrix."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax


class Loss(NamedTuple):
    value: float
    by_gram: np.ndarray  # symmetric
    by_settings: np.ndarray


def centred(gram: np.ndarray) -> np.ndarray:
    """The Gram matrix once the rows' mean in feature space is taken away."""
    means = gram.mean(axis=0)
    return gram - means - means[:, None] + means.mean()


def _targets(y: np.ndarray) -> np.ndarray:
    members = (y[:, None] == np.unique(y)).astype(np.float64)
    return members - members.mean(axis=0)


def misalignment(gram: np.ndarray, y: np.ndarray, settings: np.ndarray | None = None) -> Loss:
    """Minus the centred kernel-target alignment (Cortes, Mohri and Rostamizadeh, JMLR 13, 2012)."""
    ours, targets = centred(gram), _targets(y)
    ideal = targets @ (targets.T / np.linalg.norm(targets.T @ targets))
    size = max(float(np.linalg.norm(ours)), 1e-100)
    alignment = float(np.vdot(ours, ideal)) / size
    return Loss(-alignment, ours * (alignment / size**2) - ideal / size, np.zeros(2))


def leave_one_out(gram: np.ndarray, y: np.ndarray, settings: np.ndarray) -> Loss:
    """The cross-entropy of kernel ridge regression on each row, when it is fitted on all the others.

    With G = (K + ridge I)^-1 and targets T, the prediction without row i is T[i] - (G T)[i] / G[i, i].
    `settings` are the logarithms of the ridge and of the factor that makes log-odds of the predictions.
    """
    (ridge, sharpness), targets = np.exp(settings), _targets(y)
    inverse = np.linalg.inv(gram + ridge * np.eye(len(y)))
    diagonal, coefficients = np.diag(inverse)[:, None], inverse @ targets
    odds = sharpness * (targets - coefficients / diagonal)
    chances, truth = log_softmax(odds, axis=1), targets > 0
    errors = (np.exp(chances) - truth) / len(y)
    pulls = sharpness * errors / diagonal
    by_diagonal = (pulls * coefficients / diagonal).sum(axis=1)
    by_gram = (inverse @ pulls) @ coefficients.T - (inverse * by_diagonal) @ inverse
    by_settings = np.array([ridge * np.trace(by_gram), np.vdot(errors, odds)])
    return Loss(-float(chances[truth].mean()), (by_gram + by_gram.T) / 2, by_settings)


OBJECTIVES = {"validation": leave_one_out, "alignment": misalignment}
