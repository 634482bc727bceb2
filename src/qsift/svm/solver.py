"""The exact solver for any number of rows. `docs/solver.md` gives the mathematics.

A sample of the rows, solved the same way, tells on which side of the margin nearly every row will end.
Ever smaller working sets around the margin then correct the rest, against exact residuals.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from qsift.kernels.operator import KernelOperator
from qsift.svm.dense import BYTES_PER_ENTRY, padded_gram, solve_dense
from qsift.svm.dual import DualPoint
from qsift.svm.selection import weighted_sample, working_set

# Timings change by less than a third when any of these is halved or doubled; the answer does not change.
_WHOLE = 1200  # up to this many rows, one kernel matrix is cheaper than sampling
_SHRINK = 5  # rows at one level per row at the next
_SMALLEST_BLOCK = 384
_ROUGH_TOL = 0.3  # for a sample, whose own noise is larger, and at most this for a working set
_ROUNDS = 6  # for a working set chosen by residuals; four times as many for one chosen by a guess


@dataclass(frozen=True)
class Settings:
    """What the caller asks of the solver."""

    tol: float
    max_steps: int
    memory_bytes: float
    report: Callable[[int, float], None]  # hears the rows in play and their violation, each round

    @property
    def largest_block(self) -> int:
        return max(64, math.isqrt(int(self.memory_bytes / BYTES_PER_ENTRY)))


@dataclass(frozen=True)
class Solution:
    """Signed coefficients and intercept, with the evidence that they are optimal."""

    alpha: np.ndarray
    intercept: float
    objective: float
    duality_gap: float
    violation: float
    n_steps: int


def solve(
    operator: KernelOperator, y: np.ndarray, weights: np.ndarray, path: Sequence[float], settings: Settings
) -> Iterator[Solution]:
    """Solve the problem in `dual` for each C in `path`, starting each from the one before."""
    search = _Search(settings)
    point, guess = search.start(operator, y, weights * path[0])
    for index, C in enumerate(path):
        if index:
            point, guess = _rescale(point, y, weights * C, C / path[index - 1])
        # The gap bounds the error in the objective. Where large bounds keep it wide, a violation a hundred
        # times smaller serves instead, as that error is of second order in it.
        for tol in (settings.tol, settings.tol / 10, settings.tol / 100):
            search.refine(operator, point, guess, tol)
            point.snap_to_bounds()
            guess, gap, objective = None, point.duality_gap(), point.objective(y)
            if gap <= settings.tol / 100 * objective:
                break
        violation = max(point.violation(), point.resolution())
        yield Solution(point.alpha, point.intercept(), objective, gap, violation, search.steps)
        search.steps = 0


def _rescale(old: DualPoint, y: np.ndarray, bounds: np.ndarray, ratio: float) -> tuple[DualPoint, np.ndarray]:
    """Scale a solution to another C. Rows at a bound stay there, and the residual needs no kernel."""
    new = DualPoint.origin(y, bounds)
    new.alpha = bounds * (old.alpha / (old.upper - old.lower))
    new.residual = y - ratio * (y - old.residual)
    return new, old.residual - old.intercept()


class _Search:
    """The state that the levels of one solve share."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.steps = 0
        self._rng = np.random.default_rng(0)
        self._whole = min(_WHOLE, settings.largest_block)
        self._held: tuple[KernelOperator, np.ndarray] | None = None

    def start(self, operator: KernelOperator, y: np.ndarray, bounds: np.ndarray) -> tuple[DualPoint, np.ndarray | None]:
        """A first point, and each row's estimated distance from the margin."""
        point = DualPoint.origin(y, bounds)
        if len(y) <= self._whole:
            return point, None
        rows, sample_bounds = weighted_sample(y, bounds, _SHRINK, self._rng)
        sampled = operator.restrict(rows)
        sample, guess = self.start(sampled, y[rows], sample_bounds)
        self.refine(sampled, sample, guess, _ROUGH_TOL, 4 * _ROUNDS)
        point.alpha[rows] = sample.alpha
        guess = y - operator.product(point.alpha)

        # Rows go to their upper bound in order of falling residual, until the coefficients sum to zero.
        order = np.argsort(-guess)
        room = bounds[order]
        needed = bounds[y < 0].sum() - (np.cumsum(room) - room)
        point.alpha[order] = point.lower[order] + np.clip(needed, 0.0, room)
        guess -= guess[order[np.count_nonzero(needed > 0) - 1]]
        point.residual -= operator.product(point.alpha)
        return point, guess

    def refine(
        self,
        operator: KernelOperator,
        point: DualPoint,
        guess: np.ndarray | None,
        tol: float,
        rounds: float = math.inf,
    ) -> None:
        """Improve `point` in place until it is within `tol`, or the rounds or steps are spent."""
        n, largest = len(point), self.settings.largest_block
        while rounds > 0 and self.steps < self.settings.max_steps:
            violation = point.violation()
            if violation <= max(tol, 4 * point.resolution()):
                return
            rounds -= 1
            self.settings.report(n, violation)
            block = min(max(_SMALLEST_BLOCK, 3 * int(point.free().sum()), 8 * math.isqrt(n)), largest)
            if n <= min(max(self._whole, block * 3 // 2), largest):
                self._solve_block(self._gram(operator), point, tol)
                continue
            self._held = None
            size = n // _SHRINK if n // _SHRINK > 3 * block else block
            rows = working_set(point, guess, size, self._rng)
            part = point.restrict(rows)
            part_tol = max(tol / 2, min(violation / 20, _ROUGH_TOL))
            if size == block:
                self._solve_block(padded_gram(operator, rows), part, part_tol)
            elif guess is None:
                self.refine(operator.restrict(rows), part, None, part_tol, _ROUNDS)
            else:
                self.refine(operator.restrict(rows), part, guess[rows], part_tol, 4 * _ROUNDS)
            change = np.zeros(n)
            change[rows] = part.alpha - point.alpha[rows]
            point.alpha[rows] = part.alpha
            point.residual -= operator.product(change)
            guess = None

    def _gram(self, operator: KernelOperator) -> np.ndarray:
        if self._held is None or self._held[0] is not operator:
            self._held = None  # freed before its successor is allocated
            self._held = operator, padded_gram(operator, np.arange(len(operator)))
        return self._held[1]

    def _solve_block(self, gram: np.ndarray, point: DualPoint, tol: float) -> None:
        self.steps += max(1, solve_dense(gram, point, tol / 2, self.settings.max_steps - self.steps))
