"""Many runs of one circuit, which is transpiled once and then gets arrays of values."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from qsift.circuits.angles import Angle, Constant
from qsift.circuits.circuit import Circuit
from qsift.devices.backends import Backend
from qsift.devices.cost import DeviceError
from qsift.interop.exporting import qiskit_circuit
from qsift.runtime.errors import InputError
from qsift.runtime.fingerprint import fingerprint
from qsift.simulate.tape import angle_values


class Template:
    """A circuit, then any fixed `unitary`, then a measurement of all qubits.

    Each distinct angle is a plain parameter, and qsift computes its values: binding Qiskit's expressions is slow.
    """

    def __init__(self, backend: Backend, circuit: Circuit, unitary: np.ndarray | None = None) -> None:
        self._backend, self.circuit, self._unitary = backend, circuit, unitary
        turning = (gate.angle for gate in circuit.gates if gate.qubits and gate.angle)
        self._angles: list[Angle] = [each for each in dict.fromkeys(turning) if not isinstance(each, Constant)]

    @property
    def identity(self) -> str:
        unitary = None if self._unitary is None else self._unitary.round(9) + 0
        return fingerprint(self._backend.identity, self.circuit.to_plain(), unitary)

    @cached_property
    def transpiled(self) -> Any:
        from qiskit.circuit import ParameterVector

        parameters = dict(zip(self._angles, ParameterVector("a", len(self._angles)), strict=True))
        built = qiskit_circuit(self.circuit, lambda angle: parameters.get(angle, getattr(angle, "value", 0.0)))
        if self._unitary is not None:
            built.unitary(self._unitary, built.qubits)
        built.measure_all()
        return self._backend.transpile(built)

    def pub(self, features: np.ndarray) -> tuple[Any, np.ndarray]:
        """The transpiled circuit, with values for the parameters that transpiling has left."""
        values = angle_values([self._angles[each.index] for each in self.transpiled.parameters], features)
        if not np.isfinite(values).all():
            raise InputError("an angle overflows float64 or is undefined; scale the features or lower the bandwidth")
        return self.transpiled, values


@dataclass(frozen=True)
class Work:
    template: Template
    keys: np.ndarray  # (circuits, 2): two 64-bit numbers that stand for each circuit's features
    features: Callable[[np.ndarray], np.ndarray]  # of some of the circuits; all at once might not fit in memory
    shots: int
    zeros_only: bool  # whether to count only the outcome of all zeros

    @cached_property
    def context(self) -> str:
        """Counts are reused only where all this is the same."""
        return fingerprint(self.template.identity, self.shots, self.zeros_only)

    @property
    def n_outcomes(self) -> int:
        return 1 if self.zeros_only else 1 << self.template.circuit.n_qubits

    def counts(self, result: Any, n_circuits: int) -> np.ndarray:
        if result is None:
            raise DeviceError("a job has ended without its result; run the same again")
        bits = result[0].data.meas
        if bits.num_shots != self.shots or bits.size != n_circuits:
            raise InputError(
                f"the sampler returned {bits.size} x {bits.num_shots} shots for {n_circuits} x {self.shots}"
            )
        octets = bits.array.reshape(n_circuits, self.shots, -1)
        if self.zeros_only:
            return np.count_nonzero(~octets.any(axis=2), axis=1)[:, None]
        outcomes = octets @ (256 ** np.arange(octets.shape[2]))[::-1] + self.n_outcomes * np.arange(n_circuits)[:, None]
        return np.bincount(outcomes.ravel(), minlength=n_circuits * self.n_outcomes).reshape(n_circuits, -1)
