"""Writing a table batch by batch, atomically, in the format that its name says."""

import sys
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import polars as pl
from xopen import xopen

from qsift.data.cells import text_of
from qsift.runtime.errors import InputError
from qsift.runtime.files import atomic_write

_COMPRESSIONS = ("gz", "bz2", "xz", "zst")
# What a spreadsheet would run: a cell that opens like a formula and is not just a number or a dash.
_FORMULA, _HARMLESS = r"^(\s*[-+=@]|[\t\r])", r"^\s*(-|[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?)\s*$"


def write_batches(batches: Iterable[pl.DataFrame], path: Path | None) -> None:
    """Write CSV, TSV, JSON lines or Parquet; without a path, CSV to standard output."""
    suffixes = [] if path is None else path.name.lower().split(".")[1:]
    compression = suffixes.pop() if suffixes and suffixes[-1] in _COMPRESSIONS else None
    kind = suffixes[-1] if suffixes else "csv"
    if kind in ("xlsx", "xls", "ods", "zip"):
        raise InputError(f"cannot write .{kind}; name the output .csv, .tsv, .jsonl or .parquet")
    with ExitStack() as stack:
        stream: IO[bytes] = sys.stdout.buffer if path is None else stack.enter_context(atomic_write(path))
        if compression:
            stream = stack.enter_context(xopen(stream, "wb", threads=0, format=compression))
        if kind == "parquet":
            _write_parquet(batches, stream)
            return
        for index, batch in enumerate(batches):
            if kind in ("jsonl", "ndjson", "json"):
                stream.write(batch.write_ndjson().encode())
            else:
                text = without_formulas(batch).write_csv(
                    include_header=not index, separator="\t" if kind == "tsv" else ","
                )
                stream.write(text.encode())
        stream.flush()


def _write_parquet(batches: Iterable[pl.DataFrame], stream: IO[bytes]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        parts = []
        for index, batch in enumerate(batches):
            batch.write_ipc(part := Path(folder, str(index)))
            parts.append(pl.scan_ipc(part))
        pl.concat(parts, how="vertical_relaxed").sink_parquet(stream)


def without_formulas(batch: pl.DataFrame) -> pl.DataFrame:
    """Text that a spreadsheet would take for a formula gets an apostrophe in front, in headers too."""

    def defuse(text: pl.Series) -> pl.Series:
        risky = (text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)).fill_null(False)
        return ("'" + text).zip_with(risky, text) if risky.any() else text

    names = defuse(pl.Series(batch.columns))
    columns = (cells if cells.dtype.is_numeric() else defuse(text_of(cells)) for cells in batch)
    return pl.DataFrame([cells.rename(name) for cells, name in zip(columns, names, strict=True)])
