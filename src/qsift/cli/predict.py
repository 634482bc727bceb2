"""`qsift predict`."""

from pathlib import Path
from typing import Annotated

import typer

from qsift.cli import tables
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
) -> None:
    """Write a prediction and a score for each row, in order."""
    from qsift.data.cells import NumberStyle
    from qsift.data.read import Batch, files_of, read_arguments
    from qsift.data.write import write_batches
    from qsift.model.detector import load_model
    from qsift.model.profile import Novelty
    from qsift.model.streaming import read_for_scoring, score_batches
    from qsift.report.detector_text import novelty_text
    from qsift.runtime.progress import progress

    pipeline, inputs = load_model(model).pipeline_, files_of(files)
    if out:
        check_output(out, [model, *inputs])
    carried = tables.column_list(ids) or []
    batches = (
        read_for_scoring(pipeline, inputs, carried)
        if sql is None
        else [Batch("the query's result", 1, read_arguments(files, sql), NumberStyle("."))]
    )
    novelty = Novelty(pipeline.columns, pipeline.profile)
    with progress("Scoring", show=None if out else False) as bar:
        write_batches(score_batches(pipeline, batches, carried, novelty, bar), out)
    notice(f"Scored {novelty.rows:,} rows. {novelty_text(novelty.summary())}")
