"""The look of all figures, and turning one into SVG and PDF that are the same on every run."""

import base64
import io
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import matplotlib.style
from matplotlib.figure import Figure

# Okabe and Ito's colours, each with its own marker and dashes, so that no meaning rests on colour alone.
SERIES = (("#000000", "o", "-"), ("#D55E00", "s", "--"), ("#0072B2", "^", "-."), ("#009E73", "D", ":"))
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
    "savefig.dpi": 200,
    "svg.hashsalt": "qsift",
    "text.parse_math": False,  # a class named $x$ stays text
}


Drawing = tuple[Callable[[Figure], None], tuple[float, float]]  # how to draw a figure, and its size in inches


@dataclass(frozen=True)
class Picture:
    """A figure in both formats."""

    svg: bytes
    pdf: bytes

    @property
    def data_uri(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg).decode()


def shortened(name: object) -> str:
    """A user's name for something, cut to fit beside an axis."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    return text if len(text) <= 28 else text[:27] + "…"


def render_all(drawings: Mapping[str, Drawing], stamp: str = "") -> dict[str, Picture]:
    """Draw figures. A `stamp` travels with each, above its right corner."""
    return {name: render(draw, size, stamp) for name, (draw, size) in drawings.items()}


def figure_files(figures: Mapping[str, Picture]) -> dict[str, bytes]:
    """The content of the folder `figures`."""
    return {f"figures/{name}.{kind}": getattr(each, kind) for name, each in figures.items() for kind in ("svg", "pdf")}


def render(draw: Callable[[Figure], None], size: tuple[float, float], stamp: str = "") -> Picture:
    """Draw one figure."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a class may be named in any script
        figure = Figure(figsize=size, layout="constrained")
        draw(figure)
        if stamp:
            figure.suptitle(stamp, x=0.99, ha="right", fontsize=8, color="#8a4b00")
        svg, pdf = io.BytesIO(), io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None, "Description": stamp or None})
        figure.set_layout_engine("none")
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None, "Subject": stamp or None})
    return Picture(svg.getvalue(), pdf.getvalue())
