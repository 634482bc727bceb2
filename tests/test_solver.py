"""The solver against LIBSVM, and against the optimality conditions recomputed from public attributes."""

import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from sklearn.svm import SVC

from qsift import QRA, FidelityKernel, KernelSVC, PolynomialKernel, RBFKernel

KERNELS = {"qra-4": FidelityKernel(QRA(4)), "qra-8": FidelityKernel(QRA(8)), "rbf": RBFKernel(0.5)}


def pairs(model, y):
    """For each pair of classes: its rows, their signs, their signed coefficients, and the intercept."""
    flip = -1 if len(model.classes_) == 2 else 1
    for index, (i, j) in enumerate(combinations(range(len(model.classes_)), 2)):
        first, second = y == model.classes_[i], y == model.classes_[j]
        alpha = np.zeros(len(y))
        alpha[model.support_] = flip * np.where(first[model.support_], model.dual_coef_[j - 1], model.dual_coef_[i])
        rows = np.flatnonzero(first | second)
        yield rows, np.where(first[rows], 1, -1), alpha[rows], flip * model.intercept_[index]


def objectives(model, gram, y):
    return np.array([np.abs(a).sum() - a @ gram[np.ix_(rows, rows)] @ a / 2 for rows, _, a, _ in pairs(model, y)])


def assert_optimal(model, gram, y, bounds):
    assert model.converged_
    for (rows, signs, alpha, intercept), gap, objective in zip(
        pairs(model, y), model.duality_gap_, model.dual_objective_, strict=True
    ):
        size, bound = alpha * signs, bounds[rows]
        assert (size >= 0).all() and (size <= bound * (1 + 1e-12)).all()
        assert abs(alpha.sum()) <= 1e-9 * max(1, size.sum())
        sums = gram[np.ix_(rows, rows)] @ alpha
        margin, slack = signs * (sums + intercept), model.tol + 1e-14 * size.sum()
        assert (margin[size < bound * (1 - 1e-12)] >= 1 - slack).all()
        assert (margin[size > 0] <= 1 + slack).all()
        primal = alpha @ sums / 2 + bound @ np.maximum(0, 1 - margin)
        assert objective == pytest.approx(size.sum() - alpha @ sums / 2, rel=1e-8)
        assert gap == pytest.approx(primal - objective, abs=1e-6 * primal)


def check_against_libsvm(kernel, X, y, C, weights=None, class_weight=None):
    gram = kernel(X)
    theirs = SVC(C=C, kernel="precomputed", tol=1e-7, class_weight=class_weight, decision_function_shape="ovo").fit(
        gram, y, weights
    )
    bounds = C * theirs.class_weight_[np.searchsorted(theirs.classes_, y)] * (1 if weights is None else weights)
    usual = KernelSVC(kernel, C, class_weight).fit(X, y, weights)
    assert_optimal(usual, gram, y, bounds)
    np.testing.assert_allclose(objectives(usual, gram, y), objectives(theirs, gram, y), rtol=1e-5)
    tight = KernelSVC(kernel, C, class_weight, tol=1e-7, decision_function_shape="ovo").fit(X, y, weights)
    assert_optimal(tight, gram, y, bounds)
    np.testing.assert_allclose(tight.decision_function(X), theirs.decision_function(gram), rtol=0, atol=1e-3)


def random_problem(seed, n_rows):
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, rng.integers(2, 12))) * rng.choice([0.5, 2])
    X = X[rng.integers(n_rows, size=n_rows)] if seed % 2 else X
    noisy = X @ rng.normal(size=X.shape[1]) + rng.normal(0, 0.3, n_rows)
    y = np.digitize(noisy, np.quantile(noisy, np.sort(rng.uniform(0.1, 0.9, 1 + seed % 3))))
    return X, y, rng.uniform(0.2, 3, n_rows) if seed % 4 == 0 else None


@pytest.mark.parametrize("seed", range(24))
def test_random_problems_match_libsvm(seed):
    X, y, weights = random_problem(seed, [40, 300, 700, 1800][seed // 6])
    kernel = [*KERNELS.values(), PolynomialKernel(2, 0.3)][seed % 4]
    check_against_libsvm(kernel, X, y, [1e-3, 0.1, 1, 3, 10][seed % 5], weights, "balanced" if seed % 7 == 0 else None)


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize(("n_classes", "C", "weighted"), [(2, 1, False), (2, 1, True), (2, 10, False), (10, 1, True)])
def test_real_rows_match_libsvm(unsw, name, n_classes, C, weighted):
    X, y = unsw[n_classes].X[:2500], unsw[n_classes].y[:2500]
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y)) if weighted else None
    check_against_libsvm(KERNELS[name], X, y, C, weights, "balanced" if weighted and n_classes == 2 else None)


@pytest.mark.parametrize("name", KERNELS)
def test_the_papers_size_matches_libsvm_at_c_100(unsw, name):
    check_against_libsvm(KERNELS[name], unsw[2].X[:600], unsw[2].y[:600], 100)


@pytest.mark.parametrize("name", KERNELS)
def test_where_libsvm_runs_out_of_precision_ours_is_the_optimum(unsw, name):
    """LIBSVM keeps its kernel in float32. With thousands of rows at C = 100 that moves its decisions by over 1e-3."""
    X, y = unsw[2].X[:2500], unsw[2].y[:2500]
    gram, ours = KERNELS[name](X), KernelSVC(KERNELS[name], 100, tol=1e-7).fit(X, y)
    theirs = SVC(C=100, kernel="precomputed", tol=1e-7).fit(gram, y)
    assert_optimal(ours, gram, y, np.full(len(y), 100))
    assert objectives(theirs, gram, y) <= objectives(ours, gram, y) <= objectives(theirs, gram, y) * (1 + 1e-5)
    on_margin = theirs.support_[np.abs(theirs.dual_coef_[0]) < 100]
    assert np.abs(np.abs(theirs.decision_function(gram[on_margin])) - 1).max() > 100 * theirs.tol
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(gram), rtol=0, atol=1e-2)


@pytest.mark.parametrize("name", KERNELS)
def test_every_c_is_optimal_alone_and_on_a_path(unsw, name):
    X, y, Cs = unsw[2].X[:4000], unsw[2].y[:4000], [1e4, 1e-3, 1e-2, 0.1, 1, 10, 100, 1e3]
    gram = KERNELS[name](X)
    for C, on_path in zip(Cs, KernelSVC(KERNELS[name]).path(X, y, Cs), strict=True):
        alone = KernelSVC(KERNELS[name], C).fit(X, y)
        assert on_path.C == C
        for model in (on_path, alone):
            assert_optimal(model, gram, y, np.full(len(y), C))
        assert on_path.dual_objective_ == pytest.approx(alone.dual_objective_, rel=1e-5)


def test_all_test_rows_meet_the_conditions(unsw):
    X, y = unsw[2].X_test, unsw[2].y_test
    model = KernelSVC(KERNELS["qra-4"]).fit(X, y)
    states, alpha = KERNELS["qra-4"].prepare(X), np.zeros(len(y))
    alpha[model.support_] = model.dual_coef_[0]
    margin = (2 * y - 1) * (((states @ (states.T * alpha @ states)) * states).sum(axis=1) + model.intercept_)
    assert margin[np.abs(alpha) < 1].min() >= 1 - 1e-3
    assert margin[alpha != 0].max() <= 1 + 1e-3
    assert abs(alpha.sum()) < 1e-6


def test_more_free_rows_than_the_budget_holds():
    X, y, _ = random_problem(0, 2500)
    kernel = RBFKernel(30.0)
    KernelSVC(kernel, cache_size=0.1).fit(X[:300], y[:300])  # so that no compiling is measured
    tracemalloc.start()
    model = KernelSVC(kernel, C=10, cache_size=2).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (np.abs(model.dual_coef_) < 10).sum() > 1000
    assert peak < 6 * 2**20  # the whole matrix is 48 MiB
    assert_optimal(model, kernel(X), y, np.full(len(y), 10))


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("C", [1e-3, 1, 1e4])
@pytest.mark.parametrize(
    ("X", "y"),
    [
        (np.ones((9, 3)), [0] * 6 + [1] * 3),
        (np.ones((6, 3)), [0, 1] * 3),
        (np.repeat(np.eye(3), 2, axis=0), [0, 1, 0, 1, 1, 1]),
        (np.random.default_rng(0).random((1500, 3)), [1] + [0] * 1499),
    ],
    ids=["identical", "identical-balanced", "opposite-twins", "class-of-one"],
)
def test_degenerate_problems(name, C, X, y):
    y, gram = np.array(y), KERNELS[name](X)
    model = KernelSVC(KERNELS[name], C).fit(X, y)
    assert_optimal(model, gram, y, np.full(len(y), C))
    if len(y) < 10:
        theirs = SVC(C=C, kernel="precomputed", tol=1e-7).fit(gram, y)
        np.testing.assert_allclose(model.decision_function(X), theirs.decision_function(gram), atol=2e-3)
