"""QRA on the other libraries, each in the fastest form that we found for it."""

import numpy as np
import pennylane
import qulacs
from qiskit.circuit.library import real_amplitudes
from qiskit_machine_learning.kernels import FidelityStatevectorKernel


def pennylane_states(n_qubits, n_layers):
    top = n_qubits - 1  # PennyLane's wire 0 is the highest bit

    @pennylane.qnode(pennylane.device("default.qubit", wires=n_qubits), diff_method=None)
    def states(X):
        for layer in range(n_layers):
            for qubit in reversed(range(top if layer else 0)):
                pennylane.CNOT([top - qubit, top - qubit - 1])
            for qubit in range(n_qubits):
                pennylane.RY(X[:, layer * n_qubits + qubit], wires=top - qubit)
        return pennylane.state()

    return states


def qulacs_states(n_qubits, n_layers):
    circuit, state = qulacs.ParametricQuantumCircuit(n_qubits), qulacs.QuantumState(n_qubits)
    for layer in range(n_layers):
        for qubit in reversed(range(n_qubits - 1 if layer else 0)):
            circuit.add_CNOT_gate(qubit, qubit + 1)
        for qubit in range(n_qubits):
            circuit.add_parametric_RY_gate(qubit, 0)

    def states(X):
        out = np.empty((len(X), 2**n_qubits), dtype=complex)
        for row, angles in enumerate((-X).tolist()):  # Qulacs turns the other way
            for index, angle in enumerate(angles):
                circuit.set_parameter(index, angle)
            state.set_zero_state()
            circuit.update_quantum_state(state)
            out[row] = state.get_vector()
        return out

    return states


def gram_of(states):
    """One real, symmetric product: the peer is told that QRA's states are real."""

    def gram(X):
        real = np.ascontiguousarray(states(X).real)
        return (real @ real.T) ** 2

    return gram


def qiskit_kernel(n_qubits, n_layers):
    circuit = real_amplitudes(n_qubits, reps=n_layers - 1)
    return FidelityStatevectorKernel(feature_map=circuit, enforce_psd=False).evaluate


def squlearn_kernel(n_qubits, n_layers):
    from squlearn import Executor
    from squlearn.encoding_circuit import QiskitEncodingCircuit
    from squlearn.kernel import FidelityKernel

    circuit = QiskitEncodingCircuit(real_amplitudes(n_qubits, reps=n_layers - 1, parameter_prefix="x"))
    return lambda X: FidelityKernel(circuit, Executor("qulacs", caching=False)).evaluate(X)
