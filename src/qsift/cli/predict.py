"""`qsift predict`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

import typer

from qsift.cli import devices, tables
from qsift.cli.common import notice
from qsift.runtime.files import check_output


def predict(
    model: tables.Model,
    files: tables.Files,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A .csv, .tsv, .jsonl or .parquet file; by default CSV on standard output."),
    ] = None,
    ids: Annotated[
        list[str] | None, typer.Option("--id", metavar="COLUMNS", help="Copy these columns to the output.")
    ] = None,
    sql: tables.Sql = None,
    shots: devices.Shots = None,
    backend: devices.Backend = None,
    ledger: devices.Ledger = devices.LEDGER,
    max_executions: devices.MaxExecutions = None,
    timeout: devices.Timeout = None,
    way: Annotated[
        Literal["auto", "eigenbasis", "pauli", "pairwise"], typer.Option(help="How a backend measures a score.")
    ] = "auto",
) -> None:
    """Write a prediction and a score for each row, in order."""
    from qsift.data.cells import NumberStyle
    from qsift.data.read import Batch, files_of, read_arguments
    from qsift.data.write import write_batches
    from qsift.model.detector import load_model
    from qsift.model.measuring import on_device
    from qsift.model.profile import Novelty
    from qsift.model.streaming import in_one_batch, read_for_scoring, score_batches
    from qsift.report.detector_text import novelty_text
    from qsift.runtime.progress import progress

    detector, inputs = load_model(model), files_of(files)
    pipeline = detector.pipeline_
    if out:
        check_output(out, [model, *inputs])
    carried = tables.column_list(ids) or []
    batches: Iterable[Batch] = (
        read_for_scoring(pipeline, inputs, carried)
        if sql is None
        else [Batch("the query's result", 1, read_arguments(files, sql), NumberStyle("."))]
    )
    batches = in_one_batch(batches) if backend else batches

    def score(allowed: int | None) -> Novelty:
        measured, novelty = detector, Novelty(pipeline.columns, pipeline.profile)
        if backend or shots is not None:
            measured = on_device(detector, backend, shots, ledger, way, max_executions=allowed, timeout=timeout)
        with progress("Scoring", show=None if out else False) as bar:
            scored = score_batches(measured.pipeline_, batches, carried, novelty, bar)
            write_batches(list(scored) if backend else scored, out)
        return novelty

    novelty = devices.with_consent(score, backend, max_executions)
    notice(f"Scored {novelty.rows:,} rows. {novelty_text(novelty.summary())}")
