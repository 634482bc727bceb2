"""A study on a real Dask scheduler and workers, on loopback."""

import gc
import socket
import subprocess
import sys
import threading
import time

import pytest
from distributed import Client
from qiskit import qasm3
from qiskit.circuit.library import zz_feature_map

from benchmarks.load import cluster
from qsift import InputError, Study, StudyResult
from qsift.study import cluster as driver
from qsift.study.workflow.material import Learn

OPTIONS = {"classical": ["rbf", "boosting"], "quantum": ["trained-qra-2", "mine.qasm"], "quick": True, "budget": 3}


def test_two_workers_give_the_local_results_also_when_one_is_killed(flows, qsift, tmp_path, monkeypatch):
    (elsewhere := tmp_path / "workers").mkdir()  # where the study's relative paths lead nowhere
    monkeypatch.chdir(tmp_path)
    flows.write_csv("flows.csv")
    (tmp_path / "mine.qasm").write_text(qasm3.dumps(zz_feature_map(3)))
    learned, learn = [], Learn.run
    monkeypatch.setattr(Learn, "run", lambda step, material: learned.append(step) or learn(step, material))
    local = Study("flows.csv", out="local", **OPTIONS).run()
    assert len(set(learned)) == len(learned) > 0
    with cluster(2, elsewhere) as (address, workers), Client(address, set_as_default=False) as client:

        def done_by_each():
            return client.run(lambda dask_worker: dask_worker.state.executed_count).values()

        def kill_one():
            while min(done_by_each()) < before + 10:
                time.sleep(0.01)
            workers[0].kill()

        qsift("study", "local/study.toml", "--out", "two", "--scheduler", address)
        assert sum(done_by_each()) == local.computed + len(learned) and min(done_by_each()) > 5
        before = max(done_by_each())
        (killer := threading.Thread(target=kill_one, daemon=True)).start()
        Study("flows.csv", out="killed", **OPTIONS).run(scheduler=client)
        assert not killer.is_alive() and len(done_by_each()) == 1
        assert not any(client.run(lambda dask_worker: [n for n in dask_worker.plugins if "qsift" in n]).values())
        assert not any(client.run(lambda: sum(type(each).__name__ == "Pool" for each in gc.get_objects())).values())
    expected = StudyResult.load("local").results.drop("seconds")
    assert all(StudyResult.load(out).results.drop("seconds").equals(expected) for out in ("two", "killed"))
    assert not list(elsewhere.iterdir())


def test_a_killed_study_leaves_no_rows_and_one_without_workers_says_so(flows, tmp_path, monkeypatch):
    flows.write_csv(tmp_path / "flows.csv")
    with cluster(1, tmp_path) as (address, workers), Client(address, set_as_default=False) as client:

        def held():
            return client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.worker_plugins))

        def wait_until(wanted):
            deadline = time.monotonic() + 60
            while any("qsift" in name for name in held()) != wanted:
                assert time.monotonic() < deadline
                time.sleep(0.05)

        command = [sys.executable, "-m", "qsift", "study", "flows.csv", "--scheduler", address]
        with subprocess.Popen(command, cwd=tmp_path) as study:
            wait_until(True)
            study.kill()
        wait_until(False)
        monkeypatch.setattr(driver, "_CONNECT_SECONDS", 1)
        monkeypatch.setattr(driver, "_WORKER_SECONDS", 1)
        threading.Thread(target=lambda: (wait_until(True), workers[0].kill()), daemon=True).start()
        with pytest.raises(InputError, match="no worker came"):
            Study(flows).run(scheduler=client)


def test_a_worker_without_qsift_is_named_and_so_is_a_closed_client(flows, tmp_path):
    (tmp_path / "qsift.py").write_text("raise ModuleNotFoundError('no qsift here')")
    with (
        cluster(1, tmp_path, PYTHONPATH=str(tmp_path)) as (address, _),
        Client(address, set_as_default=False) as client,
        pytest.raises(InputError, match=r"tcp://127.0.0.1:\d+ cannot load qsift \(no qsift here"),
    ):
        Study(flows).run(scheduler=client)
    with pytest.raises(InputError, match="the Client is closed"):
        Study(flows).run(scheduler=client)


def test_an_unreachable_scheduler_is_named(qsift, flows, tmp_path, monkeypatch):
    monkeypatch.setattr(driver, "_CONNECT_SECONDS", 1)
    flows.write_csv(tmp_path / "flows.csv")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{unused.getsockname()[1]}", "no::such//thing"):
            refused = qsift("study", tmp_path / "flows.csv", "--out", tmp_path, "--scheduler", address, status=2)
            assert f"cannot reach a Dask scheduler at {address}" in refused.err
