"""`qsift evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from qsift.cli import tables
from qsift.cli.common import Json, notice, show
from qsift.runtime.files import atomic_write, check_output


def evaluate(
    model: tables.Model,
    files: tables.Files,
    label: tables.Label = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Also draw the result, as an HTML page.")] = None,
    attack_rate: Annotated[
        float, typer.Option(metavar="RATE", help="Give the precision at this share of attacks.")
    ] = 0.01,
    sql: tables.Sql = None,
    as_json: Json = False,
) -> None:
    """Score a model on labelled rows."""
    from qsift.data.read import files_of, read_arguments
    from qsift.model.detector import load_model
    from qsift.report.detector_text import evaluation_text

    detector, inputs = load_model(model), files_of(files)
    if report:
        check_output(report, [model, *inputs])
    summary = detector.evaluate(read_arguments(files, sql), label, attack_rate)
    if report:
        from qsift.report.evaluation import evaluation_page

        source = Path(inputs[0]).name + (f" and {len(inputs) - 1} more" if len(inputs) > 1 else "")
        with atomic_write(report) as stream:
            stream.write(evaluation_page(summary, model.name, source))
        notice(f"Report: {report}")
    show(summary, as_json, evaluation_text)
