"""Fitting and predicting, against scikit-learn-intelex and LIBSVM.

The peers get quantum states for free and use a degree-2 polynomial kernel on them, which is the fidelity kernel.
qsift's times include the simulation.
"""

import numpy as np
from sklearn import svm
from sklearn.preprocessing import QuantileTransformer
from sklearnex.svm import SVC as IntelSVC

from benchmarks import data
from benchmarks.harness import agree, floor, table, timed, versus
from qsift import QRA, FidelityKernel, KernelSVC, RBFKernel
from qsift.kernels.operator import KernelOperator

KERNELS = {"QRA-4": FidelityKernel(QRA(4)), "QRA-8": FidelityKernel(QRA(8)), "RBF": RBFKernel()}


def fit(work, kernel, X, y, at_least, C=1.0):
    KernelSVC(kernel, C).fit(*data.some_rows((X, y), 3000))
    seconds, ours = timed(lambda: KernelSVC(kernel, C, verbose=False).fit(X, y), budget=1)
    rows = kernel.prepare(X)
    options = {"C": C} | ({} if isinstance(kernel, RBFKernel) else {"kernel": "poly", "degree": 2, "gamma": 1.0})
    times, fitted = {}, {}
    for name, peer in ({"intelex": IntelSVC} | ({"LIBSVM": svm.SVC} if len(y) <= 5000 else {})).items():
        times[name], fitted[name] = timed(lambda peer=peer: peer(**options).fit(rows, y), budget=1)
        coefficients, support = fitted[name].dual_coef_[0], fitted[name].support_
        # A higher dual objective is the better solution, so only a shortfall of ours counts.
        theirs = np.abs(coefficients).sum() - coefficients @ products(ours, rows[support], coefficients) / 2
        agree(max(0.0, theirs / ours.dual_objective_[0] - 1), 0, 1e-5, f"{work}, objective against {name}")
        agree(np.mean(ours.predict(X[:2000]) == fitted[name].predict(rows[:2000])), 1, 0.01, f"{work}, {name}")
    versus(work, seconds, times, at_least, scoring_floor(ours, len(np.unique(X, axis=0)), rows.shape[1]))
    return ours, fitted["intelex"], rows


def scoring_floor(model, n_rows, width):
    """One decision for each row, by the support vectors or by the observable. A fit needs that to know it is done."""
    by_vectors = 2 * width * len(np.unique(model.support_vectors_, axis=0))
    return floor(n_rows * (by_vectors if isinstance(model.kernel, RBFKernel) else min(by_vectors, width**2)))


def products(model, rows, coefficients):
    return KernelOperator(model.kernel_, rows, np.arange(len(rows))).product(coefficients)


def run():
    table("UNSW-NB15, 82,332 rows")
    X, y = data.unsw()
    for (name, kernel), at_least in zip(KERNELS.items(), (20, 10, 4), strict=True):
        ours, theirs, rows = fit(f"Fit {name}, the paper's recipe", kernel, X, y, at_least)
        seconds, decisions = timed(lambda model=ours: model.decision_function(X[:20_000]))
        their_seconds, their_decisions = timed(lambda model=theirs, rows=rows: model.decision_function(rows[:20_000]))
        agree(decisions, their_decisions, 0.1, f"decisions of {name}")
        versus(
            f"`decision_function`, 20,000 rows, {name}",
            seconds,
            {"intelex": their_seconds},
            1 if name == "RBF" else 100,
            scoring_floor(ours, 20_000, rows.shape[1]),
        )
    quantiles = QuantileTransformer(random_state=0).fit_transform(X)
    fit(
        "Fit QRA-8, quantile scaling, bandwidth 2, C = 10",
        FidelityKernel(QRA(8, bandwidth=2)),
        quantiles,
        y,
        3,
        C=10,
    )

    table("Other sizes and data")
    for source, whole, sizes in (
        ("UNSW-NB15", data.unsw(), (600, 5000)),
        ("NF-BoT-IoT-v2", data.netflow(), (600, 5000, 278_781)),
    ):
        for size in sizes:
            for name, kernel in KERNELS.items():
                fit(f"Fit {name}, {size:,} rows of {source}", kernel, *data.some_rows(whole, size), 1)
