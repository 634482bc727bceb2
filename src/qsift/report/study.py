"""A study's result as files and as terminal text."""

import re
from typing import Any

import polars as pl
from rich.console import Group
from rich.padding import Padding

from qsift.report import study_answers
from qsift.report.detector_text import (
    DIAGNOSTIC_NAMES,
    diagnostic,
    evaluation_notes,
    inert,
    score_rows,
    screening_lines,
)
from qsift.report.figures import Picture, figure_files, render_all
from qsift.report.html import page
from qsift.report.study_answers import answers, hybrid_words, metric_name
from qsift.report.study_figures import study_drawings
from qsift.report.text import Summary, percent, score, to_json

_SYNTHETIC = "The data is synthetic: these answers say nothing about real traffic."


def study_files(summary: Summary, results: pl.DataFrame) -> dict[str, bytes]:
    """The report, its figures, `results.csv`, `summary.json` and `table.tex`, by name."""
    figures = _figures(summary)
    return {
        "summary.json": to_json(summary).encode(),
        "results.csv": results.write_csv(float_precision=6).encode(),
        "report.html": study_page(summary, figures),
        "table.tex": latex_table(summary).encode(),
        **figure_files(figures),
    }


def _figures(summary: Summary) -> dict[str, Picture]:
    return render_all(study_drawings(summary), "synthetic data" if summary["synthetic"] else "")


def study_page(summary: Summary, figures: dict[str, Picture] | None = None) -> bytes:
    """The report, as one self-contained page."""
    test = summary["finalists"][summary["winner"]]["test"]
    return page(
        "study.html",
        **summary,
        figures=figures or _figures(summary),
        answers=answers(summary),
        words=study_answers,
        summary=summary,
        diagnostic_names=DIAGNOSTIC_NAMES,
        diagnostic=diagnostic,
        model_table=_model_table(summary),
        scores=score_rows(test),
        notes=evaluation_notes(test),
        screening=screening_lines(summary["data"]),
        synthetic_notice=_SYNTHETIC,
    )


def _model_table(summary: Summary) -> list[list[str]]:
    """A row of headings, and a row for each model as it entered the contest."""
    metric = summary["metric"]
    others = [name for name in ("macro_f1", "roc_auc") if name != metric]
    name = metric_name(metric)
    table = [["Model", "Bandwidth", "C", f"Validation {name}", f"Test {name}"]]
    table[0] += [*(f"Test {metric_name(each)}" for each in others), "Test false alarms"]
    for model, each in summary["models"].items():
        settings = ("" if (value := each["setting"][key]) is None else f"{value:g}" for key in ("bandwidth", "C"))
        scores = [each["validation"][metric], *(each["test"][key] for key in (metric, *others))]
        control = " (control)" * (each["family"] == "control")
        table.append([model + control, *settings, *map(score, scores), percent(each["test"]["false_alarm_rate"])])
    return table


def latex_table(summary: Summary) -> str:
    """The table of models, for the `booktabs` package."""
    headings, *rows = ([re.sub(r"([%_&#$])", r"\\\1", cell) for cell in row] for row in _model_table(summary))
    stacked = [r"\shortstack[r]{" + heading.replace(" ", r"\\", 1) + "}" for heading in headings]
    lines = [
        "% Needs \\usepackage{booktabs}." + " The data is synthetic." * summary["synthetic"],
        r"\begin{tabular}{l" + "r" * (len(headings) - 1) + "}",
        r"\toprule",
        " & ".join(stacked) + r" \\",
        r"\midrule",
        *(" & ".join(row) + r" \\" for row in rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def study_text(summary: Summary) -> Group:
    """What `qsift study` prints."""
    parts: list[Any] = [inert(_SYNTHETIC + "\n")] * summary["synthetic"]
    hybrid = study_answers.Answer("When should a hybrid switch?", [hybrid_words(summary["hybrid"])])
    shots = [study_answers.shots_answer(summary)] if summary["shots"] else []
    for question, (first, *details), warning in [*answers(summary), hybrid, *shots]:
        heading = inert(f"{question} {first}")
        heading.stylize("bold red" if warning else "bold", 0, None if warning else len(question))
        parts += [heading, Padding(Group(*map(inert, details)), (0, 0, 1, 2), expand=False)]
    return Group(*parts, *map(inert, screening_lines(summary["data"])))
