"""Drawing a circuit from its gate list."""

from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from qsift.circuits.circuit import Angle, Circuit, Constant, Feature, Product

_BOX, _CNOT, _GAP = 1.5, 0.34, 0.12  # widths, in units of the distance between wires


def spell(angle: Angle) -> str:
    """An angle as a formula."""
    match angle:
        case Feature(index):
            return "x" + str(index).translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"))
        case Constant(value):
            return f"{value:g}"
        case Product(left, right):
            return spell(left) + spell(right)


def draw_circuit(axes: Axes, circuit: Circuit) -> None:
    """Draw gates left to right; consecutive rotations on different qubits share a column."""
    left, width, rotated = 0.2, 0.0, set[int]()
    for gate in circuit.gates:
        target = gate.qubits[-1]
        if gate.angle is None or not rotated or target in rotated:
            left, width, rotated = left + width + _GAP, _CNOT if gate.angle is None else _BOX, set()
        middle = left + width / 2
        if gate.angle is None:
            axes.plot([middle, middle], gate.qubits, color="black", linewidth=0.7)
            axes.plot(middle, gate.qubits[0], "o", color="black", markersize=3)
            axes.plot(
                middle,
                target,
                "o",
                color="black",
                markersize=6.5,
                markerfacecolor="white",
                markeredgewidth=0.7,
            )
            axes.plot(middle, target, "+", color="black", markersize=6.5, markeredgewidth=0.7)
        else:
            rotated.add(target)
            axes.add_patch(
                Rectangle(
                    (left, target - 0.36),
                    width,
                    0.72,
                    facecolor="#dcecf7",
                    edgecolor="black",
                    linewidth=0.6,
                    zorder=3,
                )
            )
            axes.text(
                middle,
                target,
                f"{gate.name.upper()}({spell(gate.angle)})",
                ha="center",
                va="center",
                fontsize=6.5,
                zorder=4,
            )
    end = left + width + 0.3
    axes.hlines(range(circuit.n_qubits), 0, end, color="black", linewidth=0.6, zorder=1)
    for qubit in range(circuit.n_qubits):
        axes.text(-0.1, qubit, f"q{qubit} |0⟩", ha="right", va="center", fontsize=7)
    axes.set(xlim=(-1.4, end), ylim=(circuit.n_qubits - 0.4, -0.6))
    axes.set_axis_off()
