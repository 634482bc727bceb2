"""Intervals for means over runs that were all scored on the same test rows."""

from typing import NamedTuple

import numpy as np

N_DRAWS = 2000


class Estimate(NamedTuple):
    """A value with its 95% interval. The ends are NaN where there is too little data for one."""

    value: float
    low: float
    high: float

    @classmethod
    def from_draws(cls, value: float, draws: np.ndarray) -> "Estimate":
        """The central 95% of `draws`, stretched to hold the value itself."""
        if not np.isfinite(draws).all():
            return cls(float(value), np.nan, np.nan)
        low, high = np.quantile(draws, [0.025, 0.975])
        return cls(float(value), float(min(low, value)), float(max(high, value)))


class RunNoise:
    """Draws of the error in a mean over runs, from Student's t.

    One instance mixes the runs in the same way for every series, so a difference between two series has the
    paired t distribution: what the models of a run share, through their training rows, cancels.
    """

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._mixtures: dict[int, np.ndarray] = {}

    def of_one_run(self, scores: np.ndarray) -> np.ndarray:
        """The error of a single run, judged by the scatter of `scores`."""
        n = len(scores)
        if n < 2:
            return np.full(N_DRAWS, np.nan)
        if n not in self._mixtures:
            scale = np.sqrt(self._rng.chisquare(n - 1, (N_DRAWS, 1)))
            self._mixtures[n] = self._rng.standard_normal((N_DRAWS, n)) / scale
        return self._mixtures[n] @ (scores - scores.mean())

    def of_mean(self, scores: np.ndarray) -> np.ndarray:
        """The error of the mean of `scores`."""
        return self.of_one_run(scores) / np.sqrt(len(scores))
