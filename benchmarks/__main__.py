"""`python -m benchmarks [GROUP ...]` prints Markdown tables."""

import platform
import sys
from importlib import import_module
from importlib.metadata import version

from benchmarks import data
from benchmarks.harness import peak_rate
from qsift.runtime.threads import thread_count

GROUPS = (
    "simulation",
    "circuits",
    "paper",
    "solver",
    "scale",
    "predict",
    "study",
    "quality",
    "devices",
    "serve",
    "survey",
)
PEERS = (
    "qiskit-machine-learning",
    "squlearn",
    "pennylane",
    "qulacs",
    "imbalanced-learn",
    "scikit-learn",
    "scikit-learn-intelex",
)

chosen = sys.argv[1:] or GROUPS
if unknown := set(chosen) - set(GROUPS):
    raise SystemExit(f"there is no group {unknown.pop()!r}; choose from {', '.join(GROUPS)}")
print(f"{thread_count()} threads, {platform.machine()}, Python {platform.python_version()}.")
print(f"The peak rate is {peak_rate() / 1e9:.0f} GFLOP/s.")
print("Peers: " + ", ".join(f"{name} {version(name)}" for name in PEERS) + ".")
for group in chosen:
    if group in ("simulation", "circuits", "scale", "survey") or data.FOLDER.is_dir():
        import_module(f"benchmarks.{group}").run()
    else:
        print(f"\nSkipped {group}: {data.FOLDER} is absent; set QSIFT_TEST_DATA to the folder of real data.")
