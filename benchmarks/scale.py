"""Time and peak memory as rows grow. Each fit has a process of its own, which also holds the data."""

import tempfile

import numpy as np

from benchmarks import data
from benchmarks.harness import goal, in_new_process, line, spell, table

FIT = """
import time, numpy as np
from qsift import QRA, FidelityKernel, KernelSVC
X, y = np.load({path!r}).values()
svc = KernelSVC(FidelityKernel(QRA({n_qubits})), verbose=False)
svc.fit(X[:3000], y[:3000])
start = time.perf_counter()
assert svc.fit(X, y).converged_
print(time.perf_counter() - start)
"""


def run():
    table(
        "Synthetic flows, all rows distinct",
        ("Fit", "Time", "Against a tenth of the rows", "Peak memory", "Goal"),
    )
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/rows.npz"
        for n_qubits, n_rows, gigabytes in ((8, 175_341, 1.5), (4, 2_500_000, 4)):
            times = []
            for size in (n_rows // 10, n_rows):
                np.savez(path, *data.synthetic(size))
                _, printed, peak = in_new_process(FIT.format(path=path, n_qubits=n_qubits))
                times.append(float(printed[0]))
            growth = times[1] / times[0]
            verdict = goal(f"15x, {gigabytes} GB", growth <= 15 and peak <= gigabytes * 1e9)
            line(
                f"QRA-{n_qubits}, {n_rows:,} rows",
                spell(times[1]),
                f"{growth:.1f}x",
                f"{peak / 1e9:.2f} GB",
                verdict,
            )
