import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel
from sklearn.svm import SVC

from qsift import (
    QRA,
    AngleEncoding,
    FidelityKernel,
    KernelSVC,
    PolynomialKernel,
    ProductKernel,
    RBFKernel,
    Reuploading,
    TooLargeError,
    statevectors,
)
from qsift.kernels import base
from qsift.kernels.operator import KernelOperator


def fidelity(encoding):
    def reference(X, Y):
        return np.abs(statevectors(encoding, X).conj() @ statevectors(encoding, Y).T) ** 2

    return FidelityKernel(encoding), reference


KERNELS = [
    *map(fidelity, [QRA(1), QRA(4), QRA(9), QRA(10), Reuploading(1), Reuploading(3), Reuploading(9)]),
    (ProductKernel(1.5), fidelity(AngleEncoding(bandwidth=1.5))[1]),
    (RBFKernel(0.7), lambda X, Y: rbf_kernel(X, Y, gamma=0.7)),
    (PolynomialKernel(3, 0.2, 0.5), lambda X, Y: polynomial_kernel(X, Y, 3, 0.2, 0.5)),
]


@pytest.mark.parametrize(("kernel", "reference"), KERNELS)
@pytest.mark.parametrize("n_rows", [1, 5, 8, 25, 67, 403])
def test_blocks_and_products_of_every_shape(kernel, reference, n_rows):
    rng = np.random.default_rng(n_rows)
    X, Y, weights = rng.random((n_rows, 9)), rng.random((13, 9)), rng.normal(size=n_rows)
    gram = kernel(X)
    assert np.array_equal(gram, gram.T)
    np.testing.assert_allclose(gram, reference(X, X), rtol=0, atol=1e-12)
    np.testing.assert_allclose(kernel(X, Y), reference(X, Y), rtol=0, atol=1e-12)
    np.testing.assert_allclose(kernel(Y, X), reference(Y, X), rtol=0, atol=1e-12)
    product = KernelOperator(kernel, kernel.prepare(X), np.arange(n_rows)).product(weights)
    np.testing.assert_allclose(product, gram @ weights, rtol=0, atol=1e-11)


@pytest.mark.parametrize("kernel", [kernel for kernel, _ in KERNELS])
def test_works_in_scikit_learn(kernel):
    X = np.random.default_rng(0).random((80, 4)) * 2
    y = X[:, 0] + X[:, 1] > 2
    theirs = SVC(kernel=pickle.loads(pickle.dumps(clone(kernel))), tol=1e-7).fit(X, y)
    np.testing.assert_allclose(
        KernelSVC(kernel, tol=1e-7).fit(X, y).decision_function(X), theirs.decision_function(X), atol=1e-4
    )


@pytest.mark.parametrize("encoding", [QRA(14), Reuploading(13, reps=1)], ids=repr)
def test_wide_states_are_tiled_within_the_memory_and_never_kept(encoding, monkeypatch):
    X = np.random.default_rng(0).random((45, 20))
    y, (kernel, reference) = X[:, 0] > 0.5, fidelity(encoding)
    monkeypatch.setattr(base, "_SMALL_BYTES", 0)
    monkeypatch.setattr(base, "available_bytes", lambda: 3 * 16 * 8 << 14)
    np.testing.assert_allclose(kernel(X, X[:9]), reference(X, X[:9]), atol=1e-12)
    np.testing.assert_allclose(kernel(X), gram := reference(X, X), atol=1e-12)
    svc, theirs = KernelSVC(kernel, tol=1e-7).fit(X, y), SVC(kernel="precomputed", tol=1e-7).fit(gram, y)
    np.testing.assert_allclose(svc.decision_function(X), theirs.decision_function(gram), atol=1e-4)
    assert len(pickle.dumps(svc)) < 50_000


def test_a_complex_model_is_one_hermitian_observable():
    X = np.random.default_rng(0).random((300, 4))
    svc, states = KernelSVC(FidelityKernel(Reuploading(2))).fit(X, X[:, 2] > 0.5), statevectors(Reuploading(2), X)
    expectations = np.einsum("ni,ij,nj->n", states.conj(), svc.observable(), states)
    np.testing.assert_allclose(expectations + svc.intercept_, svc.decision_function(X), atol=1e-10)


def test_gamma_scale():
    X = np.random.default_rng(0).normal(3, 2, (5000, 4))
    assert RBFKernel().fit(X).gamma_ == pytest.approx(1 / (4 * X.var()), rel=1e-12)
    with pytest.raises(NotFittedError):
        RBFKernel()(X)


def test_rbf_on_raw_features_does_not_cancel():
    X = 1e9 + np.array([[0.0], [1.0], [1e6]])
    np.testing.assert_allclose(RBFKernel(1.0)(X), [[1, np.exp(-1), 0], [np.exp(-1), 1, 0], [0, 0, 1]], atol=1e-15)


def test_a_matrix_that_cannot_fit_is_refused():
    with pytest.raises(TooLargeError, match=r"2,000,000 x 2,000,000 kernel matrix would take 29\.1 TiB"):
        RBFKernel(1.0)(np.zeros((2_000_000, 1)))
