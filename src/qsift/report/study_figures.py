"""The figures of a study's report, each drawn from the summary."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator

from qsift.circuits.circuit import Circuit
from qsift.circuits.drawing import draw_circuit, drawing_size
from qsift.report.evaluation import evaluation_drawings
from qsift.report.figures import SERIES, Drawing, shortened
from qsift.report.study_answers import metric_name
from qsift.report.text import Summary

_GREY = "#666666"
_MOST_COLUMNS = 15


def study_drawings(summary: Summary) -> dict[str, Drawing]:
    """The figures by file name."""
    n_rows = -(-len(summary["sizes"]["models"]) // _across(summary))
    drawings = {
        "verdicts": (_verdicts, (7.0, 0.7 + 0.42 * len(summary["verdicts"]))),
        "learning-curves": (_learning_curves, (7.0, 0.8 + 1.7 * n_rows)),
        "class-ratio": (_ratios, (7.0, 2.5)),
        "samplers": (_samplers, (7.0, 3.0)),
        "importance": (_importance, (7.0, 0.7 + 0.2 * min(_MOST_COLUMNS, len(summary["importance"])))),
    }
    width, height = drawing_size(Circuit.from_plain(summary["circuit"]))
    drawings |= {"circuit": (_circuit, (max(7.0, width), height)), "diagnostics": (_diagnostics, (7.0, 3.0))}
    if summary["shots"]:
        drawings["shots"] = (_shots, (7.0, 2.8))
    if summary["hybrid"]["history"]:
        drawings["hybrid"] = (_hybrid, (7.0, 2.8))
    own = {name: (partial(draw, summary), size) for name, (draw, size) in drawings.items()}
    return {**own, **evaluation_drawings(summary["finalists"][summary["winner"]]["test"])}


def _across(summary: Summary) -> int:
    count = len(summary["sizes"]["models"])
    return count if count <= 4 else 3 if count in (5, 6, 9) else 4


def _metric(summary: Summary) -> str:
    name = metric_name(summary["metric"])
    return name[0].upper() + name[1:]


def _log_axis(axes: Axes, values: list[float], most_ticks: int) -> None:
    """Ticks at the values, from the last one down, as far as they have room."""
    axes.set_xscale("log")
    room, ticks = np.log(values[-1] / values[0]) / most_ticks, [values[-1]]
    for value in reversed(values[:-1]):
        if np.log(ticks[-1] / value) >= room:
            ticks.append(value)
    axes.xaxis.set(major_locator=FixedLocator(ticks), minor_locator=NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))


def _verdicts(summary: Summary, figure: Figure) -> None:
    axes, names = figure.subplots(), []
    for place, each in enumerate(summary["verdicts"]):
        value, low, high = (100 * (np.nan if each[key] is None else each[key]) for key in ("value", "low", "high"))
        colour, marker, _ = SERIES[{"worse": 1, "better": 2}.get(each["verdict"], 0)]
        axes.plot([low, high], [place, place], color=colour)
        axes.plot(value, place, marker, color=colour, markersize=6)
        rows = f"{each['per_class']} rows a class" if each["per_class"] else "all rows"
        side = ", each at its best" * (each["question"] == "overall")
        names.append(f"{each['quantum']} \N{MINUS SIGN} {each['rival']}\n{rows}{side}")
    axes.axvline(0, color=_GREY, linewidth=0.8)
    axes.set_yticks(range(len(names)), names, fontsize=8)
    axes.set(ylim=(len(names) - 0.5, -0.5), xlabel=f"Quantum less rival, points of {metric_name(summary['metric'])}")
    axes.grid(axis="y", visible=False)


def _line(axes: Axes, points: list[Summary], key: str, label: str, series: int) -> None:
    colour, marker, dashes = SERIES[series % len(SERIES)]
    places, folds = [point[key] for point in points], np.array([point["folds"] for point in points], dtype=float)
    axes.fill_between(places, folds.min(axis=1), folds.max(axis=1), color=colour, alpha=0.12, linewidth=0)
    axes.plot(places, folds.mean(axis=1), color=colour, marker=marker, linestyle=dashes, label=label, markersize=3)


def _learning_curves(summary: Summary, figure: Figure) -> None:
    models, across = summary["sizes"]["models"], _across(summary)
    panels = figure.subplots(-(-len(models) // across), across, sharey=True, squeeze=False).ravel()
    for axes, (model, each) in zip(panels, models.items(), strict=False):
        for series, (sampler, points) in enumerate(each["curves"].items()):
            _line(axes, points, "per_class", sampler, series)
        axes.axhline(each["all_rows"], color=_GREY, linewidth=0.9, linestyle=":", label="all rows")
        axes.set_title(model)
        _log_axis(axes, summary["sizes"]["sizes"], 3)
    for axes in panels[len(models) :]:
        axes.set_visible(False)
    figure.supxlabel("Training rows a class", fontsize=9)
    figure.supylabel(_metric(summary), fontsize=9)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper left", ncols=5)


def _ratios(summary: Summary, figure: Figure) -> None:
    axes = figure.subplots()
    for series, (model, each) in enumerate(summary["sizes"]["ratios"].items()):
        _line(axes, each["curve"], "class_ratio", model, series)
    _log_axis(axes, [point["class_ratio"] for point in each["curve"]], 8)
    axes.set(
        xlabel=f"Rows of the largest class, as a multiple of {each['best']['per_class']:,}", ylabel=_metric(summary)
    )
    figure.legend(loc="outside right center")


def _samplers(summary: Summary, figure: Figure) -> None:
    picture, classes = summary["sampler_map"], list(summary["data"]["classes"].items())
    named = sorted(range(len(classes)), key=lambda place: -classes[place][1])[: len(SERIES) if len(classes) <= 3 else 2]
    panels = figure.subplots(1, len(picture["kept"]), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (sampler, kept) in zip(panels, picture["kept"].items(), strict=True):
        axes.plot(*np.array(picture["all"])[:, :2].T, ".", color="#c8c8c8", markersize=2.5, rasterized=True)
        points = np.array(kept)
        sets = [(points[:, 2] == place, shortened(classes[place][0])) for place in named]
        sets += [(~np.isin(points[:, 2], named), "other classes")] * (len(named) < len(classes))
        for (chosen, name), (colour, marker, _) in reversed(list(zip(sets, SERIES, strict=False))):
            look = {"markersize": 3.2, "markerfacecolor": "none", "markeredgewidth": 0.7}
            axes.plot(*points[chosen, :2].T, marker, color=colour, label=f" {name}", **look)
        axes.set(title=sampler, xlabel="First component")
    panels[0].set_ylabel("Second component")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, reverse=True)


def _circuit(summary: Summary, figure: Figure) -> None:
    circuit = Circuit.from_plain(summary["circuit"])
    share = min(1.0, drawing_size(circuit)[0] / figure.get_figwidth())
    draw_circuit(figure.add_subplot(figure.add_gridspec(1, 2, width_ratios=[share, 1.001 - share])[0]), circuit)


def _diagnostics(summary: Summary, figure: Figure) -> None:
    spectra, spreads = figure.subplots(1, 2)
    shown = sorted(summary["diagnostics"].items(), key=lambda item: (not item[1]["circuit"], item[0] != "rbf"))
    for (model, each), (colour, marker, dashes) in zip(shown, SERIES, strict=False):
        look = {"color": colour, "linestyle": dashes}
        spectra.loglog(range(1, each["rows"] + 1), each["spectrum"], label=shortened(model), **look)
        points = [[point[key] for point in each["concentration"]] for key in ("qubits", "spread")]
        spreads.plot(*points, marker=marker, **look)
    for axis in (spectra.xaxis, spectra.yaxis):  # the usual labels are mathematics, which the style turns off
        axis.set(major_formatter=FuncFormatter(lambda value, _: f"{value:g}"), minor_locator=NullLocator())
    spectra.set(xlabel="Rank", ylabel="Share of the variance", ylim=(1e-8, 1))
    spreads.set(xlabel="Qubits", ylabel="Spread of the entries", ylim=(0, None), xticks=range(2, 13, 2))
    figure.legend(loc="outside lower center", ncols=4)


def _shots(summary: Summary, figure: Figure) -> None:
    found, (by_shots, by_noise) = summary["shots"], figure.subplots(1, 2, sharey=True)
    _line(by_shots, found["curves"]["shots"], "at", "", 0)
    for series, name in enumerate(("raw", "mitigated"), start=1):
        _line(by_noise, found["curves"][name], "at", name, series)
    for axes in (by_shots, by_noise):
        axes.axhline(found["exact"], color=_GREY, linewidth=0.9, linestyle=":", label="exact")
    _log_axis(by_shots, [point["at"] for point in found["curves"]["shots"]], 6)
    by_shots.set(xlabel="Shots", ylabel=_metric(summary))
    by_noise.set(xlabel=f"Depolarising noise, at {found['shots']:,} shots")
    by_noise.legend(loc="lower left")


def _importance(summary: Summary, figure: Figure) -> None:
    axes, falls = figure.subplots(), dict(list(summary["importance"].items())[:_MOST_COLUMNS])
    axes.barh(range(len(falls)), [100 * fall for fall in falls.values()], color=SERIES[2][0], height=0.65)
    axes.set_yticks(range(len(falls)), map(shortened, falls))
    axes.set(ylim=(len(falls) - 0.5, -0.5), xlabel="Points of balanced accuracy lost when the column is shuffled")
    axes.grid(axis="y", visible=False)


def _hybrid(summary: Summary, figure: Figure) -> None:
    hybrid, (scores, gains) = summary["hybrid"], figure.subplots(1, 2)
    steps = {key: np.array([step[key] for step in hybrid["history"]]) for key in hybrid["history"][0]}
    trained, seen = steps["trained_on"], steps["trained_on"] + steps["batch_rows"]
    for side, (colour, marker, dashes) in zip(("classical", "quantum"), SERIES, strict=False):
        scores.plot(trained, steps[side], color=colour, marker=marker, linestyle=dashes, label=hybrid[side])
    scores.set(xlabel="Rows trained on", ylabel="Balanced accuracy on the next batch")
    scores.legend(loc="lower right")
    gains.vlines(seen, 100 * steps["low"], 100 * steps["high"], color=SERIES[2][0])
    gains.plot(seen, 100 * steps["gain"], "^", color=SERIES[2][0])
    gains.axhline(0, color=_GREY, linewidth=0.8)
    gains.set(xlabel="Rows labelled", ylabel=f"Lead of {hybrid['classical']}, points")
    if hybrid["crossover"]:
        gains.axvline(hybrid["crossover"], color=_GREY, linestyle=":", label="switch", zorder=0)
        gains.legend(loc="upper right")
    _log_axis(scores, trained.tolist(), 4)
    _log_axis(gains, seen.tolist(), 4)
