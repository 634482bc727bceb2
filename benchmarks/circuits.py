"""Complex circuits, the projected kernel and an alignment step."""

import numpy as np
import pennylane
import qulacs
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import efficient_su2, real_amplitudes, zz_feature_map
from squlearn import Executor
from squlearn.encoding_circuit import QiskitEncodingCircuit
from squlearn.kernel import FidelityKernel as TheirFidelity
from squlearn.kernel import ProjectedQuantumKernel
from squlearn.kernel.loss import TargetAlignment

from benchmarks.harness import agree, floor, goal, gram_floor, line, spell, table, timed, versus
from qsift import QRA, FidelityKernel, ProjectedKernel, ZZEncoding, from_qiskit, statevectors
from qsift.kernels.objectives import misalignment
from qsift.simulate.tape import angle_values


def peer_simulators(circuit):
    """The same gates on PennyLane and Qulacs, up to a phase. Both are handed all angles, ready computed."""
    gates, top = [gate for gate in circuit.gates if gate.qubits], circuit.n_qubits - 1
    angles = [gate.angle for gate in gates if gate.angle]
    theirs = {"h": "Hadamard", "cx": "CNOT", "p": "RZ", "rz": "RZ", "ry": "RY"}

    @pennylane.qnode(pennylane.device("default.qubit", wires=top + 1), diff_method=None)
    def on_pennylane(values):
        columns = iter(values.T)
        for name, qubits, angle in gates:
            getattr(pennylane, theirs[name])(*([next(columns)] if angle else []), wires=[top - q for q in qubits])
        return pennylane.state()

    built, state = qulacs.ParametricQuantumCircuit(top + 1), qulacs.QuantumState(top + 1)
    for name, qubits, angle in gates:
        method = f"add_parametric_{theirs[name]}_gate" if angle else {"h": "add_H_gate", "cx": "add_CNOT_gate"}[name]
        getattr(built, method)(*qubits, *([0] if angle else []))

    def on_qulacs(values):
        out = np.empty((len(values), 2 << top), dtype=complex)
        for row, each in enumerate((-values).tolist()):
            for index, value in enumerate(each):
                built.set_parameter(index, value)
            state.set_zero_state()
            built.update_quantum_state(state)
            out[row] = state.get_vector()
        return out

    return angles, {"PennyLane": on_pennylane, "Qulacs": on_qulacs}


def product(states):
    overlaps = states.conj() @ states.T
    return overlaps.real**2 + overlaps.imag**2


def gram(name, encoding, n_features):
    X, kernel = np.random.default_rng(0).random((1000, n_features)), FidelityKernel(encoding)
    kernel(X)
    (seconds, ours), times = timed(lambda: kernel(X)), {}
    angles, simulators = peer_simulators(encoding.circuit(n_features))
    values, states = angle_values(angles, X), statevectors(encoding, X)
    for peer, simulate in simulators.items():
        times[peer], theirs = timed(lambda simulate=simulate: product(simulate(values)))
        agree(ours, theirs, 1e-11, f"{name}, {peer}")
    peer, alone = min(times, key=times.get), timed(lambda: product(states))[0]
    verdict = goal("5x, or 1.5x of the product", times[peer] >= 5 * seconds or seconds <= 1.5 * alone)
    limits = spell(alone), spell(gram_floor(*states.shape, is_complex=True))
    line(name, spell(seconds), peer, spell(times[peer]), f"{times[peer] / seconds:.1f}x", *limits, verdict)


def projected():
    X, circuit = np.random.default_rng(0).random((1000, 8)), zz_feature_map(8)
    ours = ProjectedKernel(from_qiskit(circuit))
    ours(X)
    (seconds, answer), times = timed(lambda: ours(X)), {}
    for backend in ("qulacs", "pennylane"):

        def theirs(backend=backend):
            return ProjectedQuantumKernel(QiskitEncodingCircuit(circuit), Executor(backend, caching=False)).evaluate(X)

        times[f"sQUlearn on {backend}"], expected = timed(theirs)
        agree(answer, expected, 1e-10, "the projected kernel")
    versus("Projected Gram of 1,000 rows, ZZ on 8 qubits", seconds, times, 100, gram_floor(1000, 3 * 8))


def alignment_step():
    """sQUlearn's loss is not centred, and its optimisers take central differences of it: two Grams a parameter."""
    rng = np.random.default_rng(0)
    X, scales = rng.random((100, 8)), 1 + rng.random(8)
    y = np.sign(X[:, 0] - 0.5)
    angles = [p * x for p, x in zip(ParameterVector("p", 8), ParameterVector("x", 8), strict=True)]
    circuit = QiskitEncodingCircuit(real_amplitudes(4, reps=1).assign_parameters(angles))
    kernel = FidelityKernel(QRA(4, 2))
    peer = TheirFidelity(circuit, Executor("qulacs", caching=False), initial_parameters=scales)
    loss = TargetAlignment(rescale_class_labels=False)
    loss.set_quantum_kernel(peer)

    def ours(objective):
        matrix, backward = kernel.differentiate(X * scales)
        return (backward(objective(matrix)) * X).sum(axis=0)

    def uncentred(matrix):
        ideal, size = np.outer(y, y) / len(y), np.linalg.norm(matrix)
        return matrix * np.vdot(matrix, ideal) / size**3 - ideal / size

    def theirs():
        def at(values):
            return loss.compute(values, X, labels=y)

        return [(at(scales + step) - at(scales - step)) / 2e-5 for step in 1e-5 * np.eye(8)]

    their_seconds, expected = timed(theirs)
    agree(ours(uncentred), expected, 1e-6, "the gradient of the alignment")
    seconds = timed(lambda: ours(lambda matrix: misalignment(matrix, y).by_gram))[0]
    limit = floor(3 * 100**2 * 16)  # half a product forwards, and a whole one backwards
    versus(
        "An alignment step, 100 rows, 4 qubits, 8 scales", seconds, {"sQUlearn on qulacs": their_seconds}, 100, limit
    )


def run():
    columns = ("Circuit", "qsift", "Peer", "Its time", "Ratio", "NumPy's product", "Machine's limit", "Goal")
    table("Gram of 1,000 rows, complex circuits", columns)
    for n_qubits in (4, 8, 12):
        gram(f"ZZ, {n_qubits} qubits", ZZEncoding(), n_qubits)
        gram(f"Imported `efficient_su2`, {n_qubits} qubits", from_qiskit(efficient_su2(n_qubits, reps=1)), 4 * n_qubits)
    table("The projected kernel, and training an encoding")
    projected()
    alignment_step()
