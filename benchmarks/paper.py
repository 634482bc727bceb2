"""NearMiss-3, and the paper's experiments as a whole."""

import tempfile
import warnings

import numpy as np
from imblearn.under_sampling import NearMiss, RandomUnderSampler
from sklearn.svm import SVC

from benchmarks import data, peers
from benchmarks.harness import agree, command, floor, goal, line, spell, table, timed, versus
from qsift import NearMiss3, synthetic_flows
from qsift.runtime.progress import progress
from qsift.study.paper.data import Partition, prepare
from qsift.study.paper.plan import Plan
from qsift.study.paper.testing import TestRows
from qsift.study.paper.trials import Dataset
from qsift.study.runner import Runner
from qsift.study.store import open_store


def their_nearmiss(X, y):
    return NearMiss(version=3, sampling_strategy={0: 300, 1: 300}).fit_resample(X, y)


def nearmiss():
    X, y = data.unsw()
    # The libraries break ties differently, so the answers are compared on rows that a jitter has made distinct.
    some, labels = data.some_rows((X, y), 20_000)
    some += np.random.default_rng(0).normal(0, 1e-3, some.shape)
    ours, theirs = NearMiss3(300).fit_resample(some, labels)[0], their_nearmiss(some, labels)[0]
    agree(np.unique(ours, axis=0), np.unique(theirs, axis=0), 0, "NearMiss-3")
    seconds = timed(lambda: NearMiss3(300).fit_resample(X, y))[0]
    versus(
        "NearMiss-3, 82,332 rows, 300 a class",
        seconds,
        {"imbalanced-learn": timed(lambda: their_nearmiss(X, y))[0]},
        3,
        floor(numbers=X.size),
    )


def experiments():
    study = prepare(Partition.read(data.SAMPLE), Partition.read(data.TEST_PARTITION), "proto", 2)
    rows = TestRows(study).subset(100, seed=0)
    X_test, y_test = study.X_test[rows], study.y_test[rows]
    trials = list(dict.fromkeys(entry.trial for entry in Plan(1, 0, 500).entries() if entry.experiment > 1))

    def material():
        return Dataset(study.X, study.y, X_test, lambda _, scores: {"scores": scores[:, 1]})

    def ours():
        with progress("", show=False) as bar, open_store(None) as store:
            return {trial: each["scores"] for trial, each in Runner(store, bar).run(material(), trials).items()}

    def theirs():
        decisions = {}
        for sample in dict.fromkeys(trial.sample for trial in trials):
            if sample.sampler == "random":
                RandomUnderSampler(sampling_strategy=dict.fromkeys((0, 1), sample.per_class)).fit_resample(
                    study.X, study.y
                )
            else:
                their_nearmiss(study.X, study.y)
            X, y = (
                study.X[drawn[sample]],
                study.y[drawn[sample]],
            )  # qsift's rows, so that answers can be compared
            for trial in (trial for trial in trials if trial.sample == sample):
                shape = map(int, trial.model.split("-")[1:])
                kernel = "rbf" if trial.model == "rbf" else peers.qiskit_kernel(*shape)
                decisions[trial] = SVC(kernel=kernel).fit(X, y).decision_function(X_test)
        return decisions

    def gram_flops(trial):
        width = study.X.shape[1] if trial.model == "rbf" else 2 ** int(trial.model.split("-")[1])
        return len(drawn[trial.sample]) ** 2 * width

    drawn = {trial.sample: material().rows_of(trial.sample) for trial in trials}
    ours()
    (seconds, answers), (their_seconds, their_answers) = timed(ours), timed(theirs)
    for trial in trials:
        accuracies = [np.mean((each[trial] > 0) == y_test) for each in (answers, their_answers)]
        agree(*accuracies, 0.011, trial)
        agree(answers[trial], their_answers[trial], 0.05, trial)
    versus(
        "Experiments 2 and 3, one run",
        seconds,
        {"qiskit-machine-learning, scikit-learn, imbalanced-learn": their_seconds},
        50,
        floor(sum(map(gram_flops, trials))),
    )


def commands():
    table("Whole commands", ("Command", "Time", "Peak memory", "Goal"))
    with tempfile.TemporaryDirectory() as folder:
        synthetic_flows(175_341, seed=1).write_csv(f"{folder}/train.csv")
        synthetic_flows(82_332, seed=2).write_csv(f"{folder}/test.csv")
        for title, arguments, limit in (
            ("`qsift --help`", ["--help"], 0.3),
            ("`qsift demo`", ["demo", "--out", f"{folder}/demo"], 60),
            (
                "`qsift paper`, 17,535 real training rows",
                ["paper", "--train", data.SAMPLE, "--test", data.TEST_PARTITION, "--out", f"{folder}/real"],
                60,
            ),
            (
                "`qsift paper`, 175,341 synthetic training rows",
                ["paper", "--train", f"{folder}/train.csv", "--test", f"{folder}/test.csv", "--out", folder],
                60,
            ),
        ):
            seconds, _, peak = command(arguments)
            line(title, spell(seconds), f"{peak / 1e9:.2f} GB", goal(spell(limit), seconds <= limit))


def run():
    table("Sampling and the paper's experiments")
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        nearmiss()
        experiments()
    commands()
