"""Running trials. Those that share a sample draw it once, and small ones run side by side."""

from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np

from qsift.balance.random import RandomSampler
from qsift.model.balancing import undersampler
from qsift.model.registry import kernel_named
from qsift.runtime.progress import Progress
from qsift.runtime.threads import parallel_map, serial_blas
from qsift.study.trial import Dataset, Sample, Trial
from qsift.svm.classifier import KernelSVC

Outcome = TypeVar("Outcome")


def run_trials(
    trials: Iterable[Trial], data: Dataset, summarise: Callable[[Trial, np.ndarray], Outcome], bar: Progress
) -> dict[Trial, Outcome]:
    """Fit each distinct trial, and keep what `summarise` makes of its class scores on the test rows."""
    queue = sorted(dict.fromkeys(trials), key=lambda trial: -(trial.sample.per_class or len(data.y)))
    samples = list(dict.fromkeys(trial.sample for trial in queue))

    def run(trial: Trial) -> Outcome:
        X, y, X_test = data.X[rows[trial.sample]], data.y[rows[trial.sample]], data.X_test
        if trial.column_order is not None:
            order = np.random.default_rng(trial.column_order).permutation(X.shape[1])
            X, X_test = X.take(order, axis=1), X_test.take(order, axis=1)
        machine = KernelSVC(kernel_named(trial.model)).fit(X, y).machine_
        outcome = summarise(trial, machine.class_scores(X_test))
        bar.update(effort(trial, data), note=trial.model)
        return outcome

    with serial_blas():
        rows = dict(zip(samples, parallel_map(lambda sample: draw(sample, data), samples), strict=True))
        return dict(zip(queue, parallel_map(run, queue), strict=True))


def draw(sample: Sample, data: Dataset) -> np.ndarray | slice:
    """The training rows of a sample."""
    if sample.sampler == "none":
        return slice(None)
    sampler = undersampler(sample.sampler, sample.per_class, sample.seed)
    if sample.half is None:
        return sampler.fit(data.X, data.y).sample_indices_
    halves = dict(enumerate((np.bincount(data.y) + 1) // 2))
    rows = RandomSampler(halves, sample.half).fit(data.X, data.y).sample_indices_
    return rows[sampler.fit(data.X[rows], data.y[rows]).sample_indices_]


def effort(trial: Trial, data: Dataset) -> float:
    """A rough measure of a trial's time, for the progress bar."""
    n_rows = min(len(data.y), 2 * (trial.sample.per_class or len(data.y)))
    return (n_rows + 2000) * (n_rows + len(data.X_test))
