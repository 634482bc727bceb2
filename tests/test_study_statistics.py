"""The verdicts, by simulation: many small studies whose truth is known."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin

from qsift import Detector
from qsift.metrics.paired import balanced_gain
from qsift.runtime.progress import progress
from qsift.study.runner import Runner
from qsift.study.store import open_store
from qsift.study.workflow.candidate import Candidate
from qsift.study.workflow.contest import Match, hold_contest
from qsift.study.workflow.partition import partition
from qsift.study.workflow.search import Record, Search
from qsift.study.workflow.settings import Settings


class NearestMean(ClassifierMixin, BaseEstimator):
    def __init__(self, first=0):
        self.first = first

    def fit(self, X, y, sample_weight=None):
        self.means_ = [X[y == label, self.first :: 2].mean(axis=0) for label in (0, 1)]
        return self

    def decision_function(self, X):
        return (X[:, self.first :: 2] - sum(self.means_) / 2) @ (self.means_[1] - self.means_[0])


@dataclass(frozen=True)
class HalfBlind(Candidate):
    """One side sees the even columns and the other the odd ones, so they are equal if those columns are."""

    def detector(self, seed, **others):
        model = NearestMean(int(self.model == "rbf"))
        return Detector(model, balance=self.balance, per_class=self.per_class, scaling="standard", random_state=seed)


def verdicts(seed, n_train, n_test, lead=0.0):
    rng = np.random.default_rng(seed)

    def table(n_rows):
        y = np.arange(n_rows) % 3 == 0
        X = rng.normal(size=(n_rows, 6)) + np.outer(y, np.tile([0.5 + lead, 0.5], 3))
        return pl.DataFrame(X).with_columns(label=y)

    settings = Settings.checked({"label": "label", "seed": seed, "runs": 4})
    data = partition(table(n_train), table(n_test), settings)
    planned = [
        Match("kernel", *(HalfBlind(model, balance="random", per_class=few) for model in ("qra-2", "rbf")), few)
        for few in (None, 8)
    ]
    with open_store(None) as store, progress("", show=False) as bar:
        search = Search(data.pool, settings, Runner(store, bar), Record())
        return [each["verdict"] for each in hold_contest(search, data.exam, planned, [])[0]]


@pytest.mark.parametrize(("n_train", "n_test"), [(75, 3000), (1500, 150)], ids=["training error", "test error"])
def test_equal_models_are_seldom_called_different(n_train, n_test):
    wrong = [set(verdicts(seed, n_train, n_test)) != {"no difference detectable"} for seed in range(60)]
    assert np.mean(wrong) <= 0.085  # 5%, and its sampling error


def test_a_planted_difference_is_found():
    assert [verdicts(seed, 600, 2000, lead=0.5)[0] for seed in range(10)] == ["better"] * 10


@pytest.mark.parametrize("n_rows", [12, 60, 1000])
def test_the_interval_of_the_hybrid_holds_its_level(n_rows):
    rng, y = np.random.default_rng(0), np.arange(n_rows) % 4 == 0
    gains = [balanced_gain(y, *(rng.random((2, n_rows)) < 0.8), 0.05) for _ in range(1000)]
    assert np.mean([not gain.low <= 0 <= gain.high for gain in gains]) <= 0.06
