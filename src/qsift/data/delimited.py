"""CSV, TSV and Zeek logs, as batches of text cells."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from itertools import chain

import numpy as np
import polars as pl

from qsift.data.cells import NumberStyle
from qsift.data.names import match_columns
from qsift.data.preamble import Preamble
from qsift.data.sources import MAX_LINE_BYTES
from qsift.runtime.errors import InputError


def delimited_batches(
    first: bytes, blocks: Iterator[bytes], preamble: Preamble, style: NumberStyle, numbers: Collection[str]
) -> Iterator[pl.DataFrame]:
    """Parse blocks of lines; `first` still holds the preamble.

    Once the file is known to use decimal points, the columns in `numbers` skip the detour through text.
    """
    line, unclosed = preamble.n_lines, b""
    typed = set(match_columns(preamble.names, numbers).values()) - {preamble.names[0]}
    for block in chain([first.split(b"\n", preamble.n_lines)[-1]], blocks):
        block, unclosed = unclosed + block, b""
        if not preamble.zeek and b'"' in block and block.count(b'"') % 2 and len(block) < MAX_LINE_BYTES:
            unclosed = block  # a quoted cell goes on in the next block
            continue
        yield parse_block(block, preamble, line, typed if style.decimal == "." else ())
        line += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))  # bytes.count is 5x slower
    if unclosed:
        yield parse_block(unclosed, preamble, line, ())


def parse_block(block: bytes, preamble: Preamble, lines_before: int, typed: Collection[str]) -> pl.DataFrame:
    """Whole lines, less the empty ones, comments and repeats of the header."""
    if preamble.zeek:
        _check_fields(block, preamble)
        block = block.replace(b"   ", b"\t")  # IoT-23 appends its labels with spaces
    cells = _parse_regular(block, preamble, typed) if typed and not preamble.zeek else None
    if cells is None:
        cells = _parse_regular(block, preamble, ())
    if cells is None:
        cells = _parse_line_by_line(block, preamble, lines_before)
    first = cells.to_series().str.strip_chars()
    unwanted = pl.lit(False)
    if first.fill_null("").eq("").any():
        unwanted |= pl.all_horizontal(_trimmed(pl.all()) == "")
    if preamble.header and first.fill_null("").eq(preamble.header[0].strip()).any():
        names = enumerate(preamble.header)
        unwanted |= pl.all_horizontal(_trimmed(pl.nth(i)) == n.strip() for i, n in names)
    return cells.filter(~unwanted)


def _trimmed(cells: pl.Expr) -> pl.Expr:
    return cells.cast(pl.String).str.strip_chars().fill_null("")


def _check_fields(block: bytes, preamble: Preamble) -> None:
    for fields in re.findall(rb"#fields\t(.*)", block):
        if fields.decode().split() != preamble.names:
            raise InputError("it joins Zeek logs with different fields; pass them as separate files")


def _parse_regular(block: bytes, preamble: Preamble, typed: Collection[str]) -> pl.DataFrame | None:
    """Polars' reading of the block, if every line has all its cells. Polars would pad a short line silently."""
    separator = preamble.separator.encode()
    if separator == b" " or (b'"' in block and (separator + b' "' in block or block.count(b'"') % 2)):
        return None
    try:
        cells = pl.read_csv(
            block,
            has_header=False,
            separator=preamble.separator,
            quote_char=None if preamble.zeek else '"',
            comment_prefix="#" if preamble.zeek else None,
            infer_schema=False,
            schema_overrides=[pl.Float64 if name in typed else pl.String for name in preamble.names] if typed else None,
        )
    except pl.exceptions.PolarsError:
        return None
    if cells.width != len(preamble.names):
        return None
    whole = not cells.to_series(-1).has_nulls() or (
        b'"' not in block and block.count(separator) == cells.height * (cells.width - 1)
    )
    one_row_a_line = preamble.zeek or b'"' not in block or cells.height == block.count(b"\n")
    cells.columns = preamble.names
    return cells if whole and one_row_a_line else None


def _parse_line_by_line(block: bytes, preamble: Preamble, lines_before: int) -> pl.DataFrame:
    text, width = block.decode(), len(preamble.names)
    reader = csv.reader(
        io.StringIO(text),
        delimiter=preamble.separator,
        skipinitialspace=True,
        quoting=csv.QUOTE_NONE if preamble.zeek else csv.QUOTE_MINIMAL,
        strict=True,
    )
    rows, line = [], lines_before + 1
    try:
        for row in reader:
            comment = row and row[0].startswith("#") and (preamble.zeek or (len(row) != width and row[0][1:2] in " #"))
            if not comment and "".join(row).strip():
                if len(row) < width or "".join(row[width:]).strip():
                    raise InputError(
                        f"line {line} has {len(row)} cell(s) where the table has {width}; it starts "
                        f"{preamble.separator.join(row)[:40]!r}. Mend or remove that line"
                    )
                if any("\n" in cell and cell.count(preamble.separator) >= max(1, width - 1) for cell in row):
                    raise csv.Error("it swallows the rows after it")
                rows.append(row[:width])
            line = lines_before + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line} has a quotation mark that is not closed properly ({error})") from error
    cells = pl.DataFrame(rows, schema=dict.fromkeys(preamble.names, pl.String), orient="row")
    return cells.select(pl.all().replace("", None))
