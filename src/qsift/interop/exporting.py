"""Encodings as Qiskit circuits."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from qsift.circuits.angles import Angle, Feature, elementary, folding
from qsift.circuits.circuit import Circuit
from qsift.circuits.encodings import Encoding
from qsift.runtime.extras import require_extra

_OPERATORS = {"add": operator.add, "multiply": operator.mul, "divide": operator.truediv, "power": operator.pow}


def to_qiskit(encoding: Encoding, n_features: int) -> Any:
    """The encoding as a `QuantumCircuit`, whose parameters `x[0]`, `x[1]`, ... are the features.

    Examples
    --------
    >>> from qsift import QRA
    >>> dict(to_qiskit(QRA(n_qubits=2), 4).count_ops())
    {'ry': 4, 'cx': 1}
    """
    require_extra("qiskit", "qiskit")
    from qiskit.circuit import ParameterVector

    x = ParameterVector("x", n_features)
    circuit = encoding.circuit(n_features).with_angles(lambda leaf: leaf, elementary)
    return qiskit_circuit(circuit, folding(lambda a: x[a.index] if isinstance(a, Feature) else a.value, _apply))


def _apply(name: str, *operands: Any) -> Any:
    if not any(hasattr(each, "parameters") for each in operands):
        return float(getattr(np, name)(*operands))
    return _OPERATORS[name](*operands) if name in _OPERATORS else getattr(operands[0], name)()


def qiskit_circuit(circuit: Circuit, value_of: Callable[[Angle], Any]) -> Any:
    """The gates, with `value_of` each angle: a number, or an expression of Qiskit's."""
    from qiskit import QuantumCircuit

    built = QuantumCircuit(circuit.n_qubits)
    for name, qubits, angle in circuit.gates:
        values = [] if angle is None else [value_of(angle)]
        if name == "gphase":
            built.global_phase += values[0]
        else:
            getattr(built, name)(*values, *qubits)
    return built


def pauli_sum(matrix: np.ndarray) -> Any:
    """A Hermitian matrix as a `SparsePauliOp`."""
    require_extra("qiskit", "qiskit")
    from qiskit.quantum_info import SparsePauliOp

    terms = SparsePauliOp.from_operator(matrix, atol=1e-13, rtol=0)
    return SparsePauliOp(terms.paulis, terms.coeffs.real)
