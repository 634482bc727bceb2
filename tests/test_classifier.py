import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from qsift import (
    QRA,
    Detector,
    FidelityKernel,
    InputError,
    KernelSVC,
    NearMiss3,
    RandomSampler,
    RBFKernel,
    statevectors,
)

KERNEL = FidelityKernel(QRA(3))


def blobs(n_rows, n_classes, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.choice(n_classes, n_rows, p=np.arange(1, n_classes + 1) / (n_classes * (n_classes + 1) / 2))
    return np.random.default_rng(9).random((n_classes, 5))[y] + rng.normal(0, 0.35, (n_rows, 5)), y


@parametrize_with_checks(
    [
        KernelSVC(RBFKernel()),
        KernelSVC(FidelityKernel(QRA(4)), probability=True),
        RandomSampler(random_state=0),
        NearMiss3(),
        Detector("rbf", C=1.0, bandwidth=3.0),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_observable_gives_the_decisions(n_classes):
    X, y = blobs(400, n_classes)
    model = KernelSVC(KERNEL, decision_function_shape="ovo").fit(X, y)
    states = statevectors(QRA(3), X)
    expected = np.einsum("ni,...ij,nj->n...", states, model.observable(), states) + model.intercept_.squeeze()
    np.testing.assert_allclose(model.decision_function(X), expected, atol=1e-10)
    with pytest.raises(InputError, match="only a fidelity model"):
        KernelSVC(RBFKernel()).fit(X, y).observable()


def test_many_classes_vote_as_scikit_learn_does():
    X, y = blobs(500, 5)
    ours, theirs = KernelSVC(RBFKernel(), tol=1e-7).fit(X, y), SVC(tol=1e-7, break_ties=True).fit(X, y)
    assert np.array_equal(ours.support_, theirs.support_) and np.array_equal(ours.n_support_, theirs.n_support_)
    np.testing.assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=2e-3)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)
    assert np.array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize("n_classes", [2, 4])
def test_probabilities_are_calibrated_and_agree_with_predict(n_classes):
    (X, y), (X_test, y_test) = blobs(2000, n_classes), blobs(20_000, n_classes, seed=1)
    model = KernelSVC(KERNEL, probability=True).fit(X, y)
    proba, predicted = model.predict_proba(X_test), model.predict(X_test)
    np.testing.assert_allclose(proba.sum(axis=1), 1)
    assert np.array_equal(proba.argmax(axis=1), predicted)
    assert proba.max(axis=1).mean() == pytest.approx((predicted == y_test).mean(), abs=0.03)
    assert log_loss(y_test, proba) < 0.7 * log_loss(y_test, np.tile(np.bincount(y) / len(y), (len(y_test), 1)))


def test_row_order_repeats_and_zero_weights_do_not_matter():
    X, y = blobs(3000, 2)
    copies = np.random.default_rng(0).integers(0, 3, len(y))
    weighted = KernelSVC(KERNEL).fit(X, y, copies)
    rows = np.random.default_rng(1).permutation(np.repeat(np.arange(len(y)), copies))
    assert np.array_equal(weighted.decision_function(X), KernelSVC(KERNEL).fit(X[rows], y[rows]).decision_function(X))
    assert copies[weighted.support_].all()


@pytest.mark.parametrize("frame", [pd.DataFrame, lambda columns: pl.DataFrame(columns)])
def test_frames_and_nested_parameters(frame):
    X, y = blobs(200, 2)
    table = frame(dict(zip("abcde", X.T, strict=True)))
    search = GridSearchCV(KernelSVC(KERNEL), {"kernel__encoding__bandwidth": [0.01, 1.0]}, cv=2).fit(table, y)
    assert search.best_params_ == {"kernel__encoding__bandwidth": 1.0}
    assert list(search.best_estimator_.feature_names_in_) == list("abcde")
    assert KERNEL.encoding.bandwidth == 1.0


@pytest.mark.parametrize(
    ("X", "y", "weights", "message"),
    [
        ([[0.0], [np.nan]], [0, 1], None, "NaN at row 1"),
        ([[np.inf], [0.0]], [0, 1], None, "infinity at row 0"),
        ([[0.0], [1.0]], ["a", "a"], None, "only one class, 'a'"),
        ([[0.0], [1.0]], ["a", None], None, "no usable label at row 1"),
        ([[0.0], [1.0]], [0, 1], [1, -1], "not negative"),
        ([[0.0], [1.0]], [0, 1], [1, 0], "one class with any weight"),
    ],
)
def test_a_failed_fit_is_explained_and_changes_nothing(X, y, weights, message):
    model = KernelSVC(KERNEL).fit(*blobs(50, 2))
    with pytest.raises(ValueError, match=message):
        model.fit(X, y, weights)
    assert model.predict(np.zeros((1, 5))).shape == (1,)
    with pytest.raises(ValueError, match="has 4 features, but KernelSVC is expecting 5"):
        model.predict(np.zeros((1, 4)))


def test_stopping_early_is_reported():
    with pytest.warns(ConvergenceWarning, match="raise max_iter"):
        model = KernelSVC(KERNEL, max_iter=5).fit(*blobs(3000, 2))
    assert not model.converged_ and model.duality_gap_[0] > 1


def test_progress_goes_to_standard_error(capsys):
    KernelSVC(KERNEL).fit(*blobs(100, 2))
    assert capsys.readouterr() == ("", "")
    KernelSVC(KERNEL, verbose=True).fit(*blobs(100, 2))
    out, err = capsys.readouterr()
    assert not out and "violation" in err


def test_probabilities_when_few_rows_repeat_with_both_labels():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (4000, 4)).astype(float)
    truth = np.where(X[:, 0] > 0, 0.9, 0.1)
    model = KernelSVC(KERNEL, probability=True).fit(X, rng.random(4000) < truth)
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], truth, atol=0.03)


def test_models_on_a_path_share_no_parameters():
    svc = KernelSVC(FidelityKernel(QRA(3)))
    first, second = svc.path(*blobs(50, 2), [1, 10])
    first.set_params(kernel__encoding__bandwidth=3.0)
    assert svc.kernel.encoding.bandwidth == second.kernel.encoding.bandwidth == 1.0
