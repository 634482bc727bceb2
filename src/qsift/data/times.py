"""Recognising a time column and putting rows in its order, however its dates are spelled."""

import re
from collections.abc import Iterable
from datetime import UTC

import numpy as np
import polars as pl
from dateutil import parser

from qsift.data.cells import is_missing, text_of
from qsift.runtime.errors import InputError

_DAY_AND_MONTH = r"^(\d{1,2})[-/.](\d{1,2})[-/.]\d{2}"

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATES = (
    r"(19|20)\d\d[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?([-/]\d\d?[-/](19|20)?|\.\d\d?\.(19|20))\d\d",
    r"\d\d\.(0[1-9]|1[0-2])\.\d\d",
    rf"\d\d?(st|nd|rd|th|\.)?[- /]{_MONTH},?[- /](19|20)?\d\d",
    rf"{_MONTH} \d\d?(st|nd|rd|th)?,? (19|20)\d\d",
)
_DATE = re.compile(rf"([a-z]{{3,9}},? )?({'|'.join(_DATES)})(,?[ t]\d\d?:\d\d.*)?")


def are_dates(levels: Iterable[str]) -> bool:
    """Whether a category's levels, in lower case, are all dates, with or without a time of day."""
    return all(map(_DATE.fullmatch, filter(None, levels)))


def time_ranks(column: pl.Series) -> np.ndarray:
    """Each row's place among the column's distinct moments, from 0."""
    known = column.dtype.is_numeric() or column.dtype.is_temporal()
    text = text_of(column.to_physical() if known else column).str.strip_chars()
    if (gaps := is_missing(text)).any():
        raise InputError(f"column {column.name!r}, row {gaps.arg_true()[0] + 1}: the time is missing")
    if known:
        return _ranks(column)
    if text.str.contains(r"^\d{4}-\d\d-\d\d([ T]\d\d:\d\d:\d\d)?$").all() and text.str.len_bytes().n_unique() == 1:
        return _ranks(text.str.replace("T", " "))  # this spelling sorts as it is
    fields = [text.str.extract(_DAY_AND_MONTH, group).cast(pl.Int64).fill_null(0).to_numpy().max() for group in (1, 2)]
    if min(fields) > 12:
        raise InputError(f"column {column.name!r} puts the day first in some rows and the month in others")
    readings = [True] if fields[0] > 12 else [False] if fields[1] > 12 or not fields[0] else [True, False]
    first, *other = (_ranks(_moments(text, day_first)) for day_first in readings)
    if other and (first != other[0]).any():
        raise InputError(
            f"the order of {column.name!r} depends on whether {text[0]!r} has the day or the month first; "
            "write its dates as year-month-day"
        )
    return first


def _ranks(moments: pl.Series) -> np.ndarray:
    return moments.rank("dense").to_numpy().astype(np.int64) - 1


def _moments(text: pl.Series, day_first: bool) -> pl.Series:
    seconds = {}
    for written in text.unique(maintain_order=True):
        try:
            moment = parser.parse(written, dayfirst=day_first)
            seconds[written] = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        except (ValueError, OverflowError) as error:
            row = text.index_of(written) or 0
            raise InputError(f"column {text.name!r}, row {row + 1}: {written[:60]!r} is not a time") from error
    return text.replace_strict(seconds, return_dtype=pl.Float64)
