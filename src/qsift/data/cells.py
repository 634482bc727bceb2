"""What cells mean: missing values, numbers however they are spelled, and categories."""

import re
import unicodedata
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import polars as pl

from qsift.runtime.errors import InputError

MISSING = ("", "-", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "(empty)", "\\n")

_TRUTH = {"true": "t", "false": "f"}  # Zeek writes T in its TSV and true in its JSON
_EXPONENT = r"([eE][-+]?\d+)?$"
_COMMA_NUMBER = rf"^[-+]?(\d*|[1-9]\d{{0,2}}(\.\d{{3}})+),\d+{_EXPONENT}"
_POINT_NUMBER = rf"^[-+]?(\d*|[1-9]\d{{0,2}}(,\d{{3}})+)\.\d+{_EXPONENT}"
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"  # 1,234 and 1.234 can be read both ways
_GROUPED = r"^[-+]?[1-9]\d{{0,2}}([{mark}' \x{{a0}}\x{{202f}}\x{{2019}}]\d{{3}})+([{decimal}]\d+)?$"
_NUMBER_LIKE = r"^[^\w\s]{0,2}\s?\d[\d.,' ]*([eE][-+]?\d+)?\s?([^\w\s]|[a-zA-Z]{1,7})?$"
_DIGITS = r"^[-+\d.,eE' \x{a0}\x{202f}\x{2019}]+$"
_ADDRESS = r"^\d{1,3}(\.\d{1,3}){3}$"

_EVIDENCE_A_COLUMN, _EVIDENCE_IN_ALL = 5000, 50_000

Text = TypeVar("Text", pl.Series, pl.Expr)


class CellError(InputError):
    """Bad input whose place is known. Rows count from 1."""

    def __init__(self, message: str, row: int | None = None, column: str | None = None) -> None:
        super().__init__(message)
        self.row, self.column = row, column


def is_missing(text: Text) -> Text:
    """Which cells of a text column say that there is no value."""
    return text.str.strip_chars().str.to_lowercase().is_in(MISSING).fill_null(True)


def _from_number_columns(cells: pl.DataFrame) -> pl.Series:
    """Distinct cells of the text columns that have a point or comma and look like numbers.

    They are judged in one query, as a query for each column would take a wide table's first row a tenth of a second.
    """
    marked = cells.select(pl.col(pl.String).str.contains_any([",", "."]).any())
    if not (names := [column.name for column in marked if column.any()]):
        return pl.Series(dtype=pl.String)
    most = min(_EVIDENCE_A_COLUMN, max(100, _EVIDENCE_IN_ALL // len(names)))
    distinct = [cells[name].unique(maintain_order=True).head(most) for name in names]
    places = np.repeat(np.arange(len(names)), list(map(len, distinct)))
    long, value = pl.DataFrame({"value": pl.concat(distinct).str.strip_chars(), "place": places}), pl.col("value")
    long = long.with_columns(fits=value.str.contains(_DIGITS) | is_missing(value))
    return long.filter(pl.col("fits").mean().over("place") > 0.9)["value"]


@dataclass
class NumberStyle:
    """How one file writes numbers. Its first cells that can be read only one way settle the decimal mark."""

    decimal: str | None = None
    usual: str | None = None  # what the separator suggests, should no cell settle it

    def learn(self, cells: pl.DataFrame) -> None:
        """Look for evidence in the text columns of a batch."""
        if self.decimal:
            return
        values = _from_number_columns(cells)
        clear = values.filter(~values.str.contains(_EITHER))
        commas, points = (int(clear.str.contains(pattern).sum()) for pattern in (_COMMA_NUMBER, _POINT_NUMBER))
        if commas or points:
            self.decimal = "," if commas > points else "."
        elif values.str.contains(r"^[-+]?[1-9]\d{0,2}(,\d{3}){2,}$").any():
            self.decimal = "."

    def parse(self, text: pl.Series) -> tuple[pl.Series, pl.Series]:
        """A text column as numbers, and the positions of the cells that are neither numbers nor missing."""
        decimal = self.decimal or self.usual
        plain = text.cast(pl.Float64, strict=False)
        if self.decimal != "," and plain.null_count() == text.null_count():
            return plain, pl.Series(dtype=pl.UInt32)
        cleaned = text.str.strip_chars().str.replace("\N{MINUS SIGN}", "-", literal=True)
        if self.decimal:
            mark = "," if decimal == "." else "."
            grouped = cleaned.str.contains(_GROUPED.format(mark=mark, decimal=decimal))
            if self.decimal == "," and cleaned.filter(~grouped).str.contains(_POINT_NUMBER).any():
                grouped &= cleaned.str.contains(",", literal=True)  # this column keeps decimal points
            if grouped.any():
                cleaned = cleaned.str.replace_all(rf"[^-+\d{decimal}]", "").zip_with(grouped, cleaned)
        else:
            cleaned = cleaned.str.replace_all(r"(\d)['\x{a0}\x{202f}\x{2019}](\d{3})", "${1}${2}")
        if decimal == ",":
            cleaned = cleaned.str.replace(",", ".", literal=True)
        numbers = cleaned.cast(pl.Float64, strict=False)
        failed = numbers.is_null().arg_true()
        return numbers, failed.filter(~is_missing(text.gather(failed)))

    def typed(self, text: pl.Series) -> pl.Series:
        """Numbers if every cell is one or is missing, whole numbers if all are written so, else trimmed text."""
        if text.dtype != pl.String:
            return text
        if not len(self.parse(text.head(20))[1]):
            numbers, damaged = self.parse(text)
            if not len(damaged) and (numbers.null_count() < len(text) or text.null_count() == len(text)):
                if (np.floor(values := numbers.to_numpy()) < values).any():
                    return numbers
                whole = text.str.strip_chars().cast(pl.Int64, strict=False)
                return whole if whole.null_count() == numbers.null_count() else numbers
        return text.str.strip_chars()


def numbers_of(column: pl.Series, style: NumberStyle | None = None, first_row: int = 1) -> pl.Series:
    """A column that must hold numbers, as float64. A damaged cell is an error that names it."""
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
        return column.cast(pl.Float64)
    text = text_of(column)
    if style is None:
        style = NumberStyle()
        style.learn(text.to_frame())
    numbers, damaged = style.parse(text)
    if len(damaged):
        raise damaged_cell(text, damaged, first_row)
    return numbers


def damaged_cell(text: pl.Series, damaged: pl.Series, first_row: int) -> InputError:
    """The error for a number column with cells that are no numbers."""
    value = text[damaged[0]]
    if pl.Series([value.strip()]).str.contains(_EITHER)[0]:
        remedy = "it could mean thousands or decimals, so save the file without thousands separators"
    else:
        remedy = "mend it, or train with the column under --drop or --categorical"
    others = f" ({len(damaged) - 1:,} more such cells follow)" if len(damaged) > 1 else ""
    row = first_row + damaged[0]
    return CellError(
        f"column {text.name!r}, row {row}: {value[:60]!r} is not a number{others}; {remedy}", row, text.name
    )


def holds_numbers(column: pl.Series) -> bool:
    """Whether a column is meant to hold numbers, though some of its cells may be damaged."""
    if column.dtype.is_numeric() or column.dtype == pl.Null:
        return True
    text = text_of(column)
    values = text.filter(~is_missing(text)).str.strip_chars()
    parsed = values.cast(pl.Float64, strict=False).is_not_null()
    alike = parsed | values.str.contains(_NUMBER_LIKE)
    if parsed.any():
        alike |= values.str.contains(r"^#.*[!?#]$")  # a spreadsheet's errors
        return bool(alike.sum() * 2 > len(values) or values.filter(parsed).n_unique() > max(20, values.n_unique() / 10))
    alike &= ~values.str.contains(_ADDRESS)
    decimals = values.str.contains(_COMMA_NUMBER).all()
    return bool(decimals or (alike.sum() * 2 > len(values) and values.n_unique() > 20))


def text_of(column: pl.Series) -> pl.Series:
    """Any column as text."""
    if isinstance(column.dtype, pl.List | pl.Array) and not column.dtype.inner.is_nested():
        return column.cast(pl.List(pl.String)).list.join(",")
    try:
        return column.cast(pl.String)
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"column {column.name!r} holds {column.dtype}, which is neither numbers nor text; leave it out"
        ) from error


def category_key(value: object, keep_case: bool = False) -> str:
    """What all spellings of one category have in common. Every way of saying "missing" gives "".

    >>> {category_key(value) for value in (" TCP", "tcp")}, {category_key(value) for value in (6, "6.0")}
    ({'tcp'}, {'6'})
    """
    text = " ".join(unicodedata.normalize("NFKC", str(value)).split())
    if (key := text.casefold()) in MISSING:
        return ""
    if keep_case:
        return text
    if re.fullmatch(r"[-+]?[0-9]{1,18}", key):
        return str(int(key))
    if re.fullmatch(r"[-+]?([0-9]*[.,])?[0-9]+(e[-+]?[0-9]+)?", key) and not key.isdecimal():
        number = float(key.replace(",", "."))
        return str(int(number) if number.is_integer() else number)
    return _TRUTH.get(key, key)
