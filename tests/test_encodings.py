"""Every encoding and any imported circuit, against Qiskit; and gradients, against finite differences."""

import pickle

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm3
from qiskit.circuit import Parameter, ParameterVector, library
from qiskit.quantum_info import Pauli, SparsePauliOp, Statevector, random_clifford, random_unitary
from sklearn.base import clone

from qsift import (
    QRA,
    AmplitudeEncoding,
    AngleEncoding,
    FidelityKernel,
    InputError,
    PauliEncoding,
    PolynomialKernel,
    ProductKernel,
    ProjectedKernel,
    RBFKernel,
    Reuploading,
    TooLargeError,
    ZEncoding,
    ZZEncoding,
    from_qiskit,
    statevectors,
    to_qiskit,
)
from qsift.circuits.circuit import Circuit

ENCODINGS = [
    QRA(2, bandwidth=0.7, entanglement="circular"),
    AngleEncoding("x", 1.3),
    Reuploading(2, entanglement="full"),
    ZEncoding(),
    ZZEncoding(bandwidth=0.4),
    PauliEncoding(["X", "YZ", "XYZ"], entanglement="linear"),
    AmplitudeEncoding(),
    AmplitudeEncoding(2.0),
]
GATES = [
    gate
    for name, gate in library.get_standard_gate_name_mapping().items()
    if name not in ("measure", "reset", "delay") and gate.num_qubits <= 3
]
REAL_GATES = [gate for gate in GATES if gate.name in ("x", "z", "h", "ry", "cx", "cz", "ch", "cry", "swap")]


def qiskit_states(circuit, X):
    return np.array([Statevector(circuit.assign_parameters(row)).data for row in X])


def random_circuit(seed, gates=GATES):
    rng, x = np.random.default_rng(seed), ParameterVector("x", 3)
    a, b, c = x
    angles = [a, -b, 0.3, a * b - c, (np.pi - a) * (np.pi - c), a / (2 + b), (a + 2) ** b, c**2, 2**a, b.sign() * a]
    angles += [a.sin(), b.cos(), c.tan(), a.arcsin(), b.arccos(), c.arctan(), a.exp(), (b + 2).log(), c.abs()]
    circuit = QuantumCircuit(n_qubits := int(rng.integers(3, 7)))
    for index in rng.integers(len(gates), size=rng.integers(1, 40)):
        values = [angles[place] for place in rng.integers(len(angles), size=len(gates[index].params))]
        circuit.append(gates[index].base_class(*values), rng.permutation(n_qubits)[: gates[index].num_qubits].tolist())
    circuit.ry(a + 2 * b - c, 0)
    return circuit, rng.uniform(-0.9, 0.9, (11, 3))


@pytest.mark.parametrize("seed", range(80))
def test_random_circuits_match_qiskit(seed):
    real = seed % 4 == 0
    circuit, X = random_circuit(seed, REAL_GATES if real else GATES)
    encoding, expected = from_qiskit(circuit), qiskit_states(circuit, X)
    states = statevectors(encoding, X)
    assert np.abs(states - expected).max() < 1e-12 and not (real and np.iscomplexobj(states))
    assert np.abs(FidelityKernel(encoding)(X) - np.abs(expected.conj() @ expected.T) ** 2).max() < 1e-12
    assert np.abs(qiskit_states(to_qiskit(encoding, 3), X[:2]) - expected[:2]).max() < 1e-12
    assert Circuit.from_plain(encoding.definition.to_plain()) == encoding.definition


@pytest.mark.parametrize("entanglement", ["linear", "reverse_linear", "circular", "full"])
@pytest.mark.parametrize("n", [3, 4, 7])
def test_the_built_in_maps_are_qiskits(entanglement, n):
    X, paulis = np.random.default_rng(n).uniform(0, 3, (3, 2 * n)), ["Y", "XY", "ZXY"]
    for ours, theirs in [
        (ZEncoding(3), library.z_feature_map(n, 3)),
        (ZZEncoding(entanglement=entanglement), library.zz_feature_map(n, entanglement=entanglement)),
        (PauliEncoding(paulis, 1, 1, entanglement), library.pauli_feature_map(n, 1, entanglement, paulis=paulis)),
        (QRA(n, entanglement=entanglement), library.real_amplitudes(n, entanglement, reps=1)),
    ]:
        rows = X[:, : theirs.num_parameters]
        assert np.abs(statevectors(ours, rows) - qiskit_states(theirs, rows)).max() < 1e-12


def test_reuploading_and_huge_phases():
    X = np.random.default_rng(0).random((3, 6))
    expected = qiskit_states(library.efficient_su2(3, entanglement="linear", reps=1), np.tile(X, 2))
    assert np.abs(statevectors(Reuploading(3), X) - expected).max() < 1e-12
    X = np.hstack([X, X * 1e12])[:, 2:11]
    assert (
        np.abs(np.abs(statevectors(ZEncoding(), X)) - np.abs(qiskit_states(library.z_feature_map(9), X))).max() < 1e-12
    )


@pytest.mark.parametrize("n_features", [1, 2, 3, 8, 13, 100])
def test_amplitudes_are_the_row(n_features):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, n_features)) * (rng.random((40, n_features)) < 0.6)
    X[:, 0] += ~X.any(axis=1)
    for encoding, rows in ((AmplitudeEncoding(), X), (AmplitudeEncoding(3.0), np.c_[np.full(40, 2), 3 * X])):
        states = statevectors(encoding, X)
        assert states.shape[1] < 2 * max(2, rows.shape[1])
        np.testing.assert_allclose(states[:, : rows.shape[1]], rows / np.linalg.norm(rows, axis=1)[:, None], atol=1e-12)


@pytest.mark.parametrize("encoding", ENCODINGS, ids=repr)
def test_every_encoding_exports_draws_and_pickles(encoding):
    X = np.array([[0.3, -0.2, 0.9, 0.5, 0.1], [0.0, 0.0, -1.0, 0.0, 0.7]])
    states = statevectors(encoding, X)
    assert np.abs(qiskit_states(to_qiskit(encoding, 5), X) - states).max() < 1e-12
    assert np.array_equal(statevectors(pickle.loads(pickle.dumps(clone(encoding))), X), states)
    assert len(encoding.draw(5).axes[0].patches) >= 5
    if not isinstance(encoding, AmplitudeEncoding):  # Qiskit's reader has no functions of inputs
        assert np.abs(qiskit_states(qasm3.loads(encoding.to_qasm(5)), X) - states).max() < 1e-12


@pytest.mark.parametrize("encoding", ENCODINGS, ids=repr)
def test_the_projected_kernel_compares_pauli_expectations(encoding):
    X = np.random.default_rng(0).random((9, 5))
    states = list(map(Statevector, statevectors(encoding, X)))
    qubits = range(states[0].num_qubits)
    vectors = np.real([[each.expectation_value(Pauli(axis), [q]) for q in qubits for axis in "XYZ"] for each in states])
    expected = np.exp(-0.6 * ((vectors[:, None] - vectors) ** 2).sum(axis=2))
    assert np.abs(ProjectedKernel(encoding, 0.6)(X) - expected).max() < 1e-12


@pytest.mark.parametrize(
    "kernel",
    [
        *(kind(encoding) for encoding in ENCODINGS for kind in (FidelityKernel, ProjectedKernel)),
        *(FidelityKernel(from_qiskit(random_circuit(seed)[0])) for seed in range(12)),
        RBFKernel(0.7),
        PolynomialKernel(gamma=0.5),
        ProductKernel(1.5),
    ],
    ids=lambda kernel: type(kernel).__name__,
)
def test_gradients_match_finite_differences(kernel):
    rng = np.random.default_rng(0)
    X, weights = rng.uniform(-0.9, 0.9, (11, 3)), rng.normal(size=(11, 11))
    weights += weights.T
    gram, backward = kernel.differentiate(X)
    steps = 1e-6 * np.eye(X.size).reshape(-1, *X.shape)
    expected = [(weights * (kernel(X + step) - kernel(X - step))).sum() / 2e-6 for step in steps]
    np.testing.assert_allclose(gram, kernel(X), atol=1e-12)
    np.testing.assert_allclose(backward(weights).ravel(), expected, atol=1e-6, rtol=1e-6)


def test_parameters_bind_in_numeric_order_and_composite_gates_expand():
    circuit, names = QuantumCircuit(3), [Parameter(f"x{index}") for index in range(12)]
    circuit.append(random_clifford(2, seed=0), [2, 0])
    circuit.unitary(random_unitary(4, seed=0), [0, 1])
    circuit.barrier()
    circuit.append(library.PermutationGate([1, 2, 0]), range(3))
    circuit.append(library.PauliEvolutionGate(SparsePauliOp(["XX", "ZZ"]), names[3]), [0, 2])
    for index, parameter in enumerate(names):
        own = QuantumCircuit(2, name="cx")
        own.rzx(parameter, 0, 1)
        circuit.append(own.to_gate(), [index % 3, (index + 1) % 3])
    row = np.arange(12.0)
    expected = Statevector(circuit.assign_parameters(dict(zip(names, row, strict=True)))).data
    assert abs(np.vdot(statevectors(from_qiskit(circuit), [row])[0], expected)) == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda circuit, x: circuit.measure_all(), "has a measure"),
        (lambda circuit, x: circuit.reset(0), "'reset'"),
        (lambda circuit, x: circuit.initialize([0, 1], 0), "'reset'"),
        (lambda circuit, x: circuit.rx(1j * x, 0), r"angle \(1i\)\*x is not"),
        (lambda circuit, x: circuit.rx(x / (-Parameter("y") * Parameter("z")), 0), "ambiguously"),
        (lambda circuit, x: circuit.append(library.HamiltonianGate(np.eye(2), x), [0]), "'hamiltonian'"),
        (lambda circuit, x: circuit.append(library.PauliEvolutionGate(SparsePauliOp(["X", "Z"]), x), [0]), "commute"),
        (lambda circuit, x: circuit.assign_parameters([1.0], inplace=True), "no parameters"),
    ],
)
def test_what_is_no_encoding_is_refused_by_name(change, message):
    circuit = QuantumCircuit(1)
    circuit.ry(x := Parameter("x"), 0)
    change(circuit, x)
    with pytest.raises(InputError, match=message):
        from_qiskit(circuit)


def test_mistakes_are_named():
    circuit = QuantumCircuit(1)
    circuit.ry(Parameter("x").log(), 0)
    for encoding, X, message in [
        (from_qiskit(circuit), [[1.0], [-2.0]], r"undefined.*\[-2.0\]"),
        (from_qiskit(circuit), [[1.0, 2.0]], "1 parameters, but X has 2"),
        (circuit, [[1.0]], "from_qiskit"),
        (PauliEncoding(["ZI"]), [[1.0]], "X, Y and Z"),
        (ZZEncoding(entanglement="ring"), [[1.0]], "entanglement must be"),
    ]:
        with pytest.raises(InputError, match=message):
            statevectors(encoding, X)
    for encoding, n_features in [(ZZEncoding(), 34), (PauliEncoding(["Z" * 14]), 28), (ZZEncoding(10**9), 2)]:
        with pytest.raises(TooLargeError, match="limit"):
            encoding.circuit(n_features)
