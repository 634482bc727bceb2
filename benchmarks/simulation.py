"""States and Gram matrices."""

from functools import partial

import numpy as np

from benchmarks import peers
from benchmarks.harness import agree, spell, table, timed, versus
from qsift import QRA, FidelityKernel, statevectors


def race(work, ours, others, X, at_least):
    ours(X)
    seconds, answer = timed(partial(ours, X))
    times = {}
    for name, other in others.items():
        times[name], theirs = timed(partial(other, X))
        agree(answer, theirs, 1e-12, f"{work}, {name}")
    versus(work, seconds, times, at_least)


def run():
    table("States and kernels, 32 features")
    X = np.random.default_rng(0).random((20_000, 32))
    for shape, gram_goal, states_goal in (((4, 8), 10, 15), ((8, 4), 20, 50)):
        name, kernel = "QRA-{}-{}".format(*shape), FidelityKernel(QRA(*shape))
        simulators = {"PennyLane": peers.pennylane_states(*shape), "Qulacs": peers.qulacs_states(*shape)}
        libraries = {
            "qiskit-machine-learning": peers.qiskit_kernel(*shape),
            "sQUlearn": peers.squlearn_kernel(*shape),
        }
        by_hand = {f"{peer} and NumPy": peers.gram_of(states) for peer, states in simulators.items()}
        race(f"Gram of 1,000 rows, {name}", kernel, libraries, X[:1000], 500)
        race(f"Gram of 1,000 rows, {name}", kernel, by_hand, X[:1000], gram_goal)
        race(f"States of 20,000 rows, {name}", partial(statevectors, QRA(*shape)), simulators, X, states_goal)
    states, square = statevectors(QRA(8), X[:1000]), np.ones((3000, 3000))
    rate = 2 * 3000**3 / timed(lambda: square @ square)[0]
    print(
        f"\nBLAS reaches {rate / 1e9:.0f} GFLOP/s here. At that rate the 8-qubit Gram's symmetric product alone takes "
        f"{spell(1000 * 1001 * 256 / rate)}; NumPy's takes {spell(timed(lambda: states @ states.T)[0])}."
    )
