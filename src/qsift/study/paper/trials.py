"""The paper's trial: a named model, untuned, on a sample of the training rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from qsift.balance.random import RandomSampler
from qsift.model.balancing import undersampler
from qsift.model.names import Model
from qsift.runtime.fingerprint import fingerprint
from qsift.runtime.threads import shared
from qsift.study.store import Outcome
from qsift.svm.classifier import KernelSVC


@dataclass(frozen=True)
class Sample:
    """Which training rows a trial gets. A deterministic sampler has the seed 0, so its runs are one trial."""

    sampler: str = "none"
    per_class: int | None = None
    seed: int = 0
    half: int | None = None  # the seed of a random half of each class, if the sampler sees only that


class Dataset:
    """Rows to train on, rows to score, and what to keep of the scores. `context` is all else that this depends on."""

    def __init__(
        self,
        X: np.ndarray,
        y: np.ndarray,
        X_test: np.ndarray,
        summarise: Callable[[Any, np.ndarray], Outcome],
        *context: Any,
    ) -> None:
        self.X, self.y, self.X_test, self.summarise = X, y, X_test, summarise
        self.identity = fingerprint(X, y, X_test, *context)
        self.rows_of = shared(self._draw, 256)

    def _draw(self, sample: Sample) -> np.ndarray | slice:
        if sample.sampler == "none":
            return slice(None)
        sampler = undersampler(sample.sampler, sample.per_class, sample.seed)
        if sample.half is None:
            return sampler.fit(self.X, self.y).sample_indices_
        halves = dict(enumerate((np.bincount(self.y) + 1) // 2))
        rows = RandomSampler(halves, sample.half).fit(self.X, self.y).sample_indices_
        return rows[sampler.fit(self.X[rows], self.y[rows]).sample_indices_]


@dataclass(frozen=True)
class Trial:
    model: str
    sample: Sample
    column_order: int | None = None  # the seed of a shuffle of the features

    def effort(self, data: Dataset) -> float:
        n_rows = min(len(data.y), 2 * (self.sample.per_class or len(data.y)))
        return (n_rows + 2000) * (n_rows + len(data.X_test))

    def run(self, data: Dataset) -> Outcome:
        rows = data.rows_of(self.sample)
        X, y, X_test = data.X[rows], data.y[rows], data.X_test
        if self.column_order is not None:
            order = np.random.default_rng(self.column_order).permutation(X.shape[1])
            X, X_test = X.take(order, axis=1), X_test.take(order, axis=1)
        return data.summarise(self, KernelSVC(Model.of(self.model).kernel()).fit(X, y).machine_.class_scores(X_test))
