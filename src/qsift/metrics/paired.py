"""Intervals for the difference between two models that were scored on the same rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from qsift.metrics.intervals import Estimate


class Noise(NamedTuple):
    """One source of error: its estimated variance, and the degrees of freedom of that estimate."""

    variance: float
    freedom: int

    @classmethod
    def of_jackknife(cls, replicates: np.ndarray) -> "Noise":
        """From the values that a statistic takes when each block of rows is left out in turn."""
        return cls(float(replicates.var() * (len(replicates) - 1)), len(replicates) - 1)

    @classmethod
    def of_one_run(cls, runs: np.ndarray) -> "Noise":
        return cls(float(runs.var(ddof=1)), len(runs) - 1)


def interval(value: float, noises: Sequence[Noise], alpha: float) -> Estimate:
    """Student's interval for independent sources of error, with Welch and Satterthwaite's degrees of freedom."""
    variance = sum(noise.variance for noise in noises)
    if variance == 0:
        return Estimate(value, value, value)
    freedom = 1 / sum((noise.variance / variance) ** 2 / noise.freedom for noise in noises)
    reach = float(stdtrit(freedom, 1 - alpha / 2) * np.sqrt(variance))
    return Estimate(value, value - reach, value + reach)


def balanced_gain(y: np.ndarray, first_right: np.ndarray, second_right: np.ndarray, alpha: float) -> Estimate:
    """How much higher the second model's balanced accuracy is, on independent rows.

    Each class gets half a row in each cell of its paired table (Agresti and Min), so few rows prove nothing.
    """
    _, codes, sizes = np.unique(y, return_inverse=True, return_counts=True)
    gained, lost = (np.bincount(codes, flags) for flags in (second_right & ~first_right, first_right & ~second_right))
    gains = (gained - lost) / (sizes + 2)
    variance = (((gained + lost + 1) / (sizes + 2) - gains**2) / (sizes + 2)).sum()
    reach = float(ndtri(1 - alpha / 2) * np.sqrt(variance) / len(sizes))
    return Estimate(float(((gained - lost) / sizes).mean()), float(gains.mean()) - reach, float(gains.mean()) + reach)
