"""The soft-margin dual problem in signed form, and what can be read off a point of it.

With labels y = +-1 and bounds c = C * weight, the problem is

    maximise  y'a - a'Ka / 2   subject to   sum(a) = 0,   min(0, y c) <= a <= max(0, y c),

and the classifier is f(x) = sum_i a_i k(x_i, x) + b. The gradient, y - Ka, is called the residual. A point is
optimal when no coefficient that can rise has a larger residual than one that can fall; b lies between the two.
"""

from dataclasses import dataclass

import numpy as np

from qsift.runtime.jit import compiled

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

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        return self.lower, self.upper, self.alpha, self.residual

    def violation(self) -> float:
        """How far the optimality conditions are from holding: the quantity that LIBSVM compares with `tol`."""
        return _survey(*self.arrays)[0]

    def resolution(self) -> float:
        """The violation below which rounding in the residual hides all progress."""
        return _EPSILON * (_total(self.alpha) + 64)

    def intercept(self) -> float:
        """The mean residual of the free rows or, with none, the middle of the range that is optimal."""
        return _survey(*self.arrays)[1]

    def objective(self, y: np.ndarray) -> float:
        """The dual objective."""
        return float(self.alpha @ (y + self.residual)) / 2

    def duality_gap(self) -> float:
        """The primal objective less the dual one, summed row by row so that nothing cancels."""
        return _gap(*self.arrays, self.intercept())

    def snap_to_bounds(self) -> None:
        """Clear rounding dust, which would pass for a free row and pin the intercept to it."""
        _snap(self.lower, self.upper, self.alpha, 4 * _EPSILON * _total(self.alpha))


# Many classes make thousands of small problems, on which NumPy's calls would cost more than the solving.
@compiled
def _survey(lower: np.ndarray, upper: np.ndarray, alpha: np.ndarray, residual: np.ndarray) -> tuple[float, float]:
    highest, lowest, free_sum, n_free = -np.inf, np.inf, 0.0, 0
    for row in range(len(alpha)):
        can_rise, can_fall = alpha[row] < upper[row], alpha[row] > lower[row]
        highest = max(highest, residual[row] if can_rise else -np.inf)
        lowest = min(lowest, residual[row] if can_fall else np.inf)
        free_sum += residual[row] if can_rise & can_fall else 0.0
        n_free += can_rise & can_fall
    return max(0.0, highest - lowest), free_sum / n_free if n_free else (highest + lowest) / 2


@compiled
def _total(alpha: np.ndarray) -> float:
    total = 0.0
    for value in alpha:
        total += abs(value)
    return total


@compiled
def _gap(lower: np.ndarray, upper: np.ndarray, alpha: np.ndarray, residual: np.ndarray, intercept: float) -> float:
    gap = 0.0
    for row in range(len(alpha)):
        excess = residual[row] - intercept
        gap += excess * ((upper[row] if excess > 0 else lower[row]) - alpha[row])
    return gap


@compiled
def _snap(lower: np.ndarray, upper: np.ndarray, alpha: np.ndarray, most: float) -> None:
    for row in range(len(alpha)):
        dust = min(most, 1e-9 * (upper[row] - lower[row]))
        for bound in (lower[row], upper[row]):
            alpha[row] = bound if abs(alpha[row] - bound) <= dust else alpha[row]
