"""A trial is data: everything that decides one fitted model, given the data set."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Sample:
    """Which training rows a trial gets. A deterministic sampler has the seed 0, so its runs are one trial."""

    sampler: str = "none"
    per_class: int | None = None
    seed: int = 0
    half: int | None = None  # the seed of a random half of each class, if the sampler sees only that


@dataclass(frozen=True)
class Trial:
    """A named model on a sample of the training rows."""

    model: str
    sample: Sample
    column_order: int | None = None  # the seed of a shuffle of the features


@dataclass(frozen=True)
class Dataset:
    """Features and class numbers to train on, and the features to score."""

    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
