"""The look of all figures, and turning one into SVG and PDF that are the same on every run."""

import base64
import io
from collections.abc import Callable
from dataclasses import dataclass

import matplotlib.style
from matplotlib.figure import Figure

# Okabe and Ito's colours, each with its own marker and dashes, so that no meaning rests on colour alone.
SERIES = (("#000000", "o", "-"), ("#D55E00", "s", "--"), ("#0072B2", "^", "-."))
_STYLE: dict = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "pdf.fonttype": 42,  # journals reject Type 3 fonts
    "svg.hashsalt": "qsift",
    "text.parse_math": False,  # a class named $x$ stays text
}


@dataclass(frozen=True)
class Picture:
    """A figure in both formats."""

    svg: bytes
    pdf: bytes

    @property
    def data_uri(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg).decode()


def render(draw: Callable[[Figure], None], size: tuple[float, float], stamp: str = "") -> Picture:
    """Draw a figure of `size` inches. A `stamp` travels with it, above its right corner."""
    with matplotlib.style.context(["default", _STYLE]):
        figure = Figure(figsize=size, layout="constrained")
        draw(figure)
        if stamp:
            figure.suptitle(stamp, x=0.99, ha="right", fontsize=8, color="#8a4b00")
        svg, pdf = io.BytesIO(), io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None, "Description": stamp or None})
        figure.set_layout_engine("none")
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None, "Subject": stamp or None})
    return Picture(svg.getvalue(), pdf.getvalue())
