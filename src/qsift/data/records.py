"""JSON lines and workbooks."""

import csv
import io
import json
import logging
import re
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import IO

import polars as pl

from qsift.runtime.errors import InputError, TooLargeError

MAX_NESTING = 32
_MANY_BRACKETS = re.compile(rb"^(?:[^\n\[{]*+[\[{]){%d}.*" % (MAX_NESTING + 1), re.MULTILINE)
_log = logging.getLogger("qsift")


def json_batches(blocks: Iterable[bytes]) -> Iterator[pl.DataFrame]:
    """One object a line. Nested objects become columns named `outer.inner`."""
    lines_before = 0
    for block in blocks:
        if block.count(b"{") + block.count(b"[") > block.count(b"\n"):
            for line in _MANY_BRACKETS.findall(block):
                _check_nesting(line)
        if block.strip():
            frame = _parse_lines(block, lines_before)
            # Polars shuffles the keys of a wide object, and the order of columns matters to a circuit.
            first = json.loads(block.lstrip().partition(b"\n")[0])
            yield flatten(frame.select(frame[key] for key in dict.fromkeys([*first, *sorted(frame.columns)])))
        lines_before += block.count(b"\n")


def _parse_lines(block: bytes, lines_before: int) -> pl.DataFrame:
    try:
        return pl.read_ndjson(block, infer_schema_length=None)
    except pl.exceptions.PolarsError as error:
        for number, line in enumerate(block.split(b"\n"), start=lines_before + 1):
            try:
                if line.strip() and not isinstance(json.loads(line, parse_constant=int), dict):
                    raise ValueError("it is no object")
            except ValueError as cause:
                raise InputError(
                    f"line {number} is not one whole JSON object; write one a line, and null for NaN"
                ) from cause
        raise InputError(f"its JSON objects do not make a table: {error}") from error


def _check_nesting(line: bytes) -> None:
    brackets = re.findall(rb"[\[\]{}]", re.sub(rb'"(?:[^"\\]++|\\.)*+"?', b"", line))
    if max(accumulate(1 if bracket in b"[{" else -1 for bracket in brackets), default=0) > MAX_NESTING:
        raise TooLargeError(f"its JSON is nested deeper than the limit of {MAX_NESTING} levels")


def flatten(frame: pl.DataFrame) -> pl.DataFrame:
    """Spread nested records over columns named `outer.inner`."""
    while nested := [name for name, kind in frame.schema.items() if isinstance(kind, pl.Struct)]:
        frame = frame.unnest(nested, separator=".")
    return frame


def workbook_as_csv(stream: IO[bytes]) -> IO[bytes]:
    """The largest sheet as text, so that titles and headers are found as in any other file."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(stream.read()))
        sheets = [workbook.get_sheet_by_name(name, load_merged_cells=False) for name in workbook.sheet_names]
    except CalamineError as error:
        raise InputError(f"it is not a readable workbook ({error}); save it as xlsx or CSV") from error
    sheet = max(sheets, key=lambda each: each.height * each.width)
    if sum(each.height > 1 for each in sheets) > 1:
        _log.warning("Reading the workbook's largest sheet, %r.", sheet.name)
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(map(_spell, row) for row in sheet.to_python())
    return io.BytesIO(text.getvalue().encode())


def _spell(cell: object) -> object:
    if not isinstance(cell, float):
        return cell
    return int(cell) if cell.is_integer() else f"{cell:.17e}"  # never 1.234, which could be a thousand
