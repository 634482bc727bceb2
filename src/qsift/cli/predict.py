"""`qsift predict`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

import typer

from qsift.cli import devices, tables
from qsift.cli.common import notice
from qsift.runtime.errors import InputError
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
    follow: Annotated[
        bool, typer.Option("--follow", help="Score one log's records as they arrive, and write JSON lines.")
    ] = False,
    alerts_only: Annotated[bool, typer.Option("--alerts-only", help="Leave out the rows called benign.")] = False,
    reasons: Annotated[int, typer.Option(min=0, metavar="N", help="Name the N columns that most moved a score.")] = 0,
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

    inputs, carried = files_of(files), tables.column_list(ids) or []
    devices.check_ledger(ledger, out)
    if out:
        check_output(out, [model, *inputs])
    if backend and reasons:
        raise InputError("--reasons scores each row a hundred times more; ask for them without --backend")
    if follow:
        if len(inputs) > 1 or sql or backend or shots is not None:
            raise InputError("--follow takes one log, and neither --sql, --shots nor --backend")
        from qsift.cli.follow import follow_log

        return follow_log(model, inputs[0], out, carried, alerts_only, reasons)
    pipeline = (detector := load_model(model)).pipeline_
    batches: Iterable[Batch] = (
        read_for_scoring(pipeline, inputs, carried)
        if sql is None
        else [Batch("the query's result", 1, read_arguments(files, sql, carried), NumberStyle("."))]
    )
    batches = in_one_batch(batches) if backend else batches

    def score(allowed: int | None) -> Novelty:
        measured, novelty = detector, Novelty(pipeline.columns, pipeline.profile)
        if backend or shots is not None:
            measured = on_device(detector, backend, shots, ledger, way, max_executions=allowed, timeout=timeout)
        with progress("Scoring", show=None if out else False) as bar:
            scored = score_batches(measured.pipeline_, batches, carried, novelty, bar, alerts_only, reasons)
            write_batches(list(scored) if backend else scored, out)
        return novelty

    novelty = devices.with_consent(score, backend, max_executions)
    notice(f"Scored {novelty.rows:,} rows. {novelty_text(novelty.summary())}")
