"""Which columns are features, and why the others are not."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from qsift.data.cells import holds_numbers
from qsift.data.layouts import Layout, recognise
from qsift.data.names import find_column, match_columns, name_key
from qsift.data.times import are_dates
from qsift.model.columns import Column, category_column, raw_matrix
from qsift.model.relevance import counts_by_class
from qsift.runtime.errors import InputError

RESTATES = "it restates the label"
_COUNTER_NAMES = {"id", "index", "row", "rowid", "rownumber", "no", "#", "unnamed:0", "indexlevel0"}
_FEWEST_ROWS = 20  # in fewer, a column looks like a counter or a label by chance

Names = Iterable[str | int] | str | int | None


@dataclass(frozen=True)
class Choices:
    """The user's say about columns, each by name or position."""

    keep: Names = None
    drop: Names = None
    categorical: Names = None


@dataclass(frozen=True)
class Screened:
    """The feature columns with their raw values, and the reason for each column left out."""

    layout: Layout | None
    columns: list[Column]
    raw: np.ndarray
    left_out: dict[str, str]


def screen(
    table: pl.DataFrame, label: str | None, y: np.ndarray | None, choices: Choices, find_leaks: bool = True
) -> Screened:
    """Leave out what the layout or the user names, and what can be seen to leak or to say nothing."""
    keep, drop, categorical = (
        {find_column(table.columns, name) for name in ([names] if isinstance(names, str | int) else names or ())}
        for names in (choices.keep, choices.drop, choices.categorical)
    )
    if label in keep:
        raise InputError(f"{label!r} is the label, so it cannot be kept as a feature")
    if both := keep & drop:
        raise InputError(f"{min(both)!r} is both to be kept and to be dropped")
    layout = recognise(table.columns)
    reasons = dict.fromkeys(drop, "dropped on request")
    numeric: Iterable[str] = ()
    vouched: Iterable[str] = ()  # the layout's own features, which are not searched for leaks
    keep_case: Iterable[str] = ()
    if layout:
        named = {
            **layout.left_out,
            **dict.fromkeys(filter(None, [layout.label, layout.category]), "another label"),
        }
        reasons |= {ours: named[name] for name, ours in match_columns(table.columns, named).items() if ours not in keep}
        categorical |= set(match_columns(table.columns, layout.categorical).values())
        numeric = match_columns(table.columns, layout.features).values()
        vouched = match_columns(table.columns, {*layout.features, *layout.signature, *layout.categorical}).values()
        keep_case = match_columns(table.columns, layout.case_sensitive).values()
    columns = [
        Column(name)
        if name not in categorical and (name in numeric or holds_numbers(table[name]))
        else category_column(table[name], name in keep_case)
        for name in table.columns
        if name != label and name not in reasons
    ]
    raw = raw_matrix(columns, table)
    for column, values in zip(columns, raw.T, strict=True):
        if column.name not in keep and (
            reason := _objection(column, values, table, y, find_leaks and column.name not in vouched)
        ):
            reasons[column.name] = reason
    used = [index for index, column in enumerate(columns) if column.name not in reasons]
    left_out = {name: reasons[name] for name in table.columns if name in reasons and name != label}
    return Screened(layout, [columns[index] for index in used], raw.take(used, axis=1), left_out)


def screen_for_training(
    table: pl.DataFrame, label: str | None, y: np.ndarray, choices: Choices, find_leaks: bool = True
) -> Screened:
    """`screen`, which must leave something to learn from."""
    screened = screen(table, label, y, choices, find_leaks)
    if not screened.columns:
        reasons = "; ".join(f"{name}: {why}" for name, why in list(screened.left_out.items())[:10])
        raise InputError(f"no feature column is left ({reasons or 'there is only the label'})")
    return screened


def _objection(
    column: Column, values: np.ndarray, table: pl.DataFrame, y: np.ndarray | None, find_leaks: bool
) -> str | None:
    values = np.ascontiguousarray(values)
    if (values == values[0]).all() or np.isnan(values).all():
        return "constant"
    if len(values) < _FEWEST_ROWS:
        return None
    if column.levels is not None and len(column.levels) > 0.95 * len(values):
        return "an identifier: hardly any value repeats"
    if not find_leaks:
        return None
    if column.levels is not None and are_dates(column.levels):
        return "a date: later rows will have other dates"
    if column.levels is None and _counts_rows(table[column.name]):
        return "a row counter"
    return RESTATES if y is not None and _restates(column, values, y) else None


def _counts_rows(cells: pl.Series) -> bool:
    """Whole numbers that go up by one, or never repeat although chance would have them do so."""
    if not cells.dtype.is_numeric() or cells.has_nulls():
        return False
    values = cells.cast(pl.Float64).to_numpy()
    if not np.isfinite(values).all() or (values != np.rint(values)).any():
        return False
    steps = np.diff(values)
    if np.mean(steps == 1) > 0.95 and np.ptp(values) >= _FEWEST_ROWS - 1:
        return True
    expected_repeats = len(values) ** 2 / (2 * np.ptp(values) + 2)
    named_so = name_key(cells.name) in _COUNTER_NAMES
    return cells.n_unique() == len(values) and bool(named_so or expected_repeats > 10 or (steps > 0).all())


def _restates(column: Column, values: np.ndarray, y: np.ndarray) -> bool:
    """A category that the label follows from, or that follows from the label."""
    if column.levels is None and len(np.unique(values[:1000])) > 100:
        return False
    levels, slots = np.unique(values, return_inverse=True)
    if len(levels) > min(1000, len(values) // 5):
        return False
    occurs = counts_by_class(slots, y, len(levels)) > 0
    follows_from_label = (occurs.sum(axis=0) <= 1).all()
    is_coded = column.levels is not None or (np.diff(levels) == 1).all()  # measurements have gaps; codes do not
    return bool(follows_from_label or (is_coded and (occurs.sum(axis=1) == 1).all()))
