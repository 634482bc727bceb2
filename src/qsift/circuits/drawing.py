"""Drawing a circuit from its gate list."""

from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from qsift.circuits.circuit import Circuit, Gate
from qsift.circuits.spelling import labels

# Lengths are in units of the distance between wires.
_UNIT_INCHES = 0.26
_CNOT, _LETTER, _GAP, _MARGIN = 0.34, 0.2, 0.12, 1.5
_LINE = 25.5
_MOST_LINES = 6


class _Placed(NamedTuple):
    gate: Gate
    label: str
    left: float
    width: float
    top: int  # the first wire of its line


def _layout(circuit: Circuit) -> list[_Placed]:
    """Gates left to right, on up to `_MOST_LINES` lines. Consecutive gates on single qubits share a column."""
    spell, placed, busy = labels(), [], set[int]()
    left, width, line = 0.2, 0.0, 0
    for gate in (gate for gate in circuit.gates if gate.qubits):
        name = gate.name[len(gate.qubits) - 1 :].upper()
        label = "" if gate.name in ("cx", "swap") else name + (f"({spell(gate.angle)})" if gate.angle else "")
        own = max(0.72, _LETTER * len(label) + 0.2) if label else _CNOT
        if len(gate.qubits) > 1 or not busy or gate.qubits[0] in busy:
            left, width, busy = left + width + _GAP, 0.0, set()
            if left + own > _LINE:
                left, line = 0.2 + _GAP, line + 1
        if line == _MOST_LINES:
            break
        width = max(width, own)
        busy |= set(gate.qubits) if len(gate.qubits) == 1 else set()
        placed.append(_Placed(gate, label, left, own, line * (circuit.n_qubits + 1)))
    return placed


def drawing_size(circuit: Circuit) -> tuple[float, float]:
    """In inches."""
    placed = _layout(circuit)
    right, top = (max(values, default=0) for values in ([p.left + p.width for p in placed], [p.top for p in placed]))
    return (right + _MARGIN + 0.7) * _UNIT_INCHES, (top + circuit.n_qubits + 1) * _UNIT_INCHES


def circuit_figure(circuit: Circuit) -> Figure:
    figure = Figure(drawing_size(circuit), layout="constrained")
    draw_circuit(figure.subplots(), circuit)
    return figure


def draw_circuit(axes: Axes, circuit: Circuit) -> None:
    """A circuit that is too long is cut off, and says so."""
    placed = _layout(circuit)
    black: dict[str, Any] = {"color": "black", "markeredgewidth": 0.7}
    for gate, label, left, width, top in placed:
        middle, wires = left + width / 2, [top + qubit for qubit in gate.qubits]
        if gate.name == "swap":
            axes.plot([middle] * 2, wires, "x-", linewidth=0.7, **black)
        elif len(wires) == 2:
            axes.plot([middle] * 2, wires, "o-", markevery=[0], markersize=3, linewidth=0.7, **black)
        if gate.name == "cx":
            axes.plot(middle, wires[1], "o", markersize=6.5, markerfacecolor="white", **black)
            axes.plot(middle, wires[1], "+", markersize=6.5, **black)
        elif label:
            look = {"facecolor": "#dcecf7", "edgecolor": "black", "linewidth": 0.6, "zorder": 3}
            axes.add_patch(Rectangle((left, wires[-1] - 0.36), width, 0.72, **look))  # type: ignore[arg-type]
            axes.text(middle, wires[-1], label, ha="center", va="center", fontsize=6, zorder=4)
    end = max((each.left + each.width for each in placed), default=0) + 0.3
    tops = sorted({each.top for each in placed} | {0})
    for top in tops:
        axes.hlines(range(top, top + circuit.n_qubits), 0, end, color="black", linewidth=0.6, zorder=1)
        for qubit in range(circuit.n_qubits):
            axes.text(-0.1, top + qubit, f"q{qubit}" + " |0⟩" * (not top), ha="right", va="center", fontsize=7)
    bottom = tops[-1] + circuit.n_qubits - 0.4
    if omitted := sum(bool(gate.qubits) for gate in circuit.gates) - len(placed):
        axes.text(end, bottom, f"and {omitted:,} more gates", ha="right", va="top", fontsize=7)
    axes.set(xlim=(-_MARGIN, end), ylim=(bottom, -0.6))
    axes.set_axis_off()
