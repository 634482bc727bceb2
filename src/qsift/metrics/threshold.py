"""A threshold whose false-alarm rate is certified, not just observed."""

import math

import numpy as np
from scipy.special import bdtr

from qsift.runtime.checks import positive_number
from qsift.runtime.errors import InputError

CONFIDENCE = 0.95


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
    require_certifiable(rate, len(scores))
    order = np.argsort(-scores)
    by_bound = np.count_nonzero(bdtr(np.arange(len(scores)), len(scores), rate) <= 1 - CONFIDENCE) - 1
    by_copies = np.count_nonzero(np.cumsum(copies[order]) <= rate * copies.sum())
    return float(scores[order[max(0, min(int(by_bound), int(by_copies)))]]) + 1e-9  # rounding must not tip a tie over
