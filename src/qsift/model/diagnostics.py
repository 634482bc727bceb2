"""A named kernel's diagnostics on a model's features, with its concentration at other qubit counts."""

from typing import Any

import numpy as np
from sklearn.base import clone

from qsift.circuits.amplitude import AmplitudeEncoding
from qsift.circuits.encodings import QRA, FixedCircuit
from qsift.kernels.base import Kernel
from qsift.kernels.diagnostics import concentration, diagnose, sample_rows
from qsift.kernels.fidelity import FidelityKernel

_QUBITS = (2, 4, 6, 8, 10, 12)
_ROWS_FOR_QUBITS = 100


def kernel_report(kernel: Kernel, X: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    """`diagnose`, plus a circuit's size and, where it has a family, its `concentration` by qubit count."""
    kernel = FidelityKernel(kernel.encoding) if isinstance(kernel, FidelityKernel) else kernel  # exact, and free
    report: dict[str, Any] = diagnose(kernel, X, y) | {"circuit": None, "concentration": []}
    if (encoding := getattr(kernel, "encoding", None)) is None:
        return report
    circuit, few = encoding.circuit(X.shape[1]), X[sample_rows(X, y, _ROWS_FOR_QUBITS)]
    two_qubit = sum(len(gate.qubits) == 2 for gate in circuit.gates)
    report["circuit"] = {"qubits": circuit.n_qubits, "gates": len(circuit.gates), "two_qubit_gates": two_qubit}
    for count in () if isinstance(encoding, FixedCircuit) else _QUBITS:
        if hasattr(encoding, "n_qubits"):
            layers = {"encoding__n_layers": None} if isinstance(encoding, QRA) else {}
            gram = clone(kernel).set_params(encoding__n_qubits=count, **layers)(few)
        else:  # the features decide the qubits, so it gets fewer of them
            gram = kernel(few[:, : 2**count - 1 if isinstance(encoding, AmplitudeEncoding) else count])
        if hasattr(encoding, "n_qubits") or count <= circuit.n_qubits:
            report["concentration"].append({"qubits": count, **concentration(gram)})
    return report
