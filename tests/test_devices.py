"""Backends, the ledger and the cost. IBM's service is played by a mock; no test leaves this machine."""

import copy
import json
import pickle
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from qiskit.primitives import StatevectorSampler
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error
from qiskit_aer.primitives import SamplerV2
from qiskit_ibm_runtime import Sampler
from qiskit_ibm_runtime.fake_provider import FakeManilaV2
from sklearn.model_selection import GridSearchCV
from test_encodings import ENCODINGS, random_circuit

from qsift import (
    QRA,
    Detector,
    DeviceError,
    DeviceKernel,
    FidelityKernel,
    InputError,
    KernelSVC,
    OverBudgetError,
    Reuploading,
    Study,
    from_qiskit,
    load_model,
    on_device,
    read_table,
)
from qsift.circuits.overlap import overlap_circuit
from qsift.devices.backends import Backend
from qsift.simulate.program import lower
from qsift.simulate.states import run_program

pytestmark = pytest.mark.filterwarnings("error::DeprecationWarning:qsift")
X = np.random.default_rng(0).random((40, 4)) * 2
Y = X[:, 0] + X[:, 3] > 2
SECRET = "token-that-must-stay-out"


class Recorder:
    """Aer's sampler, which notes what it is sent and can be made to go wrong at one job."""

    def __init__(self, fault=None, at=2, backend=None):
        self.fault, self.at, self.backend, self.token = fault, at, backend, SECRET
        self.jobs, self.sent, self.executions = {}, [], 0

    def run(self, pubs, shots):
        number, ((_, values),) = len(self.jobs), pubs
        fault = self.fault if number == self.at else None
        if fault == "refuses":
            raise ConnectionError("no route")
        self.sent += map(tuple, values.round(9))
        self.executions += len(values) * shots
        job = self.jobs[str(number)] = Job(self, str(number), SamplerV2(seed=number).run(pubs, shots=shots), fault)
        return job


class Job:
    def __init__(self, sampler, name, inner, fault):
        self.name, self.inner, self.fault, self.backend = name, inner, fault, lambda: sampler.backend

    def job_id(self):
        return self.name

    def status(self):
        return "ERROR" if self.fault == "fails" else "QUEUED"

    def result(self):
        if self.fault == "hangs":
            threading.Event().wait(30)
        if self.fault:
            raise {"fails": RuntimeError, "interrupted": KeyboardInterrupt}[self.fault]("it went wrong")
        return self.inner.result()


def paid_device(fault=None, name="ibm_somewhere"):
    sampler = Recorder(fault)
    service = SimpleNamespace(job=sampler.jobs.__getitem__, jobs=lambda job_tags: [], token=SECRET)
    sampler.backend = SimpleNamespace(name=name, service=service)
    return sampler


@pytest.mark.parametrize("encoding", [*ENCODINGS, *(from_qiskit(random_circuit(n)[0]) for n in range(20))], ids=repr)
def test_the_overlap_circuit_gives_the_fidelity(encoding):
    rows = X[:2, :3] / 3
    amplitude = run_program(lower(overlap_circuit(encoding.circuit(3))), rows.reshape(1, -1))[0, 0]
    assert abs(amplitude) ** 2 == pytest.approx(FidelityKernel(encoding)(rows)[0, 1], abs=1e-12)


@pytest.mark.parametrize(
    "backend", ["aer", StatevectorSampler(seed=0), GenericBackendV2(3, noise_info=False)], ids=type
)
def test_a_noiseless_backend_converges_to_the_exact_kernel(backend):
    exact = FidelityKernel(Reuploading(2))(X[:6])
    errors = [np.abs(DeviceKernel(Reuploading(2), backend, shots)(X[:6]) - exact).max() for shots in (50, 20_000)]
    assert errors[1] < 0.012 < errors[0]


def test_only_distinct_pairs_and_support_vectors_are_run_and_clones_share_them():
    sampler = Recorder()
    kernel = DeviceKernel(QRA(2), sampler, 64, job_executions=64 * 100)
    svc = KernelSVC(kernel, C=10).fit(np.vstack([X[:20]] * 2), np.tile(Y[:20], 2))
    assert sampler.executions == 64 * (20 * 19 // 2 + 20) and len(sampler.jobs) == 3
    svc.predict(np.vstack([X[20:25]] * 2))
    assert len(sampler.sent) == 210 + 5 * len(svc.support_) // 2 and len(svc.support_) < 40
    before = sampler.executions
    GridSearchCV(copy.deepcopy(svc), {"C": [1, 10]}, cv=2, error_score="raise").fit(X[:20], Y[:20])
    assert sampler.executions == before


def test_real_rows_through_a_fake_ibm_backend(unsw, monkeypatch):
    data, backend, gates = unsw[2], FakeManilaV2(), set()
    rows = np.concatenate([np.flatnonzero(data.y == label)[:8] for label in (0, 1)])
    run = SamplerV2.run
    monkeypatch.setattr(
        SamplerV2, "run", lambda s, pubs, **o: gates.update(pubs[0][0].count_ops()) or run(s, pubs, **o)
    )
    exact, noisy = (
        KernelSVC(kernel).fit(data.X[rows], data.y[rows])
        for kernel in (FidelityKernel(QRA(4, 8)), DeviceKernel(QRA(4, 8), backend))
    )
    test = data.X_test[::12_000]
    assert np.abs(noisy.decision_function(test) - exact.decision_function(test)).max() < 0.3
    assert 0.3 < noisy.kernel_.survival_ < 0.9 and {"cx"} < gates <= {*backend.operation_names, "barrier"}


def test_ibms_own_sampler_takes_our_jobs():
    sampler = Sampler(FakeManilaV2(), {"environment": {"job_tags": ["qsift-0"]}})
    assert np.abs(DeviceKernel(QRA(2), sampler)(X[:4]) - FidelityKernel(QRA(2))(X[:4])).max() < 0.2
    assert Backend(sampler).name == "fake_manila" and not Backend(sampler).is_real


def test_an_ibm_backend_gets_its_jobs_in_one_batch(monkeypatch):
    seen, run = [], Sampler.run
    monkeypatch.setattr(Sampler, "run", lambda s, *a, **k: seen.append(s) or run(s, *a, **k))
    backend = type("IBMBackend", (FakeManilaV2,), {})()  # takes the service's path, which then runs locally
    assert DeviceKernel(QRA(2), backend, job_executions=2048)(X[:3]).shape == (3, 3)
    assert len(seen) == 2 and seen[0].mode is seen[1].mode and type(seen[0].mode).__name__ == "Batch"
    assert seen[0].options.environment.job_tags != seen[1].options.environment.job_tags


@pytest.mark.parametrize("fault", ["fails", "hangs", "refuses", "interrupted"])
@pytest.mark.parametrize("make", [Recorder, paid_device])
def test_after_any_fault_a_rerun_sends_only_what_is_missing(make, fault, tmp_path):
    def gram():
        options = {"max_executions": 10**6, "timeout": 1, "job_executions": 64 * 10}
        return DeviceKernel(QRA(2), sampler, 64, tmp_path / "ledger", **options)(X[:10])

    sampler = make(fault)
    with pytest.raises(KeyboardInterrupt if fault == "interrupted" else DeviceError):
        gram()
    sampler.fault, first = None, len(sampler.sent)
    if fault != "fails" and "2" in sampler.jobs:
        sampler.jobs["2"].fault = None  # it has left the queue meanwhile
    assert np.abs(gram() - FidelityKernel(QRA(2))(X[:10])).max() < 0.25
    lost = fault == "fails" or (make is Recorder and fault != "refuses")  # only a service can hand a job back
    assert len(sampler.sent) == 45 + 10 * lost and not set(sampler.sent[:20]) & set(sampler.sent[first:])
    assert np.array_equal(gram(), gram()) and len(sampler.sent) == 45 + 10 * lost


def test_a_job_that_was_sent_but_never_recorded_is_found_by_its_tag(tmp_path, monkeypatch):
    sampler = paid_device()
    kernel = DeviceKernel(QRA(2), sampler, 64, tmp_path / "ledger", max_executions=10**6)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Job, "job_id", lambda self: (_ for _ in ()).throw(KeyboardInterrupt))
        kernel(X[:5])
    sampler.backend.service.jobs = lambda job_tags: [sampler.jobs["0"]] * job_tags[0].startswith("qsift-")
    assert kernel(X[:5]).shape == (5, 5) and len(sampler.jobs) == 1


def test_a_killed_process_has_lost_no_finished_job(tmp_path):
    script = """
import os, numpy, qsift
from qiskit_aer.primitives import SamplerV2
run, jobs = SamplerV2.run, iter(range(9))
SamplerV2.run = lambda *a, **k: os.kill(os.getpid(), 9) if next(jobs) == 3 else run(*a, **k)
qsift.DeviceKernel(qsift.QRA(2), "aer", 64, "ledger", job_executions=640)(numpy.load("X.npy"))
"""
    np.save(tmp_path / "X.npy", X[:10])
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -9
    with pytest.raises(OverBudgetError) as refused:
        DeviceKernel(QRA(2), "aer", 64, tmp_path / "ledger", max_executions=0)(X[:10])
    assert (refused.value.cost.already_paid, refused.value.cost.circuits) == (30, 15)


def test_results_of_another_backend_circuit_or_shot_count_are_never_reused(tmp_path):
    def noisy(chance):
        model = NoiseModel()
        model.add_all_qubit_quantum_error(depolarizing_error(chance, 2), "cx")
        return AerSimulator(noise_model=model)

    def kernel(encoding=None, backend=None, shots=64, **options):
        return DeviceKernel(encoding or QRA(2), backend or noisy(0.1), shots, tmp_path / "ledger", **options)

    assert np.array_equal(kernel()(X[:4]), kernel(max_executions=0)(X[:4]))
    changes = [{"backend": SamplerV2(options={"run_options": {"noise_model": noisy(0.3).options.noise_model}})}]
    DeviceKernel(QRA(2), SamplerV2(), 64, tmp_path / "ledger")(X[:4])
    changes += [{"backend": noisy(0.2)}, {"backend": "fake_manila"}, {"shots": 65}, {"encoding": QRA(2, bandwidth=1.1)}]
    for change in changes:
        with pytest.raises(OverBudgetError):
            kernel(max_executions=0, **change)(X[:4])


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("fixtures/ledger-*.sqlite")), ids=lambda p: p.name)
def test_ledgers_of_every_format_version_are_still_reused(path, tmp_path):
    kernel = DeviceKernel(QRA(2, bandwidth=0.5), paid_device(), 4096, shutil.copy(path, tmp_path), max_executions=0)
    rows = np.arange(12.0).reshape(3, 4) / 4
    np.testing.assert_allclose(kernel(rows), FidelityKernel(kernel.encoding)(rows), atol=0.03)


def test_a_dry_run_is_never_used(tmp_path, monkeypatch):
    sampler, run = paid_device(), Recorder.run

    def dry(self, pubs, shots):
        job = run(self, pubs, shots)
        job.backend = lambda: SimpleNamespace(name="mock_somewhere")
        return job

    monkeypatch.setattr(Recorder, "run", dry)
    with pytest.raises(DeviceError, match="dry run"):
        DeviceKernel(QRA(2), sampler, 64, tmp_path / "ledger", max_executions=1000)(X[:3])


def test_a_real_device_gets_nothing_without_a_budget_and_a_ledger(tmp_path):
    sampler, ledger = paid_device(), tmp_path / "ledger"
    for options, message in [
        ({"ledger": ledger}, "640 executions"),
        ({"ledger": ledger, "max_executions": 639}, "640 or more"),
        ({"max_executions": 640}, "name a ledger"),
    ]:
        with pytest.raises(InputError, match=message):
            DeviceKernel(QRA(2), sampler, 64, **options)(X[:5])
    assert not sampler.jobs
    kernel = DeviceKernel(QRA(2), sampler, 64, ledger, max_executions=700)
    kernel(X[:5])
    with pytest.raises(OverBudgetError, match="1280 or more"):  # the budget is for all calls together
        copy.deepcopy(kernel)(X[5:10])


def test_no_token_is_kept_and_a_loaded_model_says_that_it_simulates(tmp_path, caplog):
    sampler = paid_device()
    options = {"backend": sampler, "ledger": tmp_path / "ledger", "max_executions": 10**6, "shots": 256}
    detector = Detector("qra-2", bandwidth=2, C=1, **options).fit(X[:20], Y[:20])
    scores = detector.decision_function(X[20:])
    detector.save(tmp_path / "model")
    (tmp_path / "pickle").write_bytes(pickle.dumps(detector))
    assert not any(SECRET.encode() in path.read_bytes() for path in tmp_path.iterdir())
    sent = sampler.executions
    for loaded in (load_model(tmp_path / "model"), pickle.loads((tmp_path / "pickle").read_bytes())):
        caplog.clear()
        assert np.abs(loaded.decision_function(X[20:]) - scores).max() < 0.5
        assert "trained on ibm_somewhere, but has no backend now" in caplog.text
    again = load_model(tmp_path / "model", way="pairwise", **options)
    assert np.allclose(again.decision_function(X[20:]), scores) and sampler.executions == sent


@pytest.mark.parametrize("way", ["eigenbasis", "pauli", "pairwise"])
@pytest.mark.parametrize(("encoding", "labels"), [(QRA(2), Y), (Reuploading(2), np.arange(40) % 3)], ids=["2", "3"])
def test_every_way_of_measuring_gives_the_score(way, encoding, labels):
    svc = KernelSVC(FidelityKernel(encoding), decision_function_shape="ovo").fit(X[:14], labels[:14])
    measured = on_device(svc, "aer", 8000, way=way).decision_function(X[20:23])
    np.testing.assert_allclose(measured, svc.decision_function(X[20:23]), atol=0.08)


def test_the_way_suits_the_device_and_its_noise_is_undone():
    svc = KernelSVC(FidelityKernel(QRA(4))).fit(np.tile(X, 2), Y)
    noiseless, noisy = (on_device(svc, backend, 2048) for backend in ("aer", "fake_manila"))
    assert (noiseless.machine_.scorer.way, noisy.machine_.scorer.way) == ("eigenbasis", "pauli")
    svc = KernelSVC(FidelityKernel(QRA(2)), C=10).fit(X, Y)
    errors = [
        on_device(svc, "fake_manila", 8000, mitigate=mitigate).decision_function(X[:8]) - svc.decision_function(X[:8])
        for mitigate in (False, True)
    ]
    assert np.linalg.norm(errors[1]) < 0.6 * np.linalg.norm(errors[0])


def test_scores_that_are_noise_and_an_empty_name_are_refused():
    (model := NoiseModel()).add_all_qubit_readout_error([[0.5, 0.5], [0.5, 0.5]])
    svc = KernelSVC(FidelityKernel(QRA(2))).fit(X, Y)
    for backend, message in ((AerSimulator(noise_model=model), "these are noise"), (" ", "name is empty")):
        with pytest.raises(InputError, match=message):
            on_device(svc, backend).predict(X[:2])


def test_cost_predicts_the_executions_really_made(qsift, flows, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flows.write_csv("flows.csv")
    flows.head(6).write_csv("few.csv")
    made, run = [], SamplerV2.run
    monkeypatch.setattr(
        SamplerV2, "run", lambda s, p, shots: made.append(len(p[0][1]) * shots) or run(s, p, shots=shots)
    )
    device = ["--backend", "aer", "--shots", 100]
    train = ["train", "flows.csv", "--model", "qra-3", "--balance", "herding", "--per-class", 9, "--out", "m.qsift"]
    for command in (train, *(["predict", "m.qsift", "few.csv", "--way", way] for way in ("auto", "pauli", "pairwise"))):
        before = {path: path.read_bytes() for path in tmp_path.iterdir()}
        cost = json.loads(qsift("cost", *command, *device, "--json").out)
        assert not made and before == {path: path.read_bytes() for path in tmp_path.iterdir()}
        qsift(*command, *device)
        assert cost["executions"] == sum(made) > 0 and cost["jobs"] == len(made)
        assert "Executions         0" in qsift("cost", *command, *device).out
        made.clear()


def test_the_command_line_asks_before_paying(qsift, flows, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flows.head(12).write_csv("few.csv")
    Detector("qra-2").fit(flows.head(200)).save("m.qsift")
    monkeypatch.setattr("qsift.devices.backends._named", lambda name: sampler)
    sampler, command = paid_device(), ["predict", "m.qsift", "few.csv", "--backend", "ibm_x", "--out", "out.csv"]
    assert "--max-executions" in qsift(*command, status=2).err
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    for answer in (False, True):
        monkeypatch.setattr("typer.confirm", lambda question, err, answer=answer: "executions" in question and answer)
        qsift(*command, status=0 if answer else 2)
        assert bool(sampler.jobs) == answer == (tmp_path / "out.csv").exists()
    assert read_table("out.csv").height == 12


def test_a_study_with_shots_and_a_backend(flows, tmp_path, open_page):
    options = {"classical": "rbf", "quantum": "qra-3", "quick": True, "budget": 0, "sizes": 20, "device_rows": 8}
    found = Study(flows.head(500), out=tmp_path, backend="aer", shots=200, **options).run().summary["shots"]
    assert abs(found["backend"]["score"] - found["backend"]["exact"]) < 0.1
    assert abs(np.mean(found["curves"]["shots"][-1]["folds"]) - found["exact"]) < 0.03
    assert "On aer and" in open_page(tmp_path / "report.html").inner_text("body")
    assert (
        Study(flows.head(500), out=tmp_path, backend="aer", shots=200, max_executions=0, **options).run().computed == 0
    )


def test_without_the_extra_the_rest_works_and_these_name_it(tmp_path):
    script = """
import sys
sys.modules.update(dict.fromkeys(["qiskit", "qiskit_aer", "qiskit_ibm_runtime"]))
import qsift
from qsift.cli import main
qsift.synthetic_flows(200).write_csv("f.csv")
assert main("train f.csv --model zz-3 --shots 64 --out m".split()) == main("predict m f.csv --shots 9".split()) == 0
assert main("predict m f.csv --backend aer".split()) == main("train f.csv --model c.qpy --out m".split()) == 2
qsift.to_qiskit(qsift.QRA(), 4)
"""
    finished = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert finished.stderr.count("pip install '.[qiskit]'") == 3, finished.stderr
