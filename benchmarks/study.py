"""The study's search against scikit-learn's `GridSearchCV`, and whole studies."""

import json
import tempfile
from pathlib import Path

import numpy as np
from imblearn.pipeline import Pipeline
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from benchmarks import data, peers
from benchmarks.harness import agree, command, floor, goal, line, spell, table, timed, versus
from benchmarks.load import cluster
from qsift import RandomSampler, StudyResult, read_table
from qsift.runtime.progress import progress
from qsift.study.runner import Runner
from qsift.study.store import open_store
from qsift.study.workflow.candidate import Candidate
from qsift.study.workflow.material import Part
from qsift.study.workflow.partition import partition
from qsift.study.workflow.settings import Settings
from qsift.study.workflow.trials import Validation

CS, BANDWIDTHS, SIZES = (0.1, 1.0, 10.0), (1.0, 2.0), (100, 300, 1000)


class PeerSVC(BaseEstimator):
    """States from a peer, simulated once a fit, with a NumPy product and LIBSVM."""

    def __init__(self, simulator=None, bandwidth=1.0, C=1.0):
        self.simulator, self.bandwidth, self.C = simulator, bandwidth, C

    def states(self, X):
        return np.ascontiguousarray(self.simulator(8, 4)(self.bandwidth * X).real)

    def fit(self, X, y):
        states = self.states(X)
        svc = SVC(kernel="precomputed", C=self.C, tol=0.01).fit((states @ states.T) ** 2, y)
        self.support_, self.weights_, self.intercept_ = states[svc.support_], svc.dual_coef_[0], svc.intercept_
        return self

    def score(self, X, y):
        alerts = (self.states(X) @ self.support_.T) ** 2 @ self.weights_ + self.intercept_ > 0
        return (alerts[y == 1].mean() + 1 - alerts[y == 0].mean()) / 2


def search():
    table("A search over C, bandwidth and sample size")
    sample, settings = read_table(data.SAMPLE), Settings.checked({"folds": 1})
    trials = [
        Validation(Candidate("qra-8-4", balance="random", per_class=size, bandwidth=bandwidth), CS, 0)
        for size in SIZES
        for bandwidth in BANDWIDTHS
    ]

    def ours():  # from the table: screening, splitting and scaling are in qsift's time only
        pool = partition(sample, None, settings).pool
        with progress("", show=False) as bar, open_store(None) as store:
            outcomes = Runner(store, bar).run(pool, trials)
        return pool, [[each["balanced_accuracy"] for each in outcomes[trial]["scores"]] for trial in trials]

    def theirs(simulator):
        steps = [("a", RandomSampler(random_state=seed)), ("b", PeerSVC(simulator))]
        grid = {"a__per_class": SIZES, "b__bandwidth": BANDWIDTHS, "b__C": CS}
        found = GridSearchCV(Pipeline(steps), grid, cv=pool.folds, refit=False, n_jobs=-1).fit(X, pool.rows.y)
        results = zip(found.cv_results_["params"], found.cv_results_["mean_test_score"], strict=True)
        scores = {tuple(parameters[name] for name in grid): score for parameters, score in results}
        return [[scores[each.setting.per_class, each.setting.bandwidth, C] for C in CS] for each in trials]

    ours()
    seconds, (pool, answers) = timed(ours)
    seed = int(pool.rng("fold", 0).integers(2**32))
    X, times = pool.features(trials[0].setting.plan(seed).full_recipe, Part("fold"))[1], {}
    for name, simulator in (("PennyLane", peers.pennylane_states), ("Qulacs", peers.qulacs_states)):
        times[f"`GridSearchCV` with {name}"], scores = timed(lambda simulator=simulator: theirs(simulator), 20)
        agree(answers, scores, 0.003, name)
    held = len(pool.folds[0][1])
    limit = floor(sum((2 * each.setting.per_class) ** 2 * 256 + held * len(CS) * 256**2 for each in trials))
    versus(f"{len(trials) * len(CS)} settings of QRA-8-4, {held:,} validation rows", seconds, times, 10, limit)


def commands():
    table("`qsift study` on UNSW-NB15", ("Study", "Time", "Peak memory", "Winner", "Best quantum model", "Goal"))
    for title, options, limit in (("`--quick`", ["--quick"], 30), ("Default", [], 300)):
        with tempfile.TemporaryDirectory() as out:
            seconds, _, peak = command(["study", data.SAMPLE, "--test", data.TEST_PARTITION, "--out", out, *options])
            summary = json.loads(Path(out, "summary.json").read_text())
        sides = (summary["finalists"][side] for side in (summary["winner"], "quantum"))
        scores = (f"{side['model']}, macro-F1 {side['test']['macro_f1']:.3f}" for side in sides)
        line(title, spell(seconds), f"{peak / 1e9:.2f} GB", *scores, goal(spell(limit), seconds <= limit))


def workers():
    table(
        "The default study on a Dask cluster", ("Rows", "One worker", "Two workers", "Ratio", "Machine's limit", "Goal")
    )
    seconds, results = [], []
    for count in (1, 2):
        with tempfile.TemporaryDirectory() as out, cluster(count, out) as (address, _):
            seconds.append(command(["study", data.SAMPLE, "--out", out, "--scheduler", address])[0])
            results.append(StudyResult.load(out).results.drop("seconds"))
    agree(results[0].equals(results[1]), 1, 0, "the results")
    ratio = seconds[0] / seconds[1]
    line("17,535", *map(spell, seconds), f"{ratio:.2f}x", "2x", goal("1.7x", ratio >= 1.7))


def run():
    search()
    commands()
    workers()
