"""Past each limit, the refusal is quick and clear, in a process with little memory."""

import resource
import subprocess
import sys

SCRIPT = """
import numpy as np
from qsift import *

def text_file(content):
    open("file", "w").write(content)
    return "file"

def sparse_file(size):
    open("sparse", "wb").truncate(size)
    return "sparse"

X = np.random.default_rng(0).random((6000, 4))
y = X[:, 0] > 0.5
KernelSVC(FidelityKernel(QRA(2), 10)).fit(X[:9], y[:9]), Detector("rbf").fit(X[:50], y[:50])
for name, work in {
    "qubits": lambda: statevectors(QRA(31), X),
    "memory for states": lambda: statevectors(QRA(26), X[:1]),
    "memory for a matrix": lambda: RBFKernel(1.0)(np.zeros((50_000, 1))),
    "memory for training": lambda: KernelSVC(FidelityKernel(QRA(13))).fit(np.c_[:1e5], np.r_[:10**5] % 2),
    "features of a circuit": lambda: ZZEncoding().circuit(10**6),
    "gates": lambda: QRA(2, 10**9).circuit(4),
    "shots": lambda: FidelityKernel(QRA(2), 10**9)(X[:2]),
    "rows with shots": lambda: KernelSVC(FidelityKernel(QRA(2), 10)).fit(X, y),
    "classes": lambda: Detector().fit(X, np.arange(6000) % 101),
    "classes of KernelSVC": lambda: KernelSVC(RBFKernel()).fit(X, np.arange(6000) % 1001),
    "columns": lambda: read_table(text_file((",".join(["1"] * 20_001) + "\\n") * 3)),
    "a line": lambda: read_table(text_file("a" * (40 << 20))),
    "nesting": lambda: read_table(text_file('{"a":' * 10**5 + "1" + "}" * 10**5)),
    "a model file": lambda: load_model(sparse_file(3 << 30)),
    "a settings file": lambda: Study.from_file(sparse_file(2 << 20)),
}.items():
    try:
        work()
    except TooLargeError as error:
        assert "limit" in str(error) or "memory is free" in str(error) or "at most" in str(error), error
    else:
        raise SystemExit(f"{name} was not refused")
"""


def test_every_limit_is_refused_under_a_cap_on_memory_and_time(tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))

    options = {"cwd": tmp_path, "preexec_fn": cap, "timeout": 120, "capture_output": True, "text": True}
    finished = subprocess.run([sys.executable, "-c", SCRIPT], **options)
    assert finished.returncode == 0, finished.stderr[-2000:]
