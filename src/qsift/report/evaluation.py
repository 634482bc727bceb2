"""An evaluation as one self-contained page."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from qsift.metrics.scores import equal_classes
from qsift.report.detector_text import evaluation_notes, score_rows
from qsift.report.figures import SERIES, Drawing, render_all, shortened
from qsift.report.html import page
from qsift.report.text import Summary

_BLUE = SERIES[2][0]


def evaluation_page(summary: Summary, model: str, source: str) -> bytes:
    """Scores, curves, recall by category and the confusion matrix."""
    return page(
        "evaluation.html",
        summary=summary,
        model=model,
        source=source,
        figures=render_all(evaluation_drawings(summary)),
        scores=score_rows(summary),
        notes=evaluation_notes(summary),
    )


def evaluation_drawings(summary: Summary) -> dict[str, Drawing]:
    """The figures that this evaluation has the rows for, by name."""
    n_categories, n_classes = len(summary["recall_by_category"]), len(summary["confusion_matrix"]["classes"])
    drawings: dict[str, Drawing] = {}
    if summary["curves"]:
        drawings["curves"] = partial(_curves, summary), (7.0, 3.0)
    if n_categories:
        drawings["categories"] = partial(_categories, summary), (7.0, 0.8 + 0.25 * n_categories)
    return drawings | {"confusion": (partial(_confusion, summary), (7.0, min(14.0, 1.6 + 0.35 * n_classes)))}


def _curves(summary: Summary, figure: Figure) -> None:
    roc, precision = figure.subplots(1, 2)
    curves = summary["curves"]
    roc.plot(curves["grid"], curves["recall_at_false_alarm_rate"], color=_BLUE)
    roc.plot([0, 1], [0, 1], color="#666666", linewidth=0.8, linestyle=":")
    roc.plot(
        summary["false_alarm_rate"],
        summary["recall"],
        "o",
        color="black",
        label="The model's threshold",
        clip_on=False,
    )
    roc.set(
        title=f"ROC (area {summary['roc_auc']:.3f})",
        xlabel="False-alarm rate",
        ylabel="Recall",
        xlim=(0, 1),
        ylim=(0, 1.02),
    )
    roc.legend(loc="lower right")
    precision.plot(curves["grid"][1:], curves["precision_at_recall"][1:], color=_BLUE)
    precision.plot(summary["recall"], summary["precision"], "o", color="black", clip_on=False)
    precision.set(
        title=f"Precision and recall (area {summary['pr_auc']:.3f})",
        xlabel="Recall",
        ylabel="Precision",
        xlim=(0, 1),
        ylim=(0, 1.02),
    )


def _categories(summary: Summary, figure: Figure) -> None:
    axes = figure.subplots()
    names, values = zip(
        *sorted(summary["recall_by_category"].items(), key=lambda item: -item[1]["recall"]), strict=True
    )
    bars = axes.barh(range(len(names)), [value["recall"] for value in values], color=_BLUE, height=0.65)
    axes.bar_label(bars, [f"{value['recall']:.1%} of {value['rows']:,}" for value in values], padding=4, fontsize=8)
    axes.set_yticks(range(len(names)), map(shortened, names))
    axes.set(xlim=(0, 1.25), xticks=np.linspace(0, 1, 6), xlabel="Recall")
    axes.grid(axis="y", visible=False)


def _confusion(summary: Summary, figure: Figure) -> None:
    axes = figure.subplots()
    names, counts = (
        [shortened(name) for name in summary["confusion_matrix"]["classes"]],
        np.array(summary["confusion_matrix"]["rows"]),
    )
    shares = equal_classes(counts)
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, edgecolor="white")
    for row, column in zip(*np.nonzero(counts), strict=True) if len(names) <= 15 else ():
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(
            column + 0.5,
            row + 0.5,
            f"{counts[row, column]:,}",
            ha="center",
            va="center",
            color=colour,
            fontsize=7.5,
        )
    slanted: dict[str, Any] = {"rotation": 40, "ha": "right"} if len(names) > 3 else {}
    axes.set_xticks(np.arange(len(names)) + 0.5, names, **slanted)
    axes.set_yticks(np.arange(len(names)) + 0.5, names)
    axes.set(xlabel="Predicted", ylabel="True", ylim=(len(names), 0))
    axes.grid(visible=False)
