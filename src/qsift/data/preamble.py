"""Where the table starts in a text file, and what its columns are called."""

import csv
import logging
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from qsift.data.cells import MISSING
from qsift.data.layouts import names_for
from qsift.data.names import tidy_names
from qsift.runtime.errors import InputError, TooLargeError

MAX_COLUMNS = 20_000
_SAMPLE_LINES, _SAMPLE_CELLS, _SAMPLE_CHARACTERS = 200, 4000, 1 << 20
_NUMBER = re.compile(r"[-+]?([\d.,]*\d[.]?(e[-+]?\d+)?|inf(inity)?)", re.IGNORECASE)


@dataclass(frozen=True)
class Preamble:
    """What precedes the first row of data, and what it says."""

    n_lines: int
    separator: str
    names: list[str]
    header: list[str] | None = None  # as written, to recognise it where files were pasted together
    zeek: bool = False


def read_preamble(text: str, quiet: bool = False) -> Preamble:
    """Examine the first lines of a delimited file."""
    lines = [line + "\n" for line in text[:_SAMPLE_CHARACTERS].split("\n")[:-1] or [text.partition("\n")[0]]]
    for number, line in enumerate(lines[:_SAMPLE_LINES], start=1):
        if line.startswith("#fields\t"):
            return Preamble(number, "\t", tidy_names(line.split()[1:]), zeek=True)
    filled = [line for line in lines if line.strip()][:_SAMPLE_LINES]
    if not filled:
        raise InputError("it is empty")
    separator = _separator(filled)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        rows = list(islice(((reader.line_num, row) for row in reader if "".join(row).strip()), _SAMPLE_LINES))
    except csv.Error as error:
        raise InputError(f"line {reader.line_num} is not a row of a table ({error})") from error
    if not rows:
        raise InputError("it has only empty cells")
    width = max(Counter(len(row) for _, row in rows).items(), key=lambda item: item[::-1])[0]
    if width > MAX_COLUMNS:
        raise TooLargeError(f"it has {width:,} columns, and the limit is {MAX_COLUMNS:,}; is it on its side?")

    body = [row for _, row in rows if len(row) == width]
    judged = body[1 : 1 + max(20, _SAMPLE_CELLS // width)] or body
    numeric = [_holds_numbers([row[column] for row in judged]) for column in range(width)]
    full = next((i for i, (_, row) in enumerate(rows) if _fills(row, width)), 0)
    header = full if _is_header(rows[full][1], numeric) else None
    if header is not None and any(numeric) and full + 1 < len(rows):  # a row of group titles may span the names
        above, below = ([cell for cell in rows[index][1] if cell.strip()] for index in (full, full + 1))
        if len(set(above)) < len(set(below)) - 1 and all(kind is False for kind in _kinds(below)):
            header += 1
    if header is None:
        first = next((i for i, (_, row) in enumerate(rows[:full]) if _is_data(row, numeric)), full)
        _report_skipped([] if quiet else rows[:first], separator)
        return Preamble(rows[first - 1][0] if first else 0, separator, tidy_names(names_for(body) or [""] * width))
    _report_skipped([] if quiet else rows[:header], separator)
    end, row = rows[header]
    if len(row) == width - 1:  # a separator ends each line of data, or R has left its row names unnamed
        row = ["", *row] if any(cells[-1].strip() for cells in body) else [*row, ""]
    return Preamble(end, separator, tidy_names(row), row)


def _report_skipped(rows: list[tuple[int, list[str]]], separator: str) -> None:
    if rows:
        start = separator.join(rows[0][1])[:40]
        logging.getLogger("qsift").warning("Skipped %d line(s) above the table, starting %r.", len(rows), start)


def _separator(lines: list[str]) -> str:
    """The separator that most lines have. Between several, CleverCSV decides."""
    candidates = [mark for mark in ",;\t|" if 2 * sum(mark in line for line in lines) > len(lines)]
    if len(candidates) > 1:
        import clevercsv  # takes a third of a second

        sample = "".join(lines[: max(3, 20_000 // len(lines[-1]))])[:100_000]
        dialect = clevercsv.Detector().detect(sample, delimiters=candidates)
        if dialect is None or not dialect.delimiter:
            raise InputError(f"its separator could be any of {candidates}; save it as plain CSV")
        return dialect.delimiter
    if not candidates and len({len(line.split()) for line in lines[len(lines) // 2 :]} - {1}) == 1:
        return " "
    return (candidates or [","])[0]


def _kinds(cells: list[str]) -> list[bool | None]:
    """For each cell: True for a number, False for text, None for a missing value."""
    return [None if c.strip().lower() in MISSING else bool(_NUMBER.fullmatch(c.strip())) for c in cells]


def _holds_numbers(cells: list[str]) -> bool:
    kinds = _kinds(cells)
    return kinds.count(True) >= max(1, kinds.count(False))


def _fills(row: list[str], width: int) -> bool:
    """Whether a row spans the table. A title or a note leaves most of its cells empty."""
    return len(row) >= width - (width > 3) and 2 * sum(bool(cell.strip()) for cell in row) > width


def _is_header(row: list[str], numeric: list[bool]) -> bool:
    """Text above the number columns, or pandas' numbering."""
    cells = [cell.strip() for cell in row]
    counted = [cell for cell in cells if cell.isdecimal()]
    if len(counted) >= max(3, len(cells) - 2) and counted == [str(n) for n in range(len(counted))]:
        return True
    above_numbers = [kind for kind, number in zip(_kinds(cells), numeric, strict=False) if number]
    return above_numbers.count(False) > above_numbers.count(True) or not any(numeric)


def _is_data(row: list[str], numeric: list[bool]) -> bool:
    """A number in a number column or, in a line that was cut, several numbers."""
    kinds = _kinds(row)
    if len(row) != len(numeric):
        return kinds.count(True) > 2
    return any(kind and number for kind, number in zip(kinds, numeric, strict=True))
