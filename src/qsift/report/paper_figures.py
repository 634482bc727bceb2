"""The figures of the paper's report, each drawn from the summary."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qsift.circuits.drawing import draw_circuit
from qsift.circuits.encodings import QRA
from qsift.report.figures import SERIES, Picture, render_all
from qsift.report.text import Summary
from qsift.study.paper.plan import COMPARED_SIZE, SIZES

_SAMPLERS = {
    "none": "All rows",
    "random": f"Random, {COMPARED_SIZE} a class",
    "nearmiss-3": f"NearMiss-3, {COMPARED_SIZE} a class",
}


def paper_figures(summary: Summary) -> dict[str, Picture]:
    """The figures by file name."""
    drawings: dict[str, tuple[Callable[[Summary, Figure], None], tuple[float, float]]] = {
        "figure-2-circuit": (_circuits, (7.0, 4.0)),
        "figure-3-samplers": (_samplers, (7.0, 2.9)),
        "figure-4-learning-curves": (partial(_curves, beyond=False), (7.0, 3.2)),
        "figure-5-beyond-the-paper": (partial(_curves, beyond=True), (7.0, 3.2)),
        "figure-6-roc": (_roc, (7.0, 2.8)),
        "figure-7-geometry": (_geometry, (7.0, 2.9)),
    }
    stamp = "synthetic data" if summary["synthetic"] else ""
    return render_all({name: (partial(draw, summary), size) for name, (draw, size) in drawings.items()}, stamp)


def _score_name(summary: Summary) -> str:
    return "F1 of attack" if len(summary["classes"]) == 2 else "Macro-F1"


def _constant_guess(summary: Summary, axes: Axes) -> None:
    if len(summary["classes"]) == 2:
        axes.axhline(2 / 3, color="#666666", linewidth=0.8, linestyle=":", label='Always "attack"')


def _circuits(summary: Summary, figure: Figure) -> None:
    for axes, n_qubits in zip(figure.subplots(2, height_ratios=[4, 8]), (4, 8), strict=True):
        draw_circuit(axes, QRA(n_qubits).circuit(len(summary["features"])))
        axes.set_title(f"QRA-{n_qubits}-{32 // n_qubits}", loc="left")


def _samplers(summary: Summary, figure: Figure) -> None:
    panels = figure.subplots(1, len(summary["samplers"]), sharey=True)
    for axes, (model, points), (colour, marker, _) in zip(panels, summary["samplers"].items(), SERIES, strict=False):
        for place, point in enumerate(points.values()):
            runs = point["runs"]
            axes.fill_between(
                [place - 0.25, place + 0.25],
                point["low"],
                point["high"],
                color=colour,
                alpha=0.15,
                linewidth=0,
            )
            axes.hlines(point["value"], place - 0.25, place + 0.25, color=colour)
            offsets = (np.arange(len(runs)) - (len(runs) - 1) / 2) * 0.4 / len(runs)
            axes.plot(place + offsets, runs, marker, color=colour, markersize=3, markerfacecolor="white")
            axes.annotate(f"{point['value']:.3f}", (place + 0.28, point["value"]), va="center", fontsize=7.5)
        _constant_guess(summary, axes)
        axes.set(title=model.upper(), xlim=(-0.4, 1.75))
        axes.set_xticks([0, 1], ["Random", "NearMiss-3"])
        axes.grid(axis="x", visible=False)
    panels[0].set_ylabel(_score_name(summary))


def _curves(summary: Summary, figure: Figure, beyond: bool) -> None:
    axes = figure.subplots()
    for (model, points), (colour, marker, dashes) in zip(summary["curves"].items(), SERIES, strict=False):
        shown = points if beyond else points[: len(SIZES)]
        sizes, values, low, high = ([point[key] for point in shown] for key in ("per_class", "value", "low", "high"))
        axes.fill_between(sizes, low, high, color=colour, alpha=0.12, linewidth=0)
        axes.plot(sizes, values, color=colour, marker=marker, linestyle=dashes, label=model.upper())
    _constant_guess(summary, axes)
    if beyond:
        axes.set_xscale("log")
        axes.axvline(SIZES[-1], color="#666666", linewidth=0.8)
        axes.annotate(" the paper stops here", (SIZES[-1], 1), xycoords=("data", "axes fraction"), va="top", fontsize=8)
        sizes = [size for size in sizes if size not in (300, 400)]
        axes.minorticks_off()
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.set(xlabel="Training rows a class", ylabel=_score_name(summary))
    figure.legend(loc="outside lower center", ncols=4)


def _geometry(summary: Summary, figure: Figure) -> None:
    panels = figure.subplots(1, len(summary["geometry"]), sharey=True)
    for axes, (model, found) in zip(panels, summary["geometry"].items(), strict=True):
        axes.axhline(np.mean(found["f1"]["random"]), color="#666666", linewidth=0.9, linestyle=":", label="Random")
        for name, (colour, marker, dashes) in zip(("NearMiss", "Herding"), SERIES[1:], strict=False):
            runs = np.array([found["f1"][f"{name.lower()} {space}"] for space in ("euclidean", "hilbert")])
            axes.plot(runs, color=colour, linewidth=0.5, alpha=0.35)
            axes.plot(runs.mean(axis=1), color=colour, marker=marker, linestyle=dashes, label=name)
        axes.set(title=model.upper(), xlim=(-0.3, 1.3))
        axes.set_xticks([0, 1], ["Euclidean", "Hilbert space"])
    panels[0].set_ylabel(_score_name(summary))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)


def _roc(summary: Summary, figure: Figure) -> None:
    panels = figure.subplots(1, len(_SAMPLERS), sharey=True)
    for axes, (sampler, title) in zip(panels, _SAMPLERS.items(), strict=True):
        for (model, curves), (colour, _, dashes) in zip(summary["roc"]["recall"].items(), SERIES, strict=False):
            axes.plot(
                summary["roc"]["false_alarm_rate"],
                curves[sampler],
                color=colour,
                linestyle=dashes,
                label=model.upper(),
            )
        axes.plot([0, 1], [0, 1], color="#666666", linewidth=0.8, linestyle=":")
        axes.set(title=title, xlabel="False-alarm rate", xlim=(0, 1), ylim=(0, 1.01), xticks=[0, 0.5, 1])
    panels[0].set_ylabel("Recall")
    panels[0].legend(loc="lower right", fontsize=7.5)
