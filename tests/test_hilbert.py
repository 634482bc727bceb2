"""Trained encodings, samplers in Hilbert space, diagnostics, and circuits as named models."""

import subprocess
import sys

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm3, qpy
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import efficient_su2, zz_feature_map
from scipy.linalg import sqrtm
from sklearn.kernel_ridge import KernelRidge
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from qsift import (
    QRA,
    Detector,
    FidelityKernel,
    InputError,
    KernelHerding,
    KernelSVC,
    NearMiss3,
    PolynomialKernel,
    RandomSampler,
    RBFKernel,
    Study,
    TrainedEncoding,
    ZZEncoding,
    diagnose,
    from_qiskit,
    load_model,
    statevectors,
)
from qsift.circuits.circuit import Gate
from qsift.circuits.encodings import Encoding
from qsift.kernels.objectives import OBJECTIVES, leave_one_out
from qsift.model import angles

KERNEL = FidelityKernel(QRA(3, bandwidth=2))


@pytest.fixture
def few_steps(monkeypatch):
    monkeypatch.setattr(angles, "_STEPS", 10)
    monkeypatch.setattr(angles, "_RANKING_STEPS", 5)


@pytest.mark.parametrize("objective", OBJECTIVES.values())
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_objectives_gradients_match_finite_differences(objective, n_classes):
    rng = np.random.default_rng(0)
    gram, y, settings = KERNEL(rng.random((20, 6))), np.arange(20) % n_classes, np.array([-1.0, 0.5])
    step, other = 1e-6 * KERNEL(rng.random((20, 6))), 1e-6 * rng.normal(size=2)
    change = objective(gram + step, y, settings + other).value - objective(gram - step, y, settings - other).value
    loss = objective(gram, y, settings)
    assert np.vdot(loss.by_gram, step) + loss.by_settings @ other == pytest.approx(change / 2, rel=1e-6)


def test_the_validation_loss_really_leaves_each_row_out():
    X = np.random.default_rng(0).random((16, 6))
    gram, y = KERNEL(X), np.arange(16) % 2
    fits = [KernelRidge(0.5, kernel="precomputed").fit(gram[np.ix_(o, o)], y[o] - 0.5) for o in ~np.eye(16, dtype=bool)]
    odds = 2 * np.array([fit.predict(np.delete(gram[i], i)[None])[0] for i, fit in enumerate(fits)])
    assert leave_one_out(gram, y, np.log([0.5, 1])).value == pytest.approx(np.logaddexp(0, (1 - 2 * y) * odds).mean())


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_training_finds_the_columns_that_matter_together(objective):
    X = np.random.default_rng(0).random((1200, 10))
    y, kernel = (X[:, 3] > 0.5) ^ (X[:, 7] > 0.5), FidelityKernel(QRA(2))
    model = make_pipeline(TrainedEncoding(kernel, 4, objective), KernelSVC(kernel, 10)).fit(X[:800], y[:800])
    assert {3, 7} <= set(model[0].sources_)
    assert (
        model.score(X[800:], y[800:]) > 0.8 > 0.7 > KernelSVC(kernel, 10).fit(X[:800], y[:800]).score(X[800:], y[800:])
    )


@pytest.mark.parametrize("estimator", [TrainedEncoding(KERNEL), KernelHerding(), NearMiss3(kernel=KERNEL)], ids=repr)
def test_scikit_learns_checks(estimator, few_steps):
    check_estimator(estimator, on_skip=None)


@pytest.mark.parametrize("per_class", [10, 70])
def test_nearmiss_in_hilbert_space_is_nearmiss_on_density_matrices(per_class):
    X = np.random.default_rng(0).random((600, 6))
    y, states = X[:, 0] > 0.85, statevectors(KERNEL.encoding, X)
    for kernel, embedded in ((KERNEL, states[:, :, None] * states[:, None]), (PolynomialKernel(1, 1.0), X)):
        expected = NearMiss3(per_class).fit(embedded.reshape(600, -1), y).sample_indices_
        assert set(NearMiss3(per_class, kernel=kernel).fit(X, y).sample_indices_) == set(expected)


@pytest.mark.parametrize("per_class", [20, 700])
def test_herding_represents_a_class_better_than_four_times_as_many_random_rows(per_class):
    X = np.random.default_rng(0).random((6000, 6))
    y, states = np.arange(6000) < 10, statevectors(KERNEL.encoding, X)

    def distance(sampler):
        rows = sampler.fit(X, y).sample_indices_[:-10]
        return np.linalg.norm(states[rows].T @ states[rows] / len(rows) - states[10:].T @ states[10:] / 5990)

    herding = KernelHerding(per_class, KERNEL)
    assert distance(herding) < np.mean([distance(RandomSampler(4 * per_class, seed)) for seed in range(5)])
    assert len(set(herding.sample_indices_)) == per_class + 10
    assert set(5999 - KernelHerding(per_class, KERNEL).fit(X[::-1], y[::-1]).sample_indices_) == set(
        herding.sample_indices_
    )


def test_the_diagnostics_against_their_definitions():
    X = np.random.default_rng(0).random((60, 6))
    y, centre = np.arange(60) % 2, np.eye(60) - 1 / 60
    found, gram, rival = diagnose(KERNEL, X, y, RBFKernel(1.0)), KERNEL(X), RBFKernel(1.0)(X)
    ours, ideal = centre @ gram @ centre, np.outer(y - 0.5, y - 0.5)
    assert found["alignment"] == pytest.approx(np.vdot(ours, ideal) / np.linalg.norm(ours) / np.linalg.norm(ideal))
    np.testing.assert_allclose(found["spectrum"], np.linalg.svd(ours)[1] / np.trace(ours), atol=1e-12)
    inner = sqrtm(rival) @ np.linalg.inv(rival + 0.01 * np.eye(60))
    assert found["geometric_difference"] ** 2 == pytest.approx(np.linalg.norm(inner.T @ gram @ inner, 2), rel=1e-6)
    errors = np.random.default_rng(0).binomial(found["shots"], gram.clip(0, 1)) / found["shots"] - gram
    assert errors.std() == pytest.approx(0.1 * found["spread"], rel=0.06)
    assert diagnose(RBFKernel(1.0), X, y, RBFKernel(1.0))["geometric_difference"] <= 1


def test_a_wide_zz_kernel_concentrates(flows):
    found = Detector("zz-10", bandwidth=3, C=1, per_class=30, balance="random").fit(flows).diagnose(flows)
    spreads = [each["spread"] for each in found["concentration"]]
    assert len(spreads) == 5 and spreads[0] > 2 * spreads[-1]


class Own(Encoding):
    def __init__(self, bandwidth=1.0):
        self.bandwidth = bandwidth

    def qubits(self, n_features):
        return 2

    def gates(self, x):
        for index, angle in enumerate(x):
            yield from (Gate("rx", (index % 2,), angle), Gate("cz", (0, 1)))


def test_every_kind_of_circuit_saves_and_loads_without_qiskit(flows, later_flows, tmp_path, few_steps):
    (tmp_path / "Mine.qasm").write_text(qasm3.dumps(zz_feature_map(3)))
    names = ["zz-4-1-linear", "z-3", "pauli-3", "angle-14", "amplitude-3", "reuploading-5", "projected-zz-4"]
    names += ["trained-qra-4", "aligned-projected-qra-3", "trained-poly", f"trained-{tmp_path}/Mine.qasm", Own()]
    expected = []
    for index, model in enumerate(names):
        balance = {
            "balance": ("herding", "nearmiss-hilbert")[index % 2],
            "per_class": 40,
            "pca": 5 if index == 9 else None,
        }
        detector = Detector(model, **balance).fit(flows.head(300))
        detector.save(tmp_path / f"{index}.qsift")
        expected.append(detector.decision_function(later_flows.head(20)))
    later_flows.head(20).write_csv(tmp_path / "rows.csv")
    script = "import sys, numpy; sys.modules['qiskit'] = None; import qsift; rows = qsift.read_table('rows.csv')\n"
    script += (
        f"numpy.save('out', [qsift.load_model(f'{{i}}.qsift').decision_function(rows) for i in range({len(names)})])"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), expected, rtol=0, atol=1e-9)


def test_an_imported_circuit_gets_its_columns_in_order_and_only_where_it_is_defined():
    circuit, X = QuantumCircuit(3), np.random.default_rng(0).random((200, 3))
    for qubit, x in enumerate(ParameterVector("x", 3)):
        circuit.ry(x.arcsin(), qubit)
    y = X[:, 0] > 0.5
    X[y & (X[:, 1] > 0.5), 0] = np.nan
    report = Detector(from_qiskit(circuit)).fit(X, y).report_
    assert report["feature_columns"] == report["columns"] and report["tuning"]["bandwidth"] <= 1
    with pytest.raises(InputError, match="use it untrained"):
        TrainedEncoding(FidelityKernel(from_qiskit(circuit))).fit(X[~y], X[~y, 1] > 0.5)


def test_a_small_circuit_selects_features_and_says_so(qsift, flows, tmp_path):
    flows.head(400).write_csv(tmp_path / "flows.csv")
    finished = qsift("train", tmp_path / "flows.csv", "--model", "zz-6", "--out", tmp_path / "m")
    assert "Not among the features selected" in finished.out and "zz-6 on 6 features" in finished.out
    assert len(load_model(tmp_path / "m").report_["not_selected"]) == 28


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("z-4-full", "no model"),
        ("projected-rbf", "only a circuit"),
        ("trained-forest", "only a kernel"),
        ("zz-31", "limit is 30"),
        (ZZEncoding(), "limit is 30"),
    ],
)
def test_a_wrong_model_is_named(flows, model, message):
    with pytest.raises(InputError, match=message):
        Detector(model).fit(flows.head(100))


def test_a_study_gives_a_trained_circuit_equal_rivals_and_notices_a_changed_file(flows, tmp_path, few_steps):
    flows.head(400).write_csv(tmp_path / "flows.csv")
    (tmp_path / "study.toml").write_text(
        "data = 'flows.csv'\nquick = true\nbudget = 1\nclassical = 'rbf'\n"
        "quantum = ['a.qpy', 'trained-qra-2']\nsizes = 20"
    )
    scores = []
    for circuit in (efficient_su2(2, reps=1), zz_feature_map(3)):
        with (tmp_path / "a.qpy").open("wb") as file:
            qpy.dump(circuit, file)
        models = Study.from_file(tmp_path / "study.toml").run().summary["models"]
        scores += [each["validation"] for name, each in models.items() if name.endswith("a.qpy")]
    assert {"trained-rbf", "trained-product", "product"} < set(models) and scores[0] != scores[1]
    assert Study.from_file(tmp_path / "study/study.toml").run().computed == 0
