"""The soft-margin dual problem in signed form, and what can be read off a point of it.

With labels y = +-1 and bounds c = C * weight, the problem is

    maximise  y'a - a'Ka / 2   subject to   sum(a) = 0,   min(0, y c) <= a <= max(0, y c),

and the classifier is f(x) = sum_i a_i k(x_i, x) + b. The gradient, y - Ka, is called the residual. A point is
optimal when no coefficient that can rise has a larger residual than one that can fall; b lies between the two.
"""

from dataclasses import dataclass

import numpy as np

_EPSILON = float(np.finfo(np.float64).eps)


@dataclass
class DualPoint:
    """Feasible coefficients, their bounds and their exact residual."""

    lower: np.ndarray
    upper: np.ndarray
    alpha: np.ndarray
    residual: np.ndarray

    @classmethod
    def origin(cls, y: np.ndarray, bounds: np.ndarray) -> "DualPoint":
        """All coefficients at zero."""
        return cls(np.minimum(0.0, y * bounds), np.maximum(0.0, y * bounds), np.zeros(len(y)), y.copy())

    def __len__(self) -> int:
        return len(self.alpha)

    def restrict(self, rows: np.ndarray) -> "DualPoint":
        """A copy for some rows. Holding the others fixed leaves a problem of the same form."""
        return DualPoint(self.lower[rows], self.upper[rows], self.alpha[rows], self.residual[rows])

    def free(self) -> np.ndarray:
        """Which coefficients lie strictly between their bounds."""
        return (self.lower < self.alpha) & (self.alpha < self.upper)

    def extremes(self) -> tuple[float, float]:
        """The largest residual among coefficients that can rise, and the smallest among those that can fall."""
        highest = np.where(self.alpha < self.upper, self.residual, -np.inf).max()
        return float(highest), float(np.where(self.alpha > self.lower, self.residual, np.inf).min())

    def violation(self) -> float:
        """How far the optimality conditions are from holding: the quantity that LIBSVM compares with `tol`."""
        highest, lowest = self.extremes()
        return max(0.0, highest - lowest)

    def resolution(self) -> float:
        """The violation below which rounding in the residual hides all progress."""
        return _EPSILON * (float(np.abs(self.alpha).sum()) + 64)

    def intercept(self) -> float:
        """The mean residual of the free rows or, with none, the middle of the range that is optimal."""
        free = self.residual[self.free()]
        return float(free.mean()) if len(free) else sum(self.extremes()) / 2

    def objective(self, y: np.ndarray) -> float:
        """The dual objective."""
        return float(self.alpha @ (y + self.residual)) / 2

    def duality_gap(self) -> float:
        """The primal objective less the dual one, summed row by row so that nothing cancels."""
        excess = self.residual - self.intercept()
        return float(excess @ (np.where(excess > 0, self.upper, self.lower) - self.alpha))

    def snap_to_bounds(self) -> None:
        """Clear rounding dust, which would pass for a free row and pin the intercept to it."""
        dust = np.minimum(4 * _EPSILON * np.abs(self.alpha).sum(), 1e-9 * (self.upper - self.lower))
        for bound in (self.lower, self.upper):
            np.copyto(self.alpha, bound, where=np.abs(self.alpha - bound) <= dust)
