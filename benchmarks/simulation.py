"""States and Gram matrices."""

from functools import partial

import numpy as np

from benchmarks import peers
from benchmarks.harness import agree, floor, gram_floor, table, timed, versus
from qsift import QRA, FidelityKernel, statevectors


def race(work, ours, others, X, at_least, limit):
    ours(X)
    seconds, answer = timed(partial(ours, X))
    times = {}
    for name, other in others.items():
        times[name], theirs = timed(partial(other, X))
        agree(answer, theirs, 1e-12, f"{work}, {name}")
    versus(work, seconds, times, at_least, limit)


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
        limit, storing = gram_floor(1000, 2 ** shape[0]), floor(numbers=len(X) << shape[0])
        race(f"Gram of 1,000 rows, {name}", kernel, libraries, X[:1000], 500, limit)
        race(f"Gram of 1,000 rows, {name}", kernel, by_hand, X[:1000], gram_goal, limit)
        race(f"States of 20,000 rows, {name}", partial(statevectors, QRA(*shape)), simulators, X, states_goal, storing)
