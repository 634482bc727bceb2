"""Probabilities from decision values: Platt's sigmoid for each pair, coupled, and made to agree with `predict`."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from qsift.svm.solver import Settings, Solution, solve
from qsift.svm.training import Pair

_FOLDS = 5
_TIE_BREAK = 1e-6


def fit_sigmoid(pair: Pair, C: float, full: Solution, settings: Settings) -> tuple[float, float]:
    """Slope and offset of the first class's log-odds, from decisions on rows that were held out.

    A merged row's copies are dealt across the folds. Holding them all out at once would leave the same row
    with its rarer label in training, and turn the decisions the wrong way.
    """
    copies = np.clip(np.rint(pair.copies), 1, 1e12).astype(np.int64)
    ends = np.cumsum(copies)  # rows come class by class in hash order, so the folds are stratified and random
    rough = replace(settings, tol=max(settings.tol, 1e-3))
    parts = []
    for fold in range(_FOLDS):
        share = ((ends + fold) // _FOLDS - (ends - copies + fold) // _FOLDS) / copies
        kept, held = np.flatnonzero(share < 1), np.flatnonzero(share)
        alpha, solution = full.alpha, full
        if len(np.unique(pair.y[kept])) == 2:  # a class of one row cannot be held out
            weights = (pair.weights * (1 - share))[kept]
            solution = next(solve(pair.operator.restrict(kept), pair.y[kept], weights, [C], rough))
            alpha = np.zeros(len(pair.y))
            alpha[kept] = solution.alpha
        parts.append((pair.operator.product(alpha, held) + solution.intercept, held, share[held]))
    decisions, rows, shares = (np.concatenate(part) for part in zip(*parts, strict=True))
    # Platt's targets stop short of 0 and 1, which keeps the slope finite when the classes are separable.
    first = pair.y > 0
    targets = np.where(first, 1 - 1 / (copies[first].sum() + 2), 1 / (copies[~first].sum() + 2))
    return _platt(decisions, targets[rows], pair.weights[rows] * shares)


def _platt(decisions: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    weights = weights / weights.sum()
    centre, scale = decisions.mean(), max(decisions.std(), 1e-9)
    standard = (decisions - centre) / scale

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        odds = line[0] * standard + line[1]
        errors = weights * (expit(odds) - targets)
        return weights @ (np.logaddexp(0, odds) - targets * odds), np.array([errors @ standard, errors.sum()])

    bounds = [(0, None), (None, None)]  # a higher decision never means a lower probability
    slope, offset = minimize(loss, [1.0, 0.0], jac=True, bounds=bounds, method="L-BFGS-B", tol=1e-12).x
    return slope / scale, offset - slope * centre / scale


def probabilities(decisions: np.ndarray, sigmoids: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Class probabilities whose largest entry is that of the class with the highest score."""
    wins = np.clip(expit(decisions * sigmoids[:, 0] + sigmoids[:, 1]), 1e-9, 1 - 1e-9)
    pooled = _raise_winner(_couple(wins, scores.shape[1]), scores.argmax(axis=1))
    return (1 - _TIE_BREAK) * pooled + _TIE_BREAK * softmax(scores, axis=1)


def _couple(wins: np.ndarray, n_classes: int) -> np.ndarray:
    """The second method of Wu, Lin and Weng (JMLR 5, 2004): minimise the sum of (r_ji p_i - r_ij p_j)^2."""
    if n_classes == 2:
        return np.hstack([wins, 1 - wins])
    first, second = np.triu_indices(n_classes, 1)
    rates = np.zeros((len(wins), n_classes, n_classes))
    rates[:, first, second], rates[:, second, first] = wins, 1 - wins
    # Adding 1 to every entry changes the objective by a constant where sum(p) = 1, and makes it definite.
    system = 1 - rates * rates.transpose(0, 2, 1)
    system[:, range(n_classes), range(n_classes)] += (rates**2).sum(axis=1)
    solution = np.maximum(np.linalg.solve(system, np.ones(n_classes)), 0.0)
    return solution / solution.sum(axis=1, keepdims=True)


def _raise_winner(proba: np.ndarray, winners: np.ndarray) -> np.ndarray:
    """The nearest probabilities in which no class beats the winner: it is averaged with those above it."""
    rows = np.arange(len(proba))
    own = proba[rows, winners][:, None]
    others = proba.copy()
    others[rows, winners] = 0.0
    totals = own + np.cumsum(-np.sort(-others, axis=1), axis=1)
    level = np.maximum(own, (totals / np.arange(2, proba.shape[1] + 2)).max(axis=1, keepdims=True))
    pooled = np.minimum(proba, level)
    pooled[rows, winners] = level[:, 0]
    return pooled
