import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from qsift import QRA, FidelityKernel, InputError, KernelSVC
from qsift.runtime.files import atomic_write
from qsift.runtime.threads import parallel_map, read_ahead


def decisions(_=None):
    X = np.random.default_rng(0).random((4000, 8))
    return KernelSVC(FidelityKernel(QRA(5))).fit(X, (X[:, :2].sum(axis=1) * 7).astype(int) % 3).decision_function(X)


def test_thread_count_changes_no_bit(monkeypatch):
    results = []
    for threads in ("1", "2", "5"):
        monkeypatch.setenv("QSIFT_THREADS", threads)
        results.append(decisions())
    assert np.array_equal(results[0], results[1]) and np.array_equal(results[0], results[2])


def test_concurrent_callers_agree_and_leave_blas_as_it_was():
    expected, before = decisions(), threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        assert all(np.array_equal(each, expected) for each in pool.map(decisions, range(4)))
    assert threadpool_info() == before


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_works():
    expected = decisions()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(decisions).get(timeout=120), expected)


def test_the_first_error_stops_nested_work():
    started = []

    def outer(index):
        if index == 0:
            raise KeyError("first")
        parallel_map(lambda inner: (started.append(inner), time.sleep(0.01)), range(1000))

    with pytest.raises(KeyError, match="first"):
        parallel_map(outer, range(4))
    assert len(started) < 1000


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_ctrl_c_stops_a_fit_that_would_take_hours():
    script = (
        "import signal, numpy as np; from qsift import KernelSVC, RBFKernel\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "X = np.random.default_rng(0).random((500_000, 30)); y = np.arange(len(X)) % 2\n"
        "svc = KernelSVC(RBFKernel(), C=1e3).fit(X[:1500], y[:1500]); print(flush=True); svc.fit(X, y)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        try:
            child.stdout.readline()
            time.sleep(2)
            child.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in child.communicate(timeout=60)[1]
        finally:
            child.kill()


def test_a_failed_write_loses_nothing(tmp_path):
    path = tmp_path / "kept"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as stream:
        stream.write(b"new")
        raise KeyboardInterrupt
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def test_help_loads_no_heavy_library():
    script = "import sys; from qsift.cli import main; main(['--help']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "polars", "sklearn", "numba", "matplotlib"} & set(loaded)


def test_reading_ahead_keeps_order_and_raises_where_the_source_did():
    def source():
        yield from (0, None, 2)
        raise InputError("line 4")

    seen = []
    with pytest.raises(InputError, match="line 4"):
        seen.extend(read_ahead(source()))
    assert seen == [0, None, 2]
