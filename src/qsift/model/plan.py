"""The settings of one training, and the steps that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from qsift.circuits.encodings import QRA
from qsift.devices.kernel import DeviceKernel
from qsift.kernels.base import Kernel
from qsift.kernels.fidelity import FidelityKernel
from qsift.kernels.shots import checked_shots
from qsift.model.balancing import IN_HILBERT_SPACE, Balanced, Balancing
from qsift.model.columns import Column
from qsift.model.features import Features, Recipe
from qsift.model.heads import Head, fit_head, fit_trees
from qsift.model.names import Model
from qsift.runtime.checks import positive_number
from qsift.runtime.errors import InputError
from qsift.svm.classifier import KernelSVC

_RANKING_TOL = 0.01  # enough to rank settings


@dataclass(frozen=True)
class Rows:
    """Raw training rows with their class numbers, and the group of equal rows that each belongs to."""

    raw: np.ndarray
    y: np.ndarray
    groups: np.ndarray

    def where(self, chosen: np.ndarray) -> "Rows":
        return Rows(self.raw[chosen], self.y[chosen], self.groups[chosen])


@dataclass(frozen=True)
class TrainingPlan:
    """The checked settings of one training."""

    model: Any
    recipe: Recipe
    balancing: Balancing
    bandwidth: float | None
    C: float | None
    max_false_alarms: float | None
    seed: int
    shots: int | None = None
    noise: float = 0.0
    mitigate: bool = True
    device: DeviceKernel | None = None  # for the last fit alone

    def __post_init__(self) -> None:
        if not isinstance(self.model, Model) and (isinstance(self.model, Kernel) or not hasattr(self.model, "fit")):
            raise InputError(
                f"model must be a name such as 'qra-8', an encoding, or a classifier like KernelSVC; got {self.model!r}"
            )
        for name in ("bandwidth", "C"):
            if (value := getattr(self, name)) is not None:
                positive_number(name, value)
                if not self.has_kernel:
                    raise InputError(f"{name} belongs to the named kernel models, not to {self.model!r}")
        if self.shots is not None:
            checked_shots(self.shots)
            if not (self.has_kernel and self.model.is_fidelity):
                raise InputError(f"shots and backends are for a fidelity model such as qra-4, not for {self.model!r}")
        if self.device and self.max_false_alarms is not None:
            raise InputError("train on the backend first, and then set the threshold with qsift threshold")

    def kernel(self, n_features: int) -> Kernel:
        kernel = self.model.kernel(self.bandwidth)
        is_exact_qra = self.model.is_fidelity and isinstance(kernel.encoding, QRA) and not (self.shots or self.device)
        if is_exact_qra and kernel.encoding.n_layers is None and n_features < kernel.encoding.n_qubits:
            # No gate would touch the other qubits, and each doubles the size of a state.
            return FidelityKernel(clone(kernel.encoding).set_params(n_qubits=n_features))
        if self.device:
            return clone(self.device).set_params(encoding=kernel.encoding)
        return (
            FidelityKernel(kernel.encoding, self.shots, self.seed, self.noise, self.mitigate) if self.shots else kernel
        )

    @property
    def has_kernel(self) -> bool:
        return isinstance(self.model, Model) and self.model.family != "trees"

    @property
    def full_recipe(self) -> Recipe:
        """A named kernel gets weighed features, and a circuit of fixed size the most informative that fit."""
        if not self.has_kernel:
            return self.recipe
        recipe, most = replace(self.recipe, weigh=True, learning=self.model.learning), self.model.capacity
        if most is None:
            return recipe
        if (asked := recipe.pca or recipe.select or most) > most:
            raise InputError(f"the circuit holds {most} features, not {asked}; ask for fewer, or choose a larger one")
        return recipe if recipe.pca else replace(recipe, select=asked)

    @property
    def full_balancing(self) -> Balancing:
        """A sampler in Hilbert space works in that of the model."""
        in_space = self.has_kernel and self.balancing.method in IN_HILBERT_SPACE
        return replace(self.balancing, space=(self.model, self.bandwidth)) if in_space else self.balancing

    def prepare(self, columns: list[Column], rows: Rows, class_rows: np.ndarray) -> tuple[Features, Balanced]:
        """Learn the features of rows that stand for `class_rows` of each class, and balance them."""
        features = Features.fit(self.full_recipe, columns, rows.raw, rows.y)
        return features, self.full_balancing.apply(
            features.transform(rows.raw), rows.y, class_rows, features.levels(columns)
        )

    def fit(self, training: Balanced) -> Head:
        """Fit the model. A kernel's bandwidth and C must be settled."""
        if self.has_kernel:
            return fit_head(KernelSVC(self.kernel(training.X.shape[1]), self.C or 1.0), training)
        return (
            fit_trees(self.model, training, self.seed)
            if isinstance(self.model, str)
            else fit_head(self.model, training)
        )

    def class_scores(self, training: Balanced, X: np.ndarray, Cs: Sequence[float], n_classes: int) -> np.ndarray:
        """Scores of `X` by C, row and class. Other models than kernels have one entry. An absent class scores last."""
        if self.has_kernel:
            svc = KernelSVC(self.kernel(X.shape[1]), tol=_RANKING_TOL)
            machine = replace(svc.path_machine(training.X, training.y, Cs, training.weights), by_loss=True)
            found = machine.apply(
                X,
                lambda pairs: machine.decode(pairs.reshape(len(pairs) * len(Cs), -1)).reshape(len(pairs), len(Cs), -1),
            ).swapaxes(0, 1)
        else:
            found = self.fit(training).class_scores(X)[None]
        scores = np.full((*found.shape[:2], n_classes), found.min() - 1)
        scores[..., np.unique(training.y)] = found
        return scores
