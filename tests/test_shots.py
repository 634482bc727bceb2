"""Estimated kernels without a device."""

import numpy as np
import pytest
from qiskit.primitives import StatevectorEstimator, StatevectorSampler
from scipy import stats
from sklearn.svm import SVC

from qsift import (
    QRA,
    Detector,
    FidelityKernel,
    InputError,
    KernelSVC,
    Reuploading,
    TooLargeError,
    load_model,
    on_device,
    to_operator,
    to_qiskit,
)
from qsift.kernels.estimates import repair
from qsift.kernels.shots import draw_outcomes, draw_pairs, row_keys

X = np.random.default_rng(0).random((150, 6)) * 2
Y = X[:, 0] + X[:, 4] > 2


@pytest.mark.parametrize("shots", [1, 7, 25, 1024, 100_000])
@pytest.mark.parametrize("chance", [1e-5, 0.004, 0.011, 0.3, 0.5, 0.62, 0.995])
def test_draws_follow_the_binomial_law(shots, chance):
    shares, rows = np.full((500, 400), chance), np.arange(900.0)[:, None]
    draw_pairs(shares, row_keys(rows[:500], shots), row_keys(rows[500:], shots), shots)
    counts, law = np.rint(shares.ravel() * shots), stats.binom(shots, chance)
    edges = np.unique(law.ppf([1e-4, *np.linspace(0.01, 0.99, 50), 1 - 1e-4]))
    assert np.abs((counts[:, None] <= edges).mean(axis=0) - law.cdf(edges)).max() < 0.0045  # Kolmogorov's bound at 0.1%
    assert counts.var() == pytest.approx(law.var(), rel=0.03, abs=3e-4)
    if shares[0].std() and shares[1].std():
        assert abs(np.corrcoef(shares[:-1].ravel(), shares[1:].ravel())[0, 1]) < 0.01


def test_outcomes_follow_the_multinomial_law():
    chances = np.array([0.5, 0.0, 0.3, 0.19, 0.01])
    shares = draw_outcomes(np.tile(chances, (40_000, 1)), row_keys(np.arange(40_000.0)[:, None], 0), 100)
    np.testing.assert_allclose(shares.mean(axis=0), chances, atol=1e-3)
    np.testing.assert_allclose(100 * np.cov(shares.T), np.diag(chances) - np.outer(chances, chances), atol=6e-3)


def test_shots_match_qiskits_sampler_in_distribution():
    encoding, circuit = Reuploading(2), to_qiskit(Reuploading(2), 6)
    overlap = circuit.assign_parameters(X[0]).compose(circuit.assign_parameters(X[0] + 0.2).inverse())
    bits = StatevectorSampler(seed=0).run([overlap.measure_all(inplace=False)], shots=64 * 1500).result()[0].data.meas
    theirs = (bits.array.reshape(1500, 64) == 0).mean(axis=1)
    ours = [FidelityKernel(encoding, 64, seed)(X[:1], X[:1] + 0.2)[0, 0] for seed in range(1500)]
    assert 0.1 < np.mean(ours) < 0.9 and stats.ks_2samp(ours, theirs, method="asymp").pvalue > 0.05


@pytest.mark.parametrize("noise", [0.0, 0.3])
def test_an_estimate_depends_only_on_the_seed_and_the_two_rows(noise):
    kernel = FidelityKernel(QRA(3), 100, 5, noise)
    gram, order = kernel(X), np.random.default_rng(0).permutation(150)[:70]
    assert np.array_equal(gram, gram.T) and (gram.diagonal() == 1).all()
    assert np.array_equal(kernel(X[order], X[::2]), gram[order, ::2])
    assert np.mean(FidelityKernel(QRA(3), 100, 6, noise)(X) != gram) > 0.7


def test_the_repair_is_the_nearest_valid_matrix_and_leaves_a_valid_one_alone():
    for valid in (0.5 + 0.5 * np.eye(20), FidelityKernel(QRA(2))(X)):
        assert repair(same := valid.copy()) == 0 and np.array_equal(same, valid)
    values, vectors = np.linalg.eigh(gram := FidelityKernel(QRA(3), 50)(X))
    assert repair(gram) == pytest.approx(-values[values < 0].sum() / 150)
    np.testing.assert_allclose(gram, (vectors * values.clip(min=0)) @ vectors.T, atol=1e-12)


def test_fit_repairs_once_and_prediction_is_raw():
    kernel = FidelityKernel(QRA(3), 50)
    repair(gram := kernel(X[:100]))
    theirs, svc = (
        SVC(kernel="precomputed", tol=1e-8).fit(gram, Y[:100]),
        KernelSVC(kernel, tol=1e-8).fit(X[:100], Y[:100]),
    )
    np.testing.assert_allclose(svc.decision_function(X), theirs.decision_function(kernel(X, X[:100])), atol=1e-4)
    assert svc.kernel_.repaired_ > 0.05


def test_mitigation_undoes_depolarising_noise():
    exact = KernelSVC(FidelityKernel(QRA(3)), tol=1e-9).fit(X, Y).decision_function(X + 0.01)
    raw, mitigated = (
        KernelSVC(FidelityKernel(QRA(3), noise=0.6, mitigate=m), tol=1e-9).fit(X, Y) for m in (False, True)
    )
    assert mitigated.kernel_.survival_ == pytest.approx(0.4)
    np.testing.assert_allclose(mitigated.decision_function(X + 0.01), exact, atol=1e-6)
    assert np.abs(raw.decision_function(X + 0.01) - exact).max() > 0.3
    with pytest.raises(InputError, match="the kernel is noise"):
        KernelSVC(FidelityKernel(QRA(3), noise=1.0)).fit(X, Y)


def test_too_many_rows_are_refused_before_any_work():
    rows = np.random.default_rng(0).random((6000, 3))
    for model in (KernelSVC(FidelityKernel(QRA(3), 100)), Detector("qra-3", shots=100)):
        with pytest.raises(TooLargeError, match="at most 5,000 distinct rows, not 6,000"):
            model.fit(rows, rows[:, 0] > 0.5)


@pytest.mark.parametrize("encoding", [QRA(3), Reuploading(2), QRA(6)], ids=repr)
def test_the_operator_gives_the_scores_and_its_shots_converge_to_them(encoding):
    svc = KernelSVC(FidelityKernel(encoding)).fit(X, Y)
    measured = StatevectorEstimator().run([(to_qiskit(encoding, 6), to_operator(svc), X[:5])]).result()[0].data.evs
    np.testing.assert_allclose(measured, svc.decision_function(X[:5]), atol=1e-9)
    errors = [on_device(svc, None, shots).decision_function(X) - svc.decision_function(X) for shots in (100, 10**6)]
    assert 60 < np.std(errors[0]) / np.std(errors[1]) < 160 and np.abs(errors[1]).max() < 0.02


@pytest.mark.parametrize("label", ["label", "attack_cat"])
def test_a_detector_with_shots_saves_and_loads(flows, later_flows, tmp_path, label):
    detector = Detector("qra-3", balance="herding", per_class=40, shots=512).fit(flows, label)
    detector.save(tmp_path / "model")
    assert load_model(tmp_path / "model").score_table(later_flows).equals(detector.score_table(later_flows))
    assert (
        not load_model(tmp_path / "model", shots=32).score_table(later_flows).equals(detector.score_table(later_flows))
    )


@pytest.mark.parametrize("positive", [0, 1])
def test_a_detectors_operator_includes_its_threshold(flows, positive):
    detector = Detector("qra-3", positive=positive, max_false_alarms=0.1).fit(flows)
    rows = detector.features(flows.head(4))
    circuit = to_qiskit(detector.pipeline_.head.fitted_kernel.encoding, rows.shape[1])
    measured = StatevectorEstimator().run([(circuit, to_operator(detector), rows)]).result()[0].data.evs
    np.testing.assert_allclose(measured, detector.decision_function(flows.head(4)), atol=1e-9)
