"""A fitted model on a device, or as an operator for Qiskit."""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from qsift.devices.inference import fidelity_kernel_of, measured, observables_of
from qsift.devices.kernel import DeviceKernel
from qsift.interop.exporting import pauli_sum
from qsift.kernels.held import HeldKernel, SupportRows
from qsift.kernels.shots import DEFAULT_SHOTS, checked_shots
from qsift.model.pipeline import Pipeline
from qsift.runtime.errors import InputError
from qsift.runtime.files import PathLike
from qsift.svm.classifier import KernelSVC
from qsift.svm.machine import Machine
from qsift.svm.training import by_pair

_PROBES = 16


def on_device(
    model: Any,
    backend: Any,
    shots: int | None = None,
    ledger: PathLike | None = None,
    way: str = "auto",
    **options: Any,
) -> Any:
    """A copy of a fitted `KernelSVC` or `Detector` whose scores are measured.

    Parameters
    ----------
    backend : str, Qiskit backend, V2 sampler or None
        With `None`, the shots are simulated.
    shots : int, optional
        For each row and pair of classes, or pairwise for each support vector. By default those of the training,
        or 1,024.
    way : {"auto", "eigenbasis", "pauli", "pairwise"}, default="auto"
        "auto" takes the fewest executions for a given error, among the ways that are shallow enough.
    ledger, **options
        As in `DeviceKernel`.

    Examples
    --------
    >>> from qsift import QRA, FidelityKernel
    >>> svc = KernelSVC(FidelityKernel(QRA(1))).fit([[0.0], [3.0]], ["normal", "attack"])
    >>> on_device(svc, "aer").predict([[2.5]]).tolist()
    ['attack']
    """
    machine, probes = _machine_and_probes(model)
    kernel, twin = fidelity_kernel_of(machine), copy(model)
    shots = checked_shots((kernel.shots or DEFAULT_SHOTS) if shots is None else shots)
    if way == "pairwise" and isinstance(model, KernelSVC):
        classes = np.repeat(np.arange(len(model.classes_)), model.n_support_)
        weights = by_pair(model.dual_coef_ * (-1 if len(model.classes_) == 2 else 1), classes)
        machine = replace(
            machine, kernel=HeldKernel(kernel), scorer=SupportRows(kernel, model.support_vectors_, weights)
        )
    head = measured(machine, probes, DeviceKernel(kernel.encoding, backend, shots, ledger, **options), way)
    if isinstance(model, KernelSVC):
        twin.machine_ = head
    else:
        twin.pipeline_ = replace(model.pipeline_, head=head)
    return twin


def to_operator(model: Any) -> Any:
    """A fitted fidelity model as a `SparsePauliOp`, whose expectation in a row's state is `decision_function`.

    For a `Detector`, the state is that of `features(X)`. With more than two classes it is a list, of the decision of
    each pair of classes.
    """
    machine, probes = _machine_and_probes(model)
    matrices = observables_of(machine, probes.shape[1])
    identity, pipeline = np.eye(matrices.shape[1]), getattr(model, "pipeline_", None)
    matrices = matrices + machine.intercepts[:, None, None] * identity
    if machine.n_classes == 2:
        shift = pipeline.threshold * (1 if pipeline.classes.positive else -1) if pipeline else 0
        return pauli_sum(-matrices[0] - shift * identity)
    return list(map(pauli_sum, matrices))


def _machine_and_probes(model: Any) -> tuple[Machine, np.ndarray]:
    check_is_fitted(model)
    machine: Any
    if isinstance(model, KernelSVC):
        machine, rows = model.machine_, model.support_vectors_
    elif isinstance(pipeline := getattr(model, "pipeline_", None), Pipeline):
        machine = pipeline.head
        fidelity_kernel_of(machine)
        rows = machine.scorer.rows if isinstance(machine.scorer, SupportRows) else _typical_rows(pipeline)
    else:
        raise InputError(f"expected a KernelSVC or a Detector, got {type(model).__name__}")
    return machine, rows[np.random.default_rng(0).permutation(len(rows))[:_PROBES]]


def _typical_rows(pipeline: Pipeline) -> np.ndarray:
    """Synthetic rows, with each column drawn from its training quantiles."""
    return pipeline.features.transform(np.random.default_rng(0).permuted(pipeline.profile.quantiles, axis=1).T)
