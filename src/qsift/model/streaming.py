"""Scoring files of any size, a batch at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

import numpy as np
import polars as pl

from qsift.data.cells import CellError
from qsift.data.names import find_column, listing, match_columns, tidy_names
from qsift.data.read import Batch, read_batches
from qsift.model.inputs import of_batch
from qsift.model.pipeline import Pipeline
from qsift.model.profile import Novelty
from qsift.model.reasons import in_words, reasons
from qsift.runtime.errors import InputError, naming
from qsift.runtime.progress import Progress
from qsift.runtime.threads import read_ahead


def read_for_scoring(pipeline: Pipeline, files: list[str], carried: list[str]) -> Iterator[Batch]:
    """Batches that are read while the one before is scored. A carried column stays as it is written."""
    numbers = [column.name for column in pipeline.columns if column.levels is None]
    by_position = any(name.isdecimal() or name.lower() == "last" for name in carried)
    as_written = set(numbers if by_position else match_columns(numbers, carried).values())
    return read_ahead(read_batches(files, set(numbers) - as_written))


def in_one_batch(batches: Iterable[Batch]) -> list[Batch]:
    """For a device, whose price must be known before the first row is sent."""
    first, *others = batches
    if any(each.source != first.source for each in others):
        raise InputError("a backend scores one file at a time; combine several with --sql 'SELECT * FROM data'")
    return [replace(first, cells=pl.concat([each.cells for each in (first, *others)], how="diagonal_relaxed"))]


def score_batches(
    pipeline: Pipeline,
    batches: Iterable[Batch],
    carried: list[str],
    novelty: Novelty,
    bar: Progress,
    alerts_only: bool = False,
    n_reasons: int = 0,
) -> Iterator[pl.DataFrame]:
    """Each batch's `carried` columns, as written, with its predictions and scores."""
    wanted = [*(column.name for column in pipeline.columns), *carried]
    names: list[str] | None = None
    for batch in with_absent_keys(batches, wanted):
        with naming(batch.source):
            inputs = of_batch(pipeline, batch)
            kept = [batch.cells[find_column(batch.cells.columns, name)] for name in carried]
        names = names or tidy_names(["prediction", "score", "reasons", "row", *(each.name for each in kept)])[4:]
        first_row, scored = novelty.rows + 1, pipeline.score(inputs.raw)
        novelty.add(inputs.raw)
        bar.update(note=f"{novelty.rows:,} rows")
        table = pl.DataFrame([*map(pl.Series.rename, kept, names), *pipeline.as_table(scored)])
        rows = np.flatnonzero(pipeline.is_alert(scored) | (not alerts_only))
        if alerts_only:
            table = table.with_row_index("row", first_row)[rows]
        if n_reasons:
            found = map(in_words, reasons(pipeline, inputs, rows, n_reasons))
            table = table.with_columns(pl.Series("reasons", list(found), pl.String))
        yield table


def with_absent_keys(batches: Iterable[Batch], wanted: list[str]) -> Iterator[Batch]:
    """A key that a stretch of JSON records lacks is a missing value; one that a whole file lacks is an error."""
    for source, of_one_file in groupby(batches, key=lambda batch: batch.source):
        never_seen = set(wanted)
        for batch in of_one_file:
            absent = set(wanted) - set(match_columns(batch.cells.columns, wanted)) if batch.sparse else set()
            never_seen &= absent
            if batch.sparse and (present := list(match_columns(batch.cells.columns, wanted).values())):
                empty = batch.cells.select(
                    pl.all_horizontal(batch.cells[name].is_null() for name in present)
                ).to_series()
                if empty.any():
                    row = batch.first_row + empty.arg_true()[0]
                    raise CellError(f"{source}: record {row} has none of the model's columns; remove it", row)
            yield replace(batch, cells=batch.cells.with_columns(pl.lit(None).alias(name) for name in sorted(absent)))
        if never_seen:
            raise InputError(f"{source}: no record has {listing(sorted(never_seen))}, which the model or --id needs")
