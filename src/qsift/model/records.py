"""From records, such as parsed JSON, to the same raw matrix as a table gives, without the cost of making a table."""

from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any

import numpy as np
import polars as pl

from qsift.data.cells import CellError, NumberStyle, numbers_of
from qsift.data.layouts import LAYOUTS
from qsift.data.names import match_columns, name_key
from qsift.data.records import MAX_NESTING
from qsift.model.columns import Column, rounded_rows
from qsift.runtime.errors import InputError

Record = Mapping[str, Any]
_MOST_SPELLINGS, _LONGEST_SPELLING = 10_000, 100
_OPTIONAL = {name_key(name) for layout in LAYOUTS for name in layout.optional}


class _Codes(dict):
    """A category's code by value, remembered for the text that keeps coming."""

    def __init__(self, column: Column) -> None:
        self._column = column

    def __missing__(self, value: Any) -> int:
        code = self._column.code("" if value is None else value)
        if type(value) is str and len(value) <= _LONGEST_SPELLING and len(self) < _MOST_SPELLINGS:
            self[value] = code
        return code


class RecordReader:
    """A key may be absent only where training had gaps, or where the layout's writer leaves out empty ones."""

    def __init__(self, columns: list[Column], missing: np.ndarray) -> None:
        self._columns = columns
        self._numbers = np.flatnonzero([column.levels is None for column in columns])
        names = [columns[index].name for index in self._numbers]
        self._get_numbers = itemgetter(*names) if names else lambda _: ()
        self._categories = [(i, c.name, _Codes(c)) for i, c in enumerate(columns) if c.levels is not None]
        self.optional = {
            column.name
            for column, share in zip(columns, missing, strict=True)
            if share or "" in (column.levels or ()) or name_key(column.name) in _OPTIONAL
        }

    def __call__(self, records: Sequence[Record]) -> np.ndarray:
        try:
            return self._plain(records)
        except (KeyError, TypeError, ValueError, OverflowError):
            tidy = [self._tidy(record, row) for row, record in enumerate(records, start=1)]
        for name in (self._columns[index].name for index in self._numbers):
            if not all(type(record[name]) in (int, float, bool, type(None)) for record in tidy):
                cells = pl.Series(name, [as_text(record[name]) for record in tidy], pl.String)
                for record, value in zip(tidy, numbers_of(cells, NumberStyle(".")), strict=True):
                    record[name] = value
        return self._plain(tidy)

    def _plain(self, records: Sequence[Record]) -> np.ndarray:
        by_column = np.empty((len(self._columns), len(records)))
        numbers = np.array(list(map(self._get_numbers, records)), np.float64)
        by_column[self._numbers] = numbers.reshape(len(records), len(self._numbers)).T
        for index, name, codes in self._categories:
            by_column[index] = [codes[record[name]] for record in records]
        return rounded_rows(by_column)

    def _tidy(self, record: Any, row: int) -> dict[str, Any]:
        if not isinstance(record, Mapping):
            raise CellError(f"row {row} is no object of columns and values", row, None)
        cells, tidy = cells_of(record, [column.name for column in self._columns], row), {}
        for column in self._columns:
            if column.name not in cells and column.name not in self.optional:
                raise CellError(
                    f"column {column.name!r}, row {row}: the model needs it, and it is absent", row, column.name
                )
            value = cells.get(column.name)
            tidy[column.name] = as_text(value) if isinstance(value, list) or column.levels else value
        return tidy


def cells_of(record: Record, names: list[str], row: int) -> dict[str, Any]:
    """The values of those `names` that a record has, however it spells or nests them."""
    flat = _flattened(record, row)
    if (exact := {name: flat[name] for name in names if name in flat}).keys() == flat.keys() or len(exact) == len(
        names
    ):
        return exact
    try:
        return {name: flat[key] for name, key in match_columns(list(flat), names).items()}
    except InputError as error:
        raise CellError(f"row {row}: {error}", row, None) from None


def _flattened(record: Record, row: int, prefix: str = "", depth: int = 0) -> dict[str, Any]:
    if depth > MAX_NESTING:
        raise CellError(f"row {row} is nested deeper than the limit of {MAX_NESTING} levels", row, None)
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= _flattened(value, row, f"{prefix}{key}.", depth + 1)
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def as_text(value: Any) -> str | None:
    """A value as a text file would hold it."""
    if isinstance(value, list):
        return ",".join("..." if isinstance(each, list | dict) else str(each) for each in value)
    return None if value is None else str(int(value) if isinstance(value, np.bool_) else value)
