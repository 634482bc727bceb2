"""Angles as formulas, and circuits as OpenQASM 3."""

import math
from collections.abc import Callable

from qsift.circuits.angles import Angle, Constant, Feature, elementary, folding
from qsift.circuits.circuit import Circuit
from qsift.runtime.errors import TooLargeError

_SIGNS = {"add": "+", "multiply": "*", "divide": "/", "power": "**"}
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_LONGEST_FORMULA = 1 << 20
_LONGEST_LABEL = 26


def openqasm(circuit: Circuit) -> str:
    """A program whose inputs x0, x1, ... are padded with zeros, so that their names sort as their numbers do."""
    names = [f"x{index:0{len(str(circuit.n_features - 1))}}" for index in range(circuit.n_features)]
    formula = folding(lambda leaf: names[leaf.index] if isinstance(leaf, Feature) else f"({leaf.value!r})", _in_qasm)
    lines = ["OPENQASM 3.0;", 'include "stdgates.inc";', *(f"input float[64] {name};" for name in names)]
    lines.append(f"qubit[{circuit.n_qubits}] q;")
    for name, qubits, angle in circuit.with_angles(lambda leaf: leaf, elementary).gates:
        call = name if angle is None else f"{name}({formula(angle)})"
        lines.append(f"{call} {', '.join(f'q[{qubit}]' for qubit in qubits)}".rstrip() + ";")
    return "\n".join(lines) + "\n"


def _in_qasm(name: str, left: str, right: str = "") -> str:
    if len(left) + len(right) > _LONGEST_FORMULA:
        raise TooLargeError("an angle of this circuit is too long to write as a formula; use fewer features")
    if name in ("abs", "sign"):  # OpenQASM has neither
        size = f"sqrt({left} * {left})"
        return size if name == "abs" else f"({left} / ({size} + 1e-300))"
    return f"({left} {_SIGNS[name]} {right})" if right else f"{name}({left})"


def labels() -> Callable[[Angle], str]:
    """A function that spells angles for a drawing, and a long one as f(x)."""
    fold = folding(_leaf_label, _operation_label)
    return lambda angle: text if len(text := fold(angle)[0]) <= _LONGEST_LABEL else "f(x)"


def _leaf_label(leaf: Feature | Constant) -> tuple[str, bool]:
    """The text, and whether it needs brackets within a product."""
    if isinstance(leaf, Feature):
        return "x" + str(leaf.index).translate(_SUBSCRIPTS), False
    named = {math.pi / parts: "π" + f"/{parts}" * (parts > 1) for parts in (1, 2, 4)}
    return "\N{MINUS SIGN}" * (leaf.value < 0) + named.get(abs(leaf.value), f"{abs(leaf.value):.3g}"), False


def _operation_label(name: str, *operands: tuple[str, bool]) -> tuple[str, bool]:
    bare = [text[: _LONGEST_LABEL + 1] for text, _ in operands]
    if name not in _SIGNS:
        return f"{name}({', '.join(bare)})", False
    if name == "add":
        return "+".join(bare).replace("+\N{MINUS SIGN}", "\N{MINUS SIGN}"), True
    if name != "multiply":
        left, right = (text if text.isalnum() else f"({text})" for text in bare)
        return left + ("/" if name == "divide" else "^") + right, True
    left, right = (f"({text})" if loose else text for text, (_, loose) in zip(bare, operands, strict=True))
    if left == "\N{MINUS SIGN}1":
        return left[0] + right, False
    return left + "·" * (right[0] not in "x(") + right, False
