"""Learning an encoding: which feature goes to which angle, with what scale and offset."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np

from qsift.kernels.base import Kernel
from qsift.kernels.classical import RBFKernel
from qsift.kernels.fidelity import FidelityKernel
from qsift.kernels.objectives import OBJECTIVES
from qsift.runtime.distinct import distinct_rows
from qsift.runtime.errors import InputError, TooLargeError
from qsift.runtime.threads import serial_blas, stop_if_cancelled

_BATCH = 256
_STEPS, _RANKING_STEPS = 120, 60
_ORDERS = 12
_BATCH_BYTES = 1 << 28
_RATE = 0.15
_FIRST_WIDTH = 2.0  # in the units of the grid of bandwidths
_FIRST_SETTINGS = np.log([0.3, 3.0])


class AngleMap(NamedTuple):
    """Angle j is `X[:, sources[j]] * scales[j] + offsets[j]`."""

    sources: np.ndarray
    scales: np.ndarray
    offsets: np.ndarray


def sensitivity(kernel: Kernel, n_features: int) -> float:
    """How fast a row's state moves as one feature does, in units of an RY gate's speed."""
    rng, count = np.random.default_rng(0), min(max(n_features, 4), 32)
    rows = rng.uniform(0.05, 0.95, (count, n_features))
    gram = kernel(np.vstack([rows, rows + 1e-3 * np.eye(n_features)[np.resize(rng.permutation(n_features), count)]]))
    squared = (np.trace(gram) - 2 * np.trace(gram, count)) / count
    return max(float(np.sqrt(2 * max(squared, 0))) / 1e-3, 1e-3)


def is_defined(kernel: Kernel, rows: np.ndarray) -> bool:
    """A circuit with an arcsine or a logarithm takes only some features."""
    try:
        kernel.prepare(rows)
    except TooLargeError:
        raise
    except InputError:
        return False
    return True


def check_trainable(kernel: Kernel, n_angles: int) -> None:
    kernel.width(n_angles)
    if not is_defined(kernel, np.outer([-7.3, 7.3], np.linspace(1, 2, n_angles))):
        raise InputError("the circuit is undefined for some features, which training may move it to; use it untrained")


@dataclass(frozen=True)
class Learning:
    """How to learn the angles of a kernel. Two of the same `name` are taken to have the same kernel."""

    name: str
    kernel: Kernel = field(compare=False)
    objective: str = "validation"
    step: int = 1  # the number of angles is a multiple of this
    seed: int = 0

    def fit(self, X: np.ndarray, y: np.ndarray, count: int) -> AngleMap:
        """Choose `count` of the columns of `X`, or a few more to fill a layer, then their order, then their scales."""
        rng, count = np.random.default_rng(self.seed), -(-count // self.step) * self.step
        rows = distinct_rows(X, y).first
        X, y = X[rows], y[rows]
        check_trainable(self.kernel, count)
        encoding = getattr(self.kernel, "encoding", None)  # a gradient holds whole states, even if they are projected
        size = max(32, min(_BATCH, _BATCH_BYTES // 8 // (FidelityKernel(encoding).width(count) if encoding else 1)))
        batches = ((X[batch], y[batch]) for batch in _batches(y, size, rng))
        with serial_blas():
            ranked = self._strongest(X, count, batches)
            chosen = np.resize(np.arange(len(ranked.sources)), count)
            orders = [chosen, chosen[::-1], *(rng.permutation(chosen) for _ in range(_ORDERS - 2))]
            speed, judges = sensitivity(self.kernel, count), list(islice(batches, 2))
            starts = [_start(X, ranked.sources[order], np.abs(ranked.scales[order]), speed) for order in orders]
            best = min(starts, key=lambda each: round(sum(self._loss(each, *batch) for batch in judges), 9))
            return self._descend(self.kernel, best, X, batches, _STEPS)

    def _strongest(self, X: np.ndarray, count: int, batches: Iterator[tuple]) -> AngleMap:
        """Drop the weakest third, again and again. A Gaussian kernel weighs them, since it takes any number."""
        sources, shares, spreads = np.arange(X.shape[1]), np.ones(X.shape[1]), X.std(axis=0)
        while True:
            weighed = self._descend(RBFKernel(0.25), _start(X, sources, shares, 1.0), X, batches, _RANKING_STEPS)
            order = np.argsort(-np.abs(weighed.scales) * spreads[sources], kind="stable")
            weighed = AngleMap(*(part[order[: max(count, len(order) * 2 // 3)]] for part in weighed))
            if len(weighed.sources) <= count:
                return weighed
            sources, shares = weighed.sources, np.abs(weighed.scales)

    def _loss(self, angles: AngleMap, X: np.ndarray, y: np.ndarray) -> float:
        gram = self.kernel(X[:, angles.sources] * angles.scales + angles.offsets)
        return OBJECTIVES[self.objective](gram, y, _FIRST_SETTINGS).value

    def _descend(
        self, kernel: Kernel, start: AngleMap, X: np.ndarray, batches: Iterator[tuple], steps: int
    ) -> AngleMap:
        """Adam, on centred features so that a scale does not drag its offset along."""
        sources, count = start.sources, len(start.sources)
        means, spreads = X.mean(axis=0)[sources], np.maximum(X.std(axis=0)[sources], 1e-9)
        values = np.r_[start.scales, start.offsets + start.scales * means, _FIRST_SETTINGS]
        unit = np.linalg.norm(start.scales * spreads) / np.linalg.norm(spreads)
        rates = _RATE * np.r_[np.full(count, unit), np.full(count, unit / 2), 1, 1]
        mean, square = np.zeros((2, len(values)))
        for step, (rows, labels) in enumerate(islice(batches, steps), start=1):
            stop_if_cancelled()
            inputs = rows[:, sources] - means
            gram, backward = kernel.differentiate(np.ascontiguousarray(inputs * values[:count] + values[count:-2]))
            loss = OBJECTIVES[self.objective](gram, labels, values[-2:])
            by_angle = np.nan_to_num(backward(loss.by_gram), posinf=0, neginf=0)
            gradient = np.r_[(by_angle * inputs).sum(axis=0), by_angle.sum(axis=0), loss.by_settings]
            mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
            direction = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-7)
            values -= rates * (1 - 0.95 * step / steps) * direction
            values[-2:] = values[-2:].clip(-6, 4)
        return AngleMap(sources, values[:count], values[count:-2] - values[:count] * means)


def _start(X: np.ndarray, sources: np.ndarray, shares: np.ndarray, speed: float) -> AngleMap:
    width = max(float(np.linalg.norm(X[:, sources].std(axis=0) * shares)), 1e-9)
    return AngleMap(sources, shares * _FIRST_WIDTH / width / speed, np.zeros(len(sources)))


def _batches(y: np.ndarray, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Random rows without repeats, as equally from each class as their sizes allow."""
    members = sorted((np.flatnonzero(y == label) for label in np.unique(y)), key=len)
    counts: list[int] = []
    for rows in members:
        fair = max(2, (size - sum(counts)) // (len(members) - len(counts)))
        counts.append(min(len(rows), fair))
    while True:
        yield np.concatenate([rng.choice(rows, n, replace=False) for rows, n in zip(members, counts, strict=True)])
