"""Choosing how a trained machine is scored with shots, or on a backend."""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from qsift.devices import observable
from qsift.devices.connection import Terms
from qsift.devices.kernel import DeviceKernel
from qsift.devices.observable import MeasuredObservables, SampledObservables
from qsift.devices.work import Template
from qsift.kernels.fidelity import FidelityKernel, Observables
from qsift.kernels.held import HeldKernel, SupportRows
from qsift.runtime.errors import InputError
from qsift.svm.machine import Machine

WAYS = ("auto", "eigenbasis", "pauli", "pairwise")
MAX_QUBITS = 8  # for an observable's readout; the Pauli settings triple with each qubit
_LEAST_SURVIVAL = 0.7  # below it, errors are too many to be undone by a straight line
_MOST_NOISY_EIGENBASIS = 4  # qubits; five take some 450 two-qubit gates


def fidelity_kernel_of(machine: Any) -> FidelityKernel:
    if not isinstance(kernel := getattr(machine, "fitted_kernel", None), FidelityKernel):
        raise InputError("shots and backends are for a fidelity model, such as qra-4 or zz-4, and this is none")
    return kernel


def observables_of(machine: Machine, n_features: int) -> np.ndarray:
    """For each pair of classes, the M with decision <psi|M|psi> + intercept."""
    kernel, scorer = fidelity_kernel_of(machine), machine.scorer
    if isinstance(scorer, Observables):
        return scorer.matrices(1 << kernel.encoding.circuit(n_features).n_qubits)
    if not hasattr(scorer, "rows") or not hasattr(scorer, "weights"):
        raise InputError("this model is measured already; start from the one that it was made from")
    states = kernel.prepare(scorer.rows) if isinstance(scorer, SupportRows) else scorer.rows
    return kernel.observables(states, np.arange(len(states)), scorer.weights) * kernel.contrast


def measured(machine: Machine, probes: np.ndarray, device: DeviceKernel, way: str) -> Machine:
    """The machine, scored with the shots and any backend of `device`. `probes` are typical rows of features."""
    if way not in WAYS:
        raise InputError(f"way must be one of {', '.join(WAYS)}; got {way!r}")
    if way == "pauli" and device.backend is None:
        raise InputError("Pauli groups are measured on a backend; to simulate them, name the backend aer")
    kernel, has_rows = fidelity_kernel_of(machine), isinstance(machine.scorer, SupportRows)
    circuit, held = kernel.encoding.circuit(probes.shape[1]), HeldKernel(kernel)
    if way == "pairwise" or (has_rows and way == "auto" and (device.backend is None or circuit.n_qubits > MAX_QUBITS)):
        return _pairwise(machine, kernel, device)
    if circuit.n_qubits > MAX_QUBITS:
        raise InputError(
            f"an observable is measured on at most {MAX_QUBITS} qubits; train with shots, to score pairwise"
        )
    matrices = observables_of(machine, probes.shape[1])
    if device.backend is None:
        return replace(
            machine, kernel=held, scorer=SampledObservables(observable.in_eigenbasis(circuit, matrices, device.shots))
        )

    connection, options = device.connection(), {}
    terms = Terms(device.max_executions, device.timeout, device.job_executions)
    noisy = connection.backend.survival(connection.template(circuit).transpiled) < 1
    for name, build in (("pauli", observable.in_pauli_groups), ("eigenbasis", observable.in_eigenbasis)):
        too_deep = name == "eigenbasis" and noisy and circuit.n_qubits > _MOST_NOISY_EIGENBASIS
        if way == name or (way == "auto" and not too_deep):
            readouts = build(circuit, matrices, device.shots)
            templates = [Template(connection.backend, each.circuit, each.unitary) for each in readouts]
            survival = max(1e-9, min(connection.backend.survival(each.transpiled) for each in templates))
            price = observable.variance(readouts, probes[:8]) * observable.executions(readouts) / survival**2
            calibration = probes if connection.backend.is_noisy(survival) and device.mitigate else probes[:0]
            scorer = MeasuredObservables(name, readouts, templates, calibration, connection, terms)
            options[name == "eigenbasis" and survival < _LEAST_SURVIVAL, price] = scorer
    return replace(machine, kernel=held, scorer=options[min(options)])


def _pairwise(machine: Machine, trained: FidelityKernel, device: DeviceKernel) -> Machine:
    if not isinstance(scorer := machine.scorer, SupportRows):
        raise InputError("this model keeps no support rows, so it cannot be scored pairwise; train it with shots")
    if device.backend is None:
        kernel = copy(trained).set_params(shots=device.shots, **({"backend": None} if trained.is_measured else {}))
        return replace(machine, kernel=HeldKernel(kernel), scorer=replace(scorer, kernel=kernel))
    device.calibrates = device.mitigate
    return replace(
        machine, kernel=HeldKernel(device), scorer=SupportRows(device, scorer.rows, scorer.weights * trained.contrast)
    )
