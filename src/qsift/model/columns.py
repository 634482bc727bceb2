"""From a table's columns, found by name, to a matrix of raw numbers and category codes."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import issparse
from sklearn.utils import check_array

from qsift.data.cells import CellError, NumberStyle, category_key, numbers_of, text_of
from qsift.data.names import listing, match_columns, tidy_names
from qsift.runtime.errors import InputError
from qsift.runtime.jit import compiled
from qsift.runtime.memory import require_memory
from qsift.runtime.threads import map_tiles, parallel_map

UNSEEN = -1


@dataclass(frozen=True)
class Column:
    """An input of a model: numbers, or a category with the levels seen in training."""

    name: str
    levels: tuple[str, ...] | None = None  # by `category_key`; a level's code is its position
    keep_case: bool = False

    @cached_property
    def _codes(self) -> dict[str, int]:
        codes = {level: code for code, level in enumerate(self.levels or ())}
        is_flag = codes.keys() <= {"", "f", "t"}  # which another tool may write as 0 and 1
        return codes | {digit: codes[word] for digit, word in (("0", "f"), ("1", "t")) if is_flag and word in codes}

    def read(self, cells: pl.Series, style: NumberStyle | None, first_row: int) -> np.ndarray:
        """Numbers with NaN where one is missing, or codes with `UNSEEN` for a new level."""
        if self.levels is None:
            return numbers_of(cells, style, first_row).to_numpy()
        text = text_of(cells).fill_null("")
        return text.replace_strict(
            {value: self.code(value) for value in text.unique()}, return_dtype=pl.Int64
        ).to_numpy()

    def code(self, value: object) -> int:
        return self._codes.get(category_key(value, self.keep_case), UNSEEN)


def category_column(cells: pl.Series, keep_case: bool = False, as_written: bool = False) -> Column:
    """A category whose levels are sorted by their keys or, as the paper has it, by their values as written."""
    keys = dict.fromkeys(category_key(value, keep_case) for value in text_of(cells.unique().sort()).fill_null(""))
    return Column(cells.name, tuple(keys if as_written else sorted(keys)), keep_case)


def locate(columns: list[Column], available: list[str]) -> list[str]:
    """The table's own names for a model's columns."""
    names = [column.name for column in columns]
    found = match_columns(available, names)
    if missing := [name for name in names if name not in found]:
        raise CellError(
            f"the model needs the column{'s' * (len(missing) > 1)} {listing(missing)}, which the input lacks; "
            f"its columns are {listing(available)}",
            column=missing[0],
        )
    return [found[name] for name in names]


def raw_matrix(
    columns: list[Column], table: pl.DataFrame, style: NumberStyle | None = None, first_row: int = 1
) -> np.ndarray:
    """The table as a matrix, with numbers rounded to float32's precision.

    The rounding makes a float32 copy of a file the same data; quantile scaling would magnify the difference.
    """
    names = locate(columns, table.columns)
    require_memory(table.height * len(columns) * 16, f"the features of {table.height:,} rows", "use fewer rows")
    by_column = np.empty((len(columns), table.height))

    def fill(index: int) -> InputError | None:
        try:
            by_column[index] = columns[index].read(table[names[index]], style, first_row)
        except InputError as error:
            return error
        return None

    indices = range(len(columns))
    errors = parallel_map(fill, indices) if table.height > 2000 else map(fill, indices)
    if error := next(filter(None, errors), None):  # the leftmost, whichever thread came first
        raise error
    return rounded_rows(by_column)


def rounded_rows(by_column: np.ndarray) -> np.ndarray:
    out = np.empty(by_column.shape[::-1])
    map_tiles(lambda start, stop: _transpose_rounded(by_column, out, start, stop), len(out), 1 << 14)
    return out


@compiled
def _transpose_rounded(by_column: np.ndarray, out: np.ndarray, start: int, stop: int) -> None:
    for top in range(start, stop, 32):  # a stretch of each column at a time, which the prefetcher can follow
        for column in range(out.shape[1]):
            for row in range(top, min(top + 32, stop)):
                value = by_column[column, row]
                out[row, column] = np.float32(value) if 1e-37 < abs(value) < 1e38 else value


def is_matrix(X: Any) -> bool:
    """Whether the columns of `X` have no names."""
    if hasattr(X, "iloc"):
        return not all(isinstance(name, str) for name in getattr(X, "columns", [0]))
    return not isinstance(X, pl.DataFrame | pl.LazyFrame | Mapping) and not is_records(X)


def is_records(X: Any) -> bool:
    return isinstance(X, list) and bool(X) and isinstance(X[0], Mapping)


def as_table(X: Any) -> pl.DataFrame:
    """A Polars or pandas frame, a mapping of columns or a matrix as a Polars frame."""
    if isinstance(X, str | os.PathLike):
        raise InputError(f"expected a table, not a file name; read it first with read_table({os.fspath(X)!r})")
    if issparse(X):
        raise InputError("sparse input is not supported; pass a dense array or a frame")
    if isinstance(X, pl.LazyFrame):
        return X.collect()
    if isinstance(X, pl.DataFrame):
        return X
    if isinstance(X, Mapping) or (hasattr(X, "iloc") and X.ndim == 2):
        items = list(X.items())
        named = all(isinstance(name, str) for name, _ in items)
        names = tidy_names(name if named else "" for name, _ in items)
        columns = [_as_series(name, values) for name, (_, values) in zip(names, items, strict=True)]
        if len({len(column) for column in columns}) > 1:
            raise InputError("the columns differ in length")
        return pl.DataFrame(columns)
    if is_records(X):
        return as_table({name: [row.get(name) for row in X] for name in dict.fromkeys(k for row in X for k in row)})
    if np.asarray(X).dtype.kind == "U":
        X = np.asarray(X, dtype=object)
    matrix = check_array(X, dtype=None, ensure_all_finite=False)
    return as_table(dict(enumerate(matrix.T)))


def _as_series(name: str, values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values.rename(name)
    array = np.asarray(values)
    if array.dtype.kind in "biuf":
        return pl.Series(name, array.astype(np.float64) if array.dtype.kind == "f" else array)
    # Pandas' own conversion needs PyArrow. Text keeps every value, and a number column is parsed back exactly.
    cells = [None if value is None else str(value) for value in np.asarray(values, dtype=object).tolist()]
    return pl.Series(name, cells, dtype=pl.String)
