"""Whether recent rows still look like the training rows."""

import math
import threading
from typing import NamedTuple

import numpy as np

from qsift.model.columns import UNSEEN
from qsift.model.pipeline import Pipeline

WINDOW = 10_000
_WINDOW_CELLS = 1 << 22
_LEAST_DRIFT = 0.1
_FALSE_ALARMS = 1e-3


class Drift(NamedTuple):
    rows: int
    limit: float  # a distance above it is an alarm
    distances: dict[str, float]
    unseen: dict[str, float]  # by category, the share of new levels
    out_of_range: dict[str, float]  # by number column

    @property
    def drifted(self) -> list[str]:
        """The worst first."""
        return sorted((name for name, d in self.distances.items() if d > self.limit), key=lambda n: -self.distances[n])


class Window:
    """The latest raw rows."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._lock, self._seen = pipeline, threading.Lock(), 0
        self._rows = np.empty((min(WINDOW, _WINDOW_CELLS // len(pipeline.columns)), len(pipeline.columns)))

    def add(self, raw: np.ndarray) -> None:
        raw = raw[-len(self._rows) :]
        with self._lock:
            start = self._seen % len(self._rows)
            fits = min(len(raw), len(self._rows) - start)
            self._rows[start : start + fits], self._rows[: len(raw) - fits] = raw[:fits], raw[fits:]
            self._seen += len(raw)

    def drift(self) -> Drift:
        """The limit is 0.1, or what chance could give so few rows (Dvoretzky, Kiefer and Wolfowitz)."""
        with self._lock:
            rows = self._rows[: self._seen].copy()
        columns, profile = self._pipeline.columns, self._pipeline.profile
        limit = max(_LEAST_DRIFT, math.sqrt(math.log(2 * len(columns) / _FALSE_ALARMS) / 2 / max(1, len(rows))))
        found = Drift(len(rows), limit, {}, {}, {})
        if not len(rows):
            return found
        unlike, levels = profile.unlike(rows).mean(axis=0).tolist(), profile.level_shares(columns)
        for index, (column, values) in enumerate(zip(columns, rows.T, strict=True)):
            if column.levels is None:
                found.out_of_range[column.name] = unlike[index]
                found.distances[column.name] = _distance(values, profile.quantiles[index], profile.missing[index])
            else:
                shares = np.bincount(values.astype(np.int64) - UNSEEN, minlength=len(column.levels) + 1) / len(rows)
                found.unseen[column.name] = float(shares[0])
                found.distances[column.name] = float(np.abs(shares - np.r_[0, levels[index]]).max())
        return found


def _distance(values: np.ndarray, quantiles: np.ndarray, missing: float) -> float:
    """Kolmogorov's, less what the stored quantiles leave open, or the change in the share of gaps if that is more."""
    finite, step = np.sort(values[np.isfinite(values)]), 1 / (len(quantiles) - 1)
    gaps = [abs(1 - len(finite) / len(values) - missing)]
    for side in ("left", "right") if len(finite) else ():
        middle = (np.searchsorted(quantiles, quantiles, side) - 0.5) * step
        beyond = np.abs(np.searchsorted(finite, quantiles, side) / len(finite) - middle).max() - step / 2
        gaps.append(beyond * min(len(finite) / len(values), 1 - missing))  # a few values cannot drift far
    return float(max(gaps))
