"""Qiskit circuits, and files of them, as encodings."""

import ast
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from qsift.circuits.angles import ZERO, Angle, Constant, Feature, Operation, folding
from qsift.circuits.circuit import FIXED_GATES, MAX_GATES, MAX_NESTING, TURNING_GATES, Circuit, Gate, check_size
from qsift.circuits.encodings import FixedCircuit
from qsift.runtime.errors import InputError, TooLargeError, naming
from qsift.runtime.extras import require_extra

SUFFIXES = (".qpy", ".qasm")
_MAX_BYTES = 1 << 25
_FUNCTIONS = {name: name for name in ("sin", "cos", "tan", "exp", "log", "abs", "sign")}
_FUNCTIONS |= {f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan")}
_OPERATORS = {ast.Add: "add", ast.Mult: "multiply", ast.Div: "divide", ast.Pow: "power"}


def from_qiskit(circuit: Any) -> FixedCircuit:
    """An encoding whose features are the parameters of a Qiskit circuit.

    Parameters are taken in numeric order, so `x2` comes before `x10`. Bind any that are not features first.
    Gates that qsift lacks are replaced by their definitions, and barriers are dropped.

    Examples
    --------
    >>> from qiskit.circuit.library import zz_feature_map
    >>> from_qiskit(zz_feature_map(3)).circuit(3)
    Circuit(3 qubits, 3 features, 30 gates)
    """
    require_extra("qiskit", "qiskit")
    from qiskit.circuit import Parameter, QuantumCircuit

    if not isinstance(circuit, QuantumCircuit):
        raise InputError(f"expected a QuantumCircuit, got {type(circuit).__name__}")
    check_size(circuit.num_qubits, len(circuit.data))
    if not (parameters := sorted(circuit.parameters, key=lambda each: _numeric_order(each.name))):
        raise InputError("the circuit has no parameters, so every row would get the same state")
    plain = {parameter: Parameter(f"qsift_{index}") for index, parameter in enumerate(parameters)}
    try:
        gates = tuple(islice(_gates(circuit, list(range(circuit.num_qubits)), plain), MAX_GATES + 1))
        return FixedCircuit(Circuit(circuit.num_qubits, len(parameters), gates))
    except RecursionError:
        raise TooLargeError(f"a gate or an angle is nested more than {MAX_NESTING} levels deep; simplify it") from None


def read_circuit(path: str) -> FixedCircuit:
    """The encoding in a QPY or OpenQASM 3 file."""
    require_extra("qiskit", "qiskit", "qiskit_qasm3_import")
    from qiskit import qasm3, qpy

    if (file := Path(path).expanduser()).stat().st_size > _MAX_BYTES:
        raise TooLargeError(f"{path} is larger than the limit of 32 MiB for a circuit")
    with naming(path), file.open("rb") as stream:
        is_qpy = file.suffix.lower() == ".qpy"
        try:
            circuits = qpy.load(stream) if is_qpy else [qasm3.loads(stream.read().decode("utf-8-sig"))]
        except Exception as error:  # the parsers raise many kinds
            form = "QPY" if is_qpy else "OpenQASM 3 in UTF-8"
            raise InputError(f"Qiskit cannot read it as {form} ({str(error)[:200] or 'a syntax error'})") from error
        if len(circuits) != 1:
            raise InputError(f"it holds {len(circuits)} circuits; save one alone")
        return from_qiskit(circuits[0])


def _numeric_order(name: str) -> list:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", name))]


def _gates(circuit: Any, wires: list[int], plain: dict) -> Iterator[Gate]:
    if (phase := _angle(circuit.global_phase, plain)) != ZERO:
        yield Gate("gphase", (), phase)
    for instruction in circuit.data:
        name, qubits = instruction.name, tuple(wires[circuit.find_bit(each).index] for each in instruction.qubits)
        standard = instruction.is_standard_gate()  # a user's own gate may have any name
        if instruction.is_directive() or name == "delay" or (standard and name == "id"):
            continue
        if standard and name in FIXED_GATES | TURNING_GATES:
            yield Gate(name, qubits, *(_angle(value, plain) for value in instruction.params))
        elif standard and name == "u":  # Qiskit defines the other gates by this one
            theta, phi, lam = (_angle(value, plain) for value in instruction.params)
            yield from (Gate("p", qubits, lam), Gate("ry", qubits, theta), Gate("p", qubits, phi))
        elif name == "measure":
            raise InputError("the circuit has a measure, but an encoding is a state; use remove_final_measurements()")
        elif name == "PauliEvolution" and not _commute(instruction.operation.operator):
            raise InputError(
                "the terms of a PauliEvolutionGate do not commute, so gates can only approximate it; "
                "choose that approximation yourself, with decompose()"
            )
        elif (definition := None if instruction.is_control_flow() else _definition(instruction.operation)) is None:
            raise InputError(f"the circuit has the instruction {name!r}, which Qiskit cannot turn into unitary gates")
        else:
            yield from _gates(definition, list(qubits), plain)


def _commute(operator: Any) -> bool:
    from qiskit.quantum_info import SparsePauliOp

    parts = operator if isinstance(operator, list) else [operator]
    sums = [each if isinstance(each, SparsePauliOp) else SparsePauliOp.from_sparse_observable(each) for each in parts]
    paulis = SparsePauliOp.sum(sums).paulis
    return len(paulis.commutes_with_all(paulis)) == len(paulis)


def _definition(operation: Any) -> Any:
    from qiskit import QuantumCircuit, transpile
    from qiskit.exceptions import QiskitError

    try:
        if (definition := getattr(operation, "definition", None)) is not None or operation.name == "reset":
            return definition
        holder = QuantumCircuit(operation.num_qubits)  # a Clifford or a permutation, which Qiskit must build
        holder.append(operation, holder.qubits)
        built = transpile(holder, basis_gates=["u", "cx"], optimization_level=0, qubits_initially_zero=False)
        return None if built == holder else built
    except (QiskitError, TypeError):  # such as a matrix exponential of a parameter
        return None


def _angle(value: Any, plain: dict) -> Angle:
    """Qiskit shows an expression's structure only as text. It is parsed, with names of ours, and never run."""
    if not hasattr(value, "parameters"):
        return Constant(float(value))
    text = str(value.subs({each: plain[each] for each in value.parameters}))
    try:
        angle = _expression(ast.parse(text, mode="eval").body)
    except (SyntaxError, LookupError):
        raise InputError(f"the angle {str(value)[:100]} is not a real expression that qsift supports") from None
    if not value.is_symbol() and not _agrees(angle, value, plain):  # Qiskit prints a / (-b * c) without its brackets
        raise InputError(f"Qiskit prints the angle {str(value)[:100]} ambiguously; move its minus signs to the front")
    return angle


def _agrees(angle: Angle, value: Any, plain: dict) -> bool:
    point = {int(plain[each].name.removeprefix("qsift_")): each for each in value.parameters}
    values = {index: 0.2 + (0.618 * index + 0.1) % 0.7 for index in point}
    with np.errstate(all="ignore"):
        leaf = lambda each: values[each.index] if isinstance(each, Feature) else each.value  # noqa: E731
        ours = folding(leaf, lambda name, *operands: getattr(np, name)(*operands))(angle)
    return not np.isfinite(ours) or bool(np.isclose(ours, value.bind_all({point[i]: values[i] for i in point}), 1e-9))


def _expression(node: ast.expr) -> Angle:
    match node:
        case ast.Constant(int(value) | float(value)):
            return Constant(float(value))
        case ast.Name(name) if name.startswith("qsift_"):
            return Feature(int(name.removeprefix("qsift_")))
        case ast.UnaryOp(ast.USub(), operand):
            return -_expression(operand)
        case ast.BinOp(left, ast.Sub(), right):
            return _expression(left) - _expression(right)
        case ast.BinOp(left, sign, right):
            return Operation(_OPERATORS[type(sign)], _expression(left), _expression(right))
        case ast.Call(ast.Name(name), [operand]):
            return _expression(operand) if name == "conj" else Operation(_FUNCTIONS[name], _expression(operand))
    raise LookupError
