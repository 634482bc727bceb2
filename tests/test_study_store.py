"""Stopping a study in every way, and running it again."""

import resource
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import polars as pl
import pytest

from qsift import InputError, Study, StudyResult
from qsift.study.store import FILE_NAME, FORMAT, open_store

SMALL = {"classical": "rbf", "quantum": "qra-3", "quick": True, "budget": 4}
OPTIONS = ["--classical", "rbf", "--quantum", "qra-3", "--quick", "--budget", "4"]


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory, flows):
    folder = tmp_path_factory.mktemp("store")
    flows.write_csv(folder / "flows.csv")
    return folder / "flows.csv", Study(folder / "flows.csv", out=folder, **SMALL).run()


def start(table, out, **options):
    command = [sys.executable, "-m", "qsift", "study", table, "--out", out, *OPTIONS]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options)


def assert_resumes(undisturbed, out):
    table, expected = undisturbed
    resumed = Study(table, out=out, **SMALL).run()
    assert resumed.reused and resumed.computed + resumed.reused == expected.computed
    assert StudyResult.load(out).results.drop("seconds").equals(StudyResult.load(table.parent).results.drop("seconds"))
    assert not list(out.glob(".*.part"))


def test_killed_at_random_moments_it_resumes_to_the_same_results(undisturbed, tmp_path):
    log, rng = tmp_path / f"{FILE_NAME}-wal", np.random.default_rng(0)
    for how in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL):
        goal = (log.stat().st_size if log.exists() else 0) + rng.integers(80_000, 250_000)
        process = start(undisturbed[0], tmp_path)
        while not (log.exists() and log.stat().st_size > goal):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.002)
        process.send_signal(how)
        assert "Traceback" not in process.communicate()[1] and process.returncode in (-signal.SIGKILL, 130)
    assert_resumes(undisturbed, tmp_path)


def test_after_a_full_disk_it_resumes(undisturbed, tmp_path):
    full = start(undisturbed[0], tmp_path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300_000,) * 2))
    assert "if the disk is full" in full.communicate()[1] and full.returncode == 2
    assert_resumes(undisturbed, tmp_path)


def test_a_second_process_is_turned_away(undisturbed, tmp_path):
    with open_store(tmp_path) as store:
        second = start(undisturbed[0], tmp_path)
        assert "another study is running" in second.communicate()[1] and second.returncode == 2
        store.put("key", "{}", {"score": 1.0, "array": np.arange(3.0)})
    with open_store(tmp_path) as store:
        assert store.get("key")["array"].tolist() == [0, 1, 2] and store.get("other") is None


def test_changed_data_or_settings_reuse_nothing_stale(flows, tmp_path):
    table = flows.head(400)
    Study(table, out=tmp_path, **SMALL).run()
    one_cell = table.with_columns(pl.col("dur") + (pl.col("id") == 7))
    for data, changes in ((one_cell, {}), (table, {"seed": 1}), (table, {"metric": "roc_auc", "sizes": [30]})):
        again, fresh = (Study(data, out=out, **SMALL, **changes).run() for out in (tmp_path, None))
        assert again.results.drop("seconds").equals(fresh.results.drop("seconds")) and again.summary == fresh.summary


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("CREATE TABLE theirs (x)", "is not qsift's"),
        (f"PRAGMA user_version = {FORMAT.version + 1}; PRAGMA application_id = 0x71736674", "upgrade qsift"),
        (None, "is damaged"),
    ],
)
def test_a_foreign_newer_or_damaged_database_is_left_alone(tmp_path, script, message):
    path = tmp_path / FILE_NAME
    if script:
        with closing(sqlite3.connect(path)) as database:
            database.executescript(script)
    else:
        path.write_bytes(b"not a database" * 100)
    before = path.read_bytes()
    with pytest.raises(InputError, match=message), open_store(tmp_path):
        pass
    assert path.read_bytes() == before
