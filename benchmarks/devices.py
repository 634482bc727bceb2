"""Shots, a sampler, the price of a score, and a fake IBM device."""

import tempfile
from functools import partial
from unittest.mock import patch

import numpy as np
from qiskit.circuit.library import real_amplitudes
from qiskit_aer.primitives import SamplerV2
from qiskit_machine_learning.kernels import FidelityQuantumKernel, FidelityStatevectorKernel
from qiskit_machine_learning.state_fidelities import ComputeUncompute
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from benchmarks import data
from benchmarks.harness import agree, goal, gram_floor, line, table, timed, versus
from qsift import (
    QRA,
    Detector,
    DeviceKernel,
    FidelityKernel,
    KernelHerding,
    KernelSVC,
    RandomSampler,
    on_device,
    read_table,
)


def rms(errors):
    return float(np.sqrt(np.mean(np.square(errors))))


def shot_grams():
    X = np.random.default_rng(0).random((1000, 32))
    for n_qubits, n_layers in ((4, 8), (8, 4)):
        kernel, exact = FidelityKernel(QRA(n_qubits), 1024), FidelityKernel(QRA(n_qubits))(X)
        for repaired, ours, at_least in ((False, kernel, 500), (True, kernel.training_matrix, 150)):
            peer = FidelityStatevectorKernel(
                feature_map=real_amplitudes(n_qubits, reps=n_layers - 1), shots=1024, enforce_psd=repaired
            )
            ours(X)
            (seconds, answer), (their_seconds, theirs) = timed(partial(ours, X)), timed(partial(peer.evaluate, X))
            errors = rms(answer - exact), rms(theirs - exact)
            agree(errors[0], min(errors) if repaired else errors[1], 2e-4, "the error of the shots")
            limit = gram_floor(1000, 2**n_qubits) + (timed(partial(np.linalg.eigvalsh, exact))[0] if repaired else 0)
            work = f"Gram of 1,000 rows, QRA-{n_qubits}-{n_layers}, 1,024 shots{', repaired' * repaired}"
            versus(work, seconds, {"qiskit-machine-learning": their_seconds}, at_least, limit)


def on_a_sampler():
    X = np.random.default_rng(0).random((40, 32))
    fidelity, exact = ComputeUncompute(SamplerV2(default_shots=1024)), FidelityKernel(QRA(4))(X)
    peer = FidelityQuantumKernel(feature_map=real_amplitudes(4, reps=7), fidelity=fidelity, enforce_psd=False)
    seconds, answer = timed(lambda: DeviceKernel(QRA(4), SamplerV2())(X), 5)
    their_seconds, theirs = timed(lambda: peer.evaluate(X), 5)
    agree(rms(answer - exact), rms(theirs - exact), 2e-3, "the error of the shots")
    with patch.object(SamplerV2, "run", autospec=True, side_effect=SamplerV2.run) as run:
        DeviceKernel(QRA(4), SamplerV2())(X)
    aer_alone = timed(lambda: [SamplerV2.run(*job.args, **job.kwargs).result() for job in run.call_args_list], 3)[0]
    work = "Gram of 40 rows on Aer's `SamplerV2`, QRA-4-8"
    versus(work, seconds, {"`FidelityQuantumKernel`": their_seconds}, 3, aer_alone)


def features(per_class):
    """UNSW-NB15 as `qra-4-8` sees it, with random test rows, and the settings that `train` finds."""
    sample, test = read_table(data.SAMPLE), read_table(data.TEST_PARTITION)
    detector = Detector("qra-4-8", balance="herding", per_class=per_class, shots=1024, verbose=False).fit(sample)
    tuning = detector.report_["tuning"]
    test_rows = RandomSampler(100, 0).fit_resample(detector.features(test), test["label"].to_numpy())
    return (
        detector.features(sample),
        sample["label"].to_numpy(),
        *test_rows,
        QRA(4, 8, tuning["bandwidth"]),
        tuning["C"],
    )


def price_of_a_score():
    columns = ("Model", "Way", "Executions", "RMS error", "Executions for the pairwise error", "Saving", "Goal")
    table("Scoring 200 rows with QRA-4-8, trained on 600", columns)
    tuned, (X, y) = features(300), data.unsw()
    for name, (X, y, X_test, _, encoding, C) in (  # noqa: B020
        ("The paper's recipe", (X, y, data.some_rows((X, y), 200)[0], None, QRA(4, 8), 1.0)),
        ("Tuned", tuned),
    ):
        svc = KernelSVC(FidelityKernel(encoding), C).fit(*RandomSampler(300, 0).fit_resample(X, y))
        exact, n_rows = svc.decision_function(X_test), len(np.unique(X_test, axis=0))
        pairwise = n_rows * len(np.unique(svc.support_vectors_, axis=0)) * 1024
        error = rms(on_device(svc, None, 1024, way="pairwise").decision_function(X_test) - exact)
        line(name, "Pairwise, simulated", f"{pairwise:,}", f"{error:.3f}", f"{pairwise:,}", "", "")
        for way in ("auto", "pauli"):
            measured = on_device(svc, "aer", 1024, way=way)
            ours, scorer = rms(measured.decision_function(X_test) - exact), measured.machine_.scorer
            needed = scorer.connection.spent * (ours / error) ** 2
            cells = f"{scorer.connection.spent:,}", f"{ours:.3f}", f"{needed:,.0f}", f"{pairwise / needed:,.0f}x"
            verdict = goal("200x", pairwise / needed >= 200) if way == "auto" else ""
            line(name, f"`{scorer.way}`{', the default here' * (way == 'auto')}", *cells, verdict)


def fake_device():
    table(
        "QRA-4-8 on `fake_manila`", ("Training", "Scoring", "Balanced accuracy", "ROC-AUC", "RMS from the exact scores")
    )
    X, y, X_test, y_test, encoding, C = features(30)
    X, y = KernelHerding(30, FidelityKernel(encoding)).fit_resample(X, y)
    exact = KernelSVC(FidelityKernel(encoding), C).fit(X, y)
    with tempfile.TemporaryDirectory() as folder:
        raw, mitigated = (
            KernelSVC(DeviceKernel(encoding, "fake_manila", 1024, f"{folder}/ledger", mitigate=each), C).fit(X, y)
            for each in (False, True)
        )
        for training, scoring, model in (
            ("Exact", "Exact", exact),
            ("1,024 shots", "Pairwise", KernelSVC(FidelityKernel(encoding, 1024), C).fit(X, y)),
            ("Noisy", "Pairwise, noisy", raw),
            ("Mitigated", "Pairwise, mitigated", mitigated),
            ("Exact", "Pauli groups, mitigated", on_device(exact, "fake_manila", way="pauli")),
        ):
            scores = model.decision_function(X_test)
            found = balanced_accuracy_score(y_test, scores > 0), roc_auc_score(y_test, scores)
            line(
                training, scoring, *(f"{each:.3f}" for each in (*found, rms(scores - exact.decision_function(X_test))))
            )
    print(f"\n{mitigated.kernel_.survival_:.0%} of the pair circuits ran without error.")


def run():
    table("Shots and samplers")
    shot_grams()
    on_a_sampler()
    price_of_a_score()
    fake_device()
