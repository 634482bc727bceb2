"""Scoring files of any size, a batch at a time."""

from collections.abc import Iterable, Iterator

import polars as pl

from qsift.data.names import find_column, listing, match_columns, tidy_names
from qsift.data.read import Batch
from qsift.model.columns import raw_matrix
from qsift.model.pipeline import Pipeline
from qsift.model.profile import Novelty
from qsift.runtime.errors import InputError, naming
from qsift.runtime.progress import Progress


def score_batches(
    pipeline: Pipeline, batches: Iterable[Batch], carried: list[str], novelty: Novelty, bar: Progress
) -> Iterator[pl.DataFrame]:
    """Each batch's `carried` columns, as written, with its predictions and scores."""
    wanted = [*(column.name for column in pipeline.columns), *carried]
    never_seen = dict.fromkeys(wanted)
    names: list[str] | None = None
    for batch in batches:
        with naming(batch.source):
            cells = batch.cells
            present = match_columns(cells.columns, wanted)
            if batch.sparse:  # a key that a stretch of records lacks is a missing value
                cells = cells.with_columns(
                    pl.lit(None).alias(name) for name in dict.fromkeys(wanted) if name not in present
                )
            never_seen = {name: None for name in never_seen if batch.sparse and name not in present}
            raw = raw_matrix(pipeline.columns, cells, batch.style, batch.first_row)
            kept = [cells[find_column(cells.columns, name)] for name in carried]
        names = names or tidy_names(["prediction", "score", *(each.name for each in kept)])
        novelty.add(raw)
        bar.update(note=f"{novelty.rows:,} rows")
        yield pl.DataFrame(
            [
                *(each.rename(name) for each, name in zip(kept, names[2:], strict=True)),
                *pipeline.score_table(raw),
            ]
        )
    if never_seen:
        raise InputError(f"no record has {listing(list(never_seen))}, which the model or --id needs")
