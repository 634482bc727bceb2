"""A threshold whose false-alarm rate is certified, not just observed."""

import math

import numpy as np
from scipy.special import bdtr

from qsift.runtime.checks import positive_number
from qsift.runtime.errors import InputError

CONFIDENCE = 0.95


def suspicion(class_scores: np.ndarray, benign: int | None) -> np.ndarray:
    """What a threshold applies to: the attack's score or, among many classes, the best attack's lead."""
    assert benign is not None
    if class_scores.shape[1] == 2:
        return class_scores[:, 1 - benign]
    return np.delete(class_scores, benign, axis=1).max(axis=1) - class_scores[:, benign]


def alarms_allowed(rate: float, n_rows: int) -> int:
    """The most false alarms among `n_rows` benign rows that still certify `rate`."""
    require_certifiable(rate, n_rows)
    return int(np.count_nonzero(bdtr(np.arange(n_rows), n_rows, rate) <= 1 - CONFIDENCE)) - 1


def require_certifiable(rate: float, n_rows: int) -> None:
    """Refuse a rate that `n_rows` distinct benign rows could not certify even without one false alarm."""
    if positive_number("the false-alarm rate", rate) >= 1:
        raise InputError(f"the false-alarm rate is a share below 1, such as 0.01 for 1%; got {rate:g}")
    if n_rows < (needed := math.ceil(math.log(1 - CONFIDENCE) / math.log1p(-rate))):
        lowest = 1 - (1 - CONFIDENCE) ** (1 / n_rows) if n_rows else 1
        option = f"ask for {math.ceil(lowest * 1e5) / 1e5:g} or more, or " if lowest < 0.99 else ""
        raise InputError(
            f"too few rows to certify a false-alarm rate of {rate:g}: that takes {needed:,} distinct benign rows "
            f"that the model was not trained on, and there are {n_rows:,}; {option}bring more benign rows"
        )


def certified_threshold(scores: np.ndarray, copies: np.ndarray, rate: float) -> float:
    """The lowest threshold at which the one-sided Clopper-Pearson bound on false alarms is at most `rate`.

    The bound is over distinct benign rows. Counted with their `copies`, they must meet the rate too.
    """
    order = np.argsort(-scores)
    by_bound = alarms_allowed(rate, len(scores))
    by_copies = np.count_nonzero(np.cumsum(copies[order]) <= rate * copies.sum())
    return float(scores[order[max(0, min(by_bound, int(by_copies)))]]) + 1e-9  # rounding must not tip a tie over
