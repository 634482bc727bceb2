"""Balancing a training set, by name or with any sampler."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from qsift.balance.base import PerClass, Undersampler
from qsift.balance.herding import KernelHerding
from qsift.balance.nearmiss import NearMiss3
from qsift.balance.oversample import METHODS, oversample
from qsift.balance.random import RandomSampler
from qsift.kernels.base import Kernel
from qsift.kernels.classical import RBFKernel
from qsift.metrics.scores import ratio
from qsift.model.names import Model
from qsift.runtime.checks import positive_number, whole_number
from qsift.runtime.errors import InputError

IN_HILBERT_SPACE = ("herding", "nearmiss-hilbert")
UNDERSAMPLERS = ("random", "nearmiss-3", *IN_HILBERT_SPACE)
NAMES = ("weights", "none", *UNDERSAMPLERS, *METHODS)


class Balanced(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None


def undersampler(name: str, per_class: PerClass, seed: int, kernel: Kernel | None = None) -> Undersampler:
    """One of `UNDERSAMPLERS`. Without a kernel, those in Hilbert space use a Gaussian one."""
    if name == "random":
        return RandomSampler(per_class, random_state=seed)
    if name == "herding":
        return KernelHerding(per_class, kernel, seed)
    return NearMiss3(per_class, kernel=(kernel or RBFKernel()) if name in IN_HILBERT_SPACE else None)


@dataclass(frozen=True)
class Balancing:
    """One of `NAMES`, or an object with `fit_resample`."""

    method: Any
    per_class: int | None
    seed: int
    ratio: float = 1.0  # an undersampler keeps this many times as many rows of the largest class
    space: tuple[Model, float | None] | None = None  # the model and bandwidth of a sampler's kernel

    def __post_init__(self) -> None:
        if not hasattr(self.method, "fit_resample") and self.method not in NAMES:
            raise InputError(f"balance must be one of {', '.join(NAMES)}, or a sampler; got {self.method!r}")
        if positive_number("class_ratio", self.ratio) != 1 and self.method not in UNDERSAMPLERS:
            raise InputError(
                f"class_ratio has no meaning with balance {self.method!r}; choose an undersampler such as 'random'"
            )
        if self.per_class is not None:
            whole_number("per_class", self.per_class)
            if self.method not in (*UNDERSAMPLERS, *METHODS):
                raise InputError(
                    f"per_class has no meaning with balance {self.method!r}; choose a sampler such as 'random'"
                )

    def apply(self, X: np.ndarray, y: np.ndarray, stands_for: np.ndarray, levels: dict[int, np.ndarray]) -> Balanced:
        """Balance rows that stand for `stands_for` rows of each class. `levels` are a category's valid values."""
        sizes = np.bincount(y, minlength=len(stands_for))
        if self.method == "weights":
            # Among many classes, full weight lets a handful of rows claim so much space that precision collapses.
            shares = (np.ones(2) if len(sizes) == 2 else np.sqrt(stands_for)) * (sizes > 0)
            return Balanced(X, y, ratio(stands_for.sum() * shares / shares.sum(), sizes)[y])
        if self.method == "none":
            return Balanced(X, y, None if (stands_for == sizes).all() else ratio(stands_for, sizes)[y])
        if self.method in UNDERSAMPLERS:
            each = self.per_class or int(sizes[sizes > 0].min())
            counts = dict.fromkeys(np.flatnonzero(sizes).tolist(), each)
            counts[int(np.argmax(stands_for * (sizes > 0)))] = max(1, round(min(each * self.ratio, len(y))))
            counts = {label: min(count, len(y)) for label, count in counts.items()}
            kernel = self.space[0].kernel(self.space[1]) if self.space else None
            return Balanced(*undersampler(self.method, counts, self.seed, kernel).fit_resample(X, y), None)
        if self.method in METHODS:
            X, y = oversample(self.method, X, y, self.per_class, self.seed)
        else:
            X, y = (np.array(part) for part in clone(self.method).fit_resample(X, y))
        for feature, values in levels.items():  # an interpolated category goes to the nearest real one
            X[:, feature] = values[np.searchsorted((values[1:] + values[:-1]) / 2, X[:, feature])]
        return Balanced(X, y, None)
