"""Reading tables: the one path from a user's files to frames, whole or in batches."""

import io
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, takewhile
from pathlib import Path
from typing import IO

import polars as pl

from qsift.data.cells import NumberStyle, is_missing
from qsift.data.delimited import delimited_batches
from qsift.data.layouts import recognise
from qsift.data.names import listing, match_columns, tidy_names
from qsift.data.preamble import Preamble, read_preamble
from qsift.data.records import flatten, json_batches, workbook_as_csv
from qsift.data.sources import STDIN, Sources, expand, line_blocks, open_bytes
from qsift.runtime.errors import InputError, naming
from qsift.runtime.memory import require_memory
from qsift.runtime.threads import parallel_map

_BATCH_CELLS = 1 << 21
_CODE = r"^(0\d+|\d{19,})$"


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of one file. Cells from a text file are still text, as written, unless asked for as numbers."""

    source: str
    first_row: int  # within the file, from 1, counting neither the header nor empty rows
    cells: pl.DataFrame
    style: NumberStyle
    sparse: bool = False  # whether a column may be absent here and present in another batch


def read_table(sources: Sources | Mapping[str, Sources], sql: str | None = None) -> pl.DataFrame:
    """Read CSV, TSV, Parquet, JSON lines, xlsx or Zeek logs, compressed or not, into one frame.

    The format, encoding, separator, decimal mark and header are found from the content, and columns are typed
    from all their rows. A column with any cell that is no number stays text.

    Parameters
    ----------
    sources : path, glob pattern, "-" for standard input, a list of these, or a mapping from table names to them
        Without `sql`, the files are stacked, and must have the same columns.
    sql : str, optional
        A query in Polars' SQL. A file is the table named by its stem, and `data` is all files stacked.
    """
    if sql is not None:
        return _query(_by_name(sources.items() if isinstance(sources, Mapping) else [(None, sources)]), sql)
    return _read_files(expand(chain(*map(expand, sources.values())) if isinstance(sources, Mapping) else sources))


def _read_files(files: list[str], ids: Collection[str] = ()) -> pl.DataFrame:
    tables = [_read_file(name, ids) for name in files]
    for index, table in enumerate(tables[1:], start=1):
        spelled = match_columns(table.columns, tables[0].columns)
        tables[index] = table = table.rename({theirs: ours for ours, theirs in spelled.items()})
        if (odd := sorted(set(table.columns) ^ set(tables[0].columns))) and not _optional(odd, table):
            raise InputError(
                f"{files[0]} and {files[index]} cannot be stacked: only one has {listing(odd)}; "
                "pass files with the same columns, or combine them with SQL"
            )
    return _stack(tables)


def _optional(columns: list[str], table: pl.DataFrame) -> bool:
    layout = recognise(table.columns)
    return layout is not None and set(columns) <= set(layout.left_out)


def read_batches(sources: Sources, numbers: Collection[str] = ()) -> Iterator[Batch]:
    """Read files a few megabytes at a time; `numbers` may come parsed. Each file gives at least one batch."""
    for name in expand(sources):
        shown = "standard input" if name == STDIN else name
        with _reading(shown), open_bytes(name) as stream:
            magic = stream.peek(4)[:4]
            if magic == b"PAR1":
                yield from _numbered(shown, _parquet_batches(name, stream), NumberStyle(), False)
            else:
                text = workbook_as_csv(stream) if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0") else stream
                yield from _numbered(shown, *_text_frames(text, numbers))


def text_batches(source: str, stream: IO[bytes]) -> Iterator[Batch]:
    """The same for plain text alone, so that nothing unpacks to more than its size."""
    with _reading(source):
        yield from _numbered(source, *_text_frames(stream, ()))


@contextmanager
def _reading(source: str) -> Iterator[None]:
    try:
        with naming(source):
            yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{source} is damaged or cut short: {str(error).splitlines()[0]}") from error


def _numbered(source: str, frames: Iterator[pl.DataFrame], style: NumberStyle, sparse: bool) -> Iterator[Batch]:
    first_row = 1
    for cells in frames:
        style.learn(cells)
        yield Batch(source, first_row, cells, style, sparse)
        first_row += cells.height


def _text_frames(stream: IO[bytes], numbers: Collection[str]) -> tuple[Iterator[pl.DataFrame], NumberStyle, bool]:
    blocks = line_blocks(stream)
    first = next(blocks, b"")
    if re.match(rb'\s*\{\s*["}]', first):
        return map(_add_absent_keys, json_batches(chain([first], blocks))), NumberStyle("."), True
    if re.match(rb"\s*\[\s*\{", first):
        raise InputError("it is one JSON array; write one object a line, for example with jq -c '.[]'")
    style = style_for(preamble := read_preamble(first.decode()))
    return delimited_batches(first, blocks, preamble, style, numbers), style, False


def style_for(preamble: Preamble) -> NumberStyle:
    """What is known of a file's numbers before any is read."""
    return NumberStyle("." if preamble.zeek else None, usual="," if preamble.separator == ";" else None)


def _parquet_batches(name: str, stream: io.BufferedReader) -> Iterator[pl.DataFrame]:
    on_disk = name != STDIN and Path(name).is_file() and _starts_as_parquet(name)
    table = pl.scan_parquet(
        Path(name).resolve() if on_disk else io.BytesIO(stream.read()), glob=False, hive_partitioning=False
    )
    schema = table.collect_schema()
    for cells in chain([schema.to_frame()], table.collect_batches(chunk_size=_BATCH_CELLS // max(1, len(schema)))):
        cells = flatten(cells).with_columns(pl.selectors.by_dtype(pl.Categorical).cast(pl.String))
        cells.columns = tidy_names(cells.columns)
        yield cells


def _starts_as_parquet(name: str) -> bool:
    with Path(name).open("rb") as file:
        return file.read(4) == b"PAR1"


def _add_absent_keys(cells: pl.DataFrame) -> pl.DataFrame:
    """Zeek's JSON leaves out a key where its TSV writes `-`."""
    cells.columns = tidy_names(cells.columns)
    layout = recognise(cells.columns)
    optional = layout.optional if layout else ()
    present = match_columns(cells.columns, optional)
    return cells.with_columns(pl.lit(None).alias(name) for name in optional if name not in present)


def _read_file(name: str, ids: Collection[str]) -> pl.DataFrame:
    parts, size = [], 0
    for batch in read_batches(name):
        typed = pl.DataFrame(parallel_map(batch.style.typed, batch.cells.get_columns()))
        written = [batch.cells[each] for each in match_columns(typed.columns, ids).values()]
        codes = [each for each in written if each.dtype == pl.String and each.str.contains(_CODE).any()]
        parts.append(typed.with_columns(codes))
        size += int(parts[-1].estimated_size())
        require_memory(2 * size, f"working on {batch.source}", "train on a part of it")
    if not any(part.height for part in parts):
        raise InputError(f"{batch.source} has no rows of data")
    table = _stack([part for part in parts if part.height])
    unnamed = [column for column in table if re.fullmatch(r"column_\d+", column.name)]
    empty = [column.name for column in unnamed if column.null_count() == table.height]
    if len(unnamed) == table.width:  # without a header, an empty column holds the others in their places
        empty = list(takewhile(empty.__contains__, reversed(table.columns)))
    return table.drop(empty)


def _stack(tables: list[pl.DataFrame]) -> pl.DataFrame:
    # A stretch of missing values reads as text, which must not turn the numbers around it into text.
    numeric = {column.name for table in tables for column in table if column.dtype.is_numeric()}
    for index, table in enumerate(tables):
        gaps = [c.name for c in table if c.name in numeric and c.dtype == pl.String and is_missing(c).all()]
        tables[index] = table.with_columns(pl.lit(None).alias(name) for name in gaps)
    try:
        return pl.concat(tables, how="diagonal_relaxed") if len(tables) > 1 else tables[0]
    except pl.exceptions.PolarsError as error:
        raise InputError(f"a column changes its type from one part of the input to another: {error}") from error


def split_name(argument: str) -> tuple[str | None, str]:
    """`NAME=FILE` as its two parts, and any other argument as a file without a name."""
    match = None if os.path.lexists(argument) else re.fullmatch(r"([A-Za-z_]\w*)=(.+)", argument)
    return (match[1], match[2]) if match else (None, argument)


def files_of(arguments: Iterable[str]) -> list[str]:
    """The files that arguments name."""
    return expand(split_name(argument)[1] for argument in arguments)


def read_arguments(arguments: Iterable[str], sql: str | None, ids: Collection[str] = ()) -> pl.DataFrame:
    """`read_table` for files, patterns and `NAME=FILE`, as a command or a settings file gives them.

    A column among `ids` stays text if, as numbers, it would lose leading zeros or digits.
    """
    if sql is None:
        return _read_files(files_of(arguments), ids)
    return _query(_by_name(map(split_name, arguments)), sql, ids)


def _by_name(sources: Iterable[tuple[str | None, Sources]]) -> dict[str, list[str]]:
    """SQL calls a file that was given no name by its stem."""
    named: dict[str, list[str]] = {}
    for name, patterns in sources:
        for file in expand(patterns):
            stem = "stdin" if file == STDIN else re.sub(r"\W", "_", Path(file).name.partition(".")[0])
            named.setdefault(name or stem, []).append(file)
    return named


def _query(named: dict[str, list[str]], sql: str, ids: Collection[str] = ()) -> pl.DataFrame:
    named.setdefault("data", list(chain(*named.values())))
    used = {name: _read_files(named[name], ids) for name in named if re.search(rf"\b{re.escape(name)}\b", sql)}
    try:
        result = pl.SQLContext(used).execute(sql).collect()
    except pl.exceptions.PolarsError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"the query failed: {cause} (the tables are {listing(list(named))})") from error
    if not result.height:
        raise InputError("the query selected no rows")
    return result
