"""The support vector classifier."""

import warnings
from collections.abc import Iterable
from copy import copy
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from qsift.kernels.base import Kernel, StateKernel, fitted_copy
from qsift.runtime.checks import checked_features, label_vector, positive_number, whole_number
from qsift.runtime.errors import InputError
from qsift.runtime.progress import Progress, progress
from qsift.runtime.threads import serial_blas
from qsift.svm.calibration import fit_sigmoid, probabilities
from qsift.svm.inputs import Targets, check_targets
from qsift.svm.machine import Machine
from qsift.svm.solver import Settings, Solution, solve
from qsift.svm.training import Pair, TrainingSet, by_pair


class _PairFit(NamedTuple):
    solution: Solution
    sigmoid: tuple[float, float] | None


class KernelSVC(ClassifierMixin, BaseEstimator):
    """A soft-margin support vector classifier that solves the exact problem on any number of rows.

    It minimises |w|^2 / 2 + C * sum_i weight_i * max(0, 1 - y_i f(x_i)), with f(x) = <w, phi(x)> + b.
    Many classes are fitted one against one. The attributes have the meaning and layout of scikit-learn's `SVC`.

    Parameters
    ----------
    kernel : Kernel
        Such as `FidelityKernel(QRA(8))` or `RBFKernel()`.
    C : float, default=1.0
    class_weight : dict or "balanced", optional
    tol : float, default=1e-3
        The largest violation of the optimality conditions, on any row, that is accepted.
    probability : bool, default=False
        Calibrate probabilities by five-fold cross-validation, for `predict_proba`.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        With many classes, a score for each class or the decision of each pair.
    cache_size : float, default=512
        MiB that the solver may spend on blocks of the kernel matrix.
    max_iter : int, optional
        Steps after which a pair of classes is given up. By default 10 million, or 100 a row if that is more.
    verbose : bool, optional
        Show progress. By default a fit shows it on a terminal or in a notebook, after its first second.

    Attributes
    ----------
    kernel_ : Kernel
        The fitted copy of `kernel`.
    classes_, class_weight_, n_support_ : ndarray of shape (n_classes,)
    support_ : ndarray of shape (n_SV,)
        Positions in the training set. Equal rows share their coefficient in proportion to their weights.
    support_vectors_ : ndarray of shape (n_SV, n_features)
    dual_coef_ : ndarray of shape (n_classes - 1, n_SV)
    intercept_, dual_objective_, duality_gap_, n_iter_ : ndarray of shape (n_pairs,)
    machine_ : Machine
        All that prediction needs, as plain arrays.
    converged_ : bool
        Whether every pair met `tol`. If not, `fit` warns.

    Examples
    --------
    >>> from qsift import QRA, FidelityKernel
    >>> X, y = [[0.0, 0.1], [0.2, 0.0], [2.0, 1.9], [1.8, 2.1]], ["normal", "normal", "attack", "attack"]
    >>> svc = KernelSVC(FidelityKernel(QRA(n_qubits=2))).fit(X, y)
    >>> svc.predict([[1.9, 2.0]]).tolist(), svc.converged_
    (['attack'], True)
    """

    def __init__(
        self,
        kernel: Kernel,
        C: float = 1.0,
        class_weight: dict | str | None = None,
        tol: float = 1e-3,
        *,
        probability: bool = False,
        decision_function_shape: str = "ovr",
        cache_size: float = 512,
        max_iter: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.class_weight = class_weight
        self.tol = tol
        self.probability = probability
        self.decision_function_shape = decision_function_shape
        self.cache_size = cache_size
        self.max_iter = max_iter
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on all rows. If it fails or is interrupted, the estimator stays as it was."""
        (fitted,) = self._fit_each(X, y, [self.C], sample_weight)
        fitted.C = self.C
        self.__dict__ = fitted.__dict__
        return self

    def path(self, X: Any, y: Any, Cs: Iterable[float], sample_weight: Any = None) -> list[Self]:
        """A fitted copy of this estimator for each C, in the order given.

        Rows are merged and simulated once, and each solution starts from that for the next smaller C.
        """
        models = self._fit_each(X, y, np.atleast_1d(Cs) if np.isscalar(Cs) else Cs, sample_weight)
        for model in models:
            model.kernel = clone(self.kernel)
        return models

    def path_machine(self, X: Any, y: Any, Cs: Iterable[float], sample_weight: Any = None) -> Machine:
        """The models of `path` as one machine, whose decisions are those of each C in turn.

        A search scores all of them for the price of one simulation and one kernel evaluation.
        """
        *_, training, by_C = self._solve(X, y, Cs, sample_weight)
        solutions = [[fit.solution for fit in fits] for _, fits in by_C]
        for (C, _), of_one in zip(by_C, solutions, strict=True):
            self._check_convergence(C, of_one)
        tables = [training.coefficients([each.alpha for each in of_one]) for of_one in solutions]
        intercepts = np.array([each.intercept for of_one in solutions for each in of_one])
        return Machine(training.kernel, training.scorer(*tables), intercepts, training.n_classes)

    def _fit_each(self, X: Any, y: Any, Cs: Iterable[Any], sample_weight: Any) -> list[Self]:
        template, X, targets, training, by_C = self._solve(X, y, Cs, sample_weight)
        return [copy(template)._adopt(C, X, targets, training, fits) for C, fits in by_C]

    def _solve(
        self, X: Any, y: Any, Cs: Iterable[Any], sample_weight: Any
    ) -> tuple[Self, np.ndarray, Targets, TrainingSet, list[tuple[float, list[_PairFit]]]]:
        Cs = [positive_number("C", C) for C in Cs]
        if not Cs:
            raise InputError("Cs is empty; give at least one value of C")
        if (shape := self.decision_function_shape) not in ("ovr", "ovo"):
            raise InputError(f"decision_function_shape must be 'ovr' or 'ovo', got {shape!r}")
        template = copy(self)
        X = checked_features(template, X, reset=True)
        targets = check_targets(label_vector(y, len(X)), self.class_weight, sample_weight)
        if max(Cs) * targets.weights.sum() > 1e100:
            raise InputError("C times the weights passes 1e100; lower C or rescale the weights")
        ascending = sorted(set(Cs))
        with progress("Fitting", show=self.verbose) as bar, serial_blas():
            settings = self._settings(len(X), bar)
            kernel = fitted_copy(self.kernel, X, y, targets.sample_weight)
            training = TrainingSet(kernel, X, targets)

            def fit_pair(pair: Pair) -> dict[float, _PairFit]:
                solutions = solve(pair.operator, pair.y, pair.weights, ascending, settings)
                return {
                    C: _PairFit(solution, fit_sigmoid(pair, C, solution, settings) if self.probability else None)
                    for C, solution in zip(ascending, solutions, strict=True)
                }

            pairs = training.map_pairs(fit_pair, settings.memory_bytes)
        return template, X, targets, training, [(C, [fits[C] for fits in pairs]) for C in Cs]

    def _settings(self, n_rows: int, bar: Progress) -> Settings:
        return Settings(
            tol=positive_number("tol", self.tol),
            max_steps=max(10**7, 100 * n_rows) if self.max_iter is None else whole_number("max_iter", self.max_iter),
            memory_bytes=min(positive_number("cache_size", self.cache_size), 2**40) * 2**20,
            report=lambda n, violation: bar.update(note=f"working on {n:,} rows, violation {violation:.2g}"),
        )

    def _adopt(self, C: float, X: np.ndarray, targets: Targets, training: TrainingSet, fits: list[_PairFit]) -> Self:
        solutions = [fit.solution for fit in fits]
        self.C = C
        self._sigmoids = np.array([fit.sigmoid for fit in fits]) if self.probability else None
        self.classes_, self.class_weight_ = targets.classes, targets.class_weight
        merged = training.coefficients([solution.alpha for solution in solutions])
        intercepts = np.array([solution.intercept for solution in solutions])
        self.machine_ = Machine(training.kernel, training.scorer(merged), intercepts, training.n_classes)
        self.kernel_ = self.machine_.fitted_kernel
        self.support_, coefficients = training.share_out(merged, self.C)
        self.support_vectors_ = X[self.support_]
        self.n_support_ = np.bincount(targets.codes[self.support_], minlength=len(self.classes_))
        self.dual_coef_ = self._sign * coefficients
        self.intercept_ = self._sign * intercepts
        self.dual_objective_ = np.array([solution.objective for solution in solutions])
        self.duality_gap_ = np.array([solution.duality_gap for solution in solutions])
        self.n_iter_ = np.array([solution.n_steps for solution in solutions])
        self.converged_ = self._check_convergence(C, solutions)
        return self

    def _check_convergence(self, C: float, solutions: list[Solution]) -> bool:
        violation = max(solution.violation for solution in solutions)
        if violation > self.tol:
            warnings.warn(
                f"with C={self.C:g} the solver stopped at a violation of {violation:.2g}, above tol={self.tol:g}; "
                "raise max_iter or tol, or lower C",
                ConvergenceWarning,
                stacklevel=2,
            )
        return violation <= self.tol

    @property
    def _sign(self) -> float:
        """A pair's decision favours its first class, but scikit-learn's binary decision favours the second."""
        return -1.0 if len(self.classes_) == 2 else 1.0

    def _rows(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return checked_features(self, X, reset=False)

    def decision_function(self, X: Any) -> np.ndarray:
        """For two classes f(x), positive for `classes_[1]`; else as `decision_function_shape` says."""
        rows = self._rows(X)
        if len(self.classes_) == 2:
            return self.machine_.apply(rows, lambda pairs: -pairs[:, 0])
        if self.decision_function_shape == "ovo":
            return self.machine_.apply(rows, np.asarray)
        return self.machine_.class_scores(rows)

    def predict(self, X: Any) -> np.ndarray:
        """The class with the most votes; of several, the one with the largest summed decision."""
        rows = self._rows(X)
        return self.classes_[self.machine_.apply(rows, lambda pairs: self.machine_.vote(pairs).argmax(axis=1))]

    def _calibrates(self) -> bool:
        if not self.probability:
            raise AttributeError("predict_proba needs probability=True")
        return True

    @available_if(_calibrates)
    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated probabilities, for the class mix as weighted in training. The largest is `predict`'s."""
        rows = self._rows(X)
        if (sigmoids := self._sigmoids) is None:
            raise NotFittedError("this model was fitted with probability=False; fit it again")
        with serial_blas():
            return self.machine_.apply(rows, lambda pairs: probabilities(pairs, sigmoids, self.machine_.vote(pairs)))

    def observable(self) -> np.ndarray:
        """The matrix M of a fidelity model, for which f(x) = <psi(x)|M|psi(x)> + `intercept_`.

        Returns
        -------
        ndarray of shape (2**n_qubits, 2**n_qubits)
            With more than two classes, a stack of them in the order of `intercept_`.
        """
        check_is_fitted(self)
        if not isinstance(self.kernel_, StateKernel):
            raise InputError(f"only a fidelity model has an observable, and this one uses {self.kernel_!r}")
        states = self.kernel_.prepare(self.support_vectors_)
        weights = by_pair(self.dual_coef_, np.repeat(np.arange(len(self.classes_)), self.n_support_))
        matrices = self.kernel_.observables(states, np.arange(len(states)), weights)
        return matrices[0] if len(self.classes_) == 2 else matrices
