"""Rows to be scored, as the model reads them and as they were written."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from qsift.data.cells import text_of
from qsift.data.names import find_column, match_columns
from qsift.data.read import Batch
from qsift.model.columns import raw_matrix
from qsift.model.pipeline import Pipeline
from qsift.model.records import Record, as_text, cells_of


class Inputs(NamedTuple):
    raw: np.ndarray
    cell: Callable[[int, str], Any]  # by row and the model's name for a column
    column: Callable[[str], list[Any]]  # any column, to be carried to the output


def of_records(pipeline: Pipeline, records: Sequence[Record]) -> Inputs:
    def cell(row: int, name: str) -> Any:
        value = cells_of(records[row], [name], row + 1).get(name)
        return as_text(value) if isinstance(value, list) else value

    return Inputs(pipeline.read_records(records), cell, lambda name: [cell(row, name) for row in range(len(records))])


def of_batch(pipeline: Pipeline, batch: Batch) -> Inputs:
    cells = batch.cells
    raw = raw_matrix(pipeline.columns, cells, batch.style, batch.first_row)
    spelled = match_columns(cells.columns, [column.name for column in pipeline.columns])
    return Inputs(
        raw,
        lambda row, name: text_of(cells[spelled[name]].slice(row, 1))[0],
        lambda name: text_of(cells[find_column(cells.columns, name)]).to_list(),
    )
