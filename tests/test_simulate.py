import numpy as np
import pytest
from qiskit.circuit.library import real_amplitudes
from qiskit.quantum_info import Statevector

from qsift import QRA, FidelityKernel, InputError, TooLargeError, statevectors


def qiskit_states(n_qubits, n_layers, X):
    circuit = real_amplitudes(n_qubits, reps=n_layers - 1, entanglement="reverse_linear" if n_qubits > 1 else [])
    return np.array([Statevector(circuit.assign_parameters(row)).data for row in X])


@pytest.mark.parametrize("n_qubits", range(1, 13))
def test_states_and_kernels_match_qiskit(n_qubits):
    for n_layers in range(1, 9):
        X = np.random.default_rng(n_layers).uniform(-7, 7, (3, n_qubits * n_layers))
        expected, encoding = qiskit_states(n_qubits, n_layers, X), QRA(n_qubits, n_layers)
        states = statevectors(encoding, X)
        assert states.dtype == np.float64
        assert np.abs(states - expected).max() < 1e-12
        assert np.abs(FidelityKernel(encoding)(X) - np.abs(expected.conj() @ expected.T) ** 2).max() < 1e-12


@pytest.mark.parametrize("scale", [1e-9, 1e3, 1.9e6, 2.1e6, 1e12, 1e300])
def test_angles_of_any_size(scale):
    X = np.random.default_rng(0).uniform(-1, 1, (19, 6)) * scale
    assert np.abs(statevectors(QRA(3), X) - qiskit_states(3, 2, X)).max() < 1e-12


def test_padding_and_bandwidth():
    X = np.random.default_rng(0).random((11, 7))
    expected = qiskit_states(3, 4, np.pad(2.5 * X, [(0, 0), (0, 5)]))
    assert np.abs(statevectors(QRA(3, 4, bandwidth=2.5), X) - expected).max() < 1e-12


def test_a_row_does_not_depend_on_its_batch():
    X = np.random.default_rng(0).random((1003, 32))
    assert np.array_equal(statevectors(QRA(8), X)[[0, 501, 1002]], statevectors(QRA(8), X[[0, 501, 1002]]))


@pytest.mark.parametrize(
    ("encoding", "X", "message"),
    [
        (QRA(4, 6), np.zeros((1, 32)), "hold 24 features, but X has 32; use n_layers=8"),
        (QRA(0), [[1.0]], "n_qubits"),
        (QRA(2, bandwidth=-1), [[1.0]], "bandwidth"),
        (QRA(2), [[1.0, np.nan]], "NaN at row 0, column 1"),
        (QRA(2, bandwidth=1e10), [[1.0, 1e300]], "overflows"),
        ("qra", [[1.0]], "expected an encoding"),
    ],
)
def test_bad_input_is_named(encoding, X, message):
    with pytest.raises(InputError, match=message):
        statevectors(encoding, X)


@pytest.mark.parametrize(("n_qubits", "n_rows", "size"), [(28, 10_000, "TiB"), (60, 1, "GiB")])
def test_what_cannot_fit_is_refused(n_qubits, n_rows, size):
    with pytest.raises(TooLargeError, match=size):
        statevectors(QRA(n_qubits), np.zeros((n_rows, 4)))
