"""A look at a table before training."""

from typing import Any

import numpy as np
import polars as pl

from qsift.data.cells import is_missing
from qsift.data.layouts import recognise
from qsift.data.target import Target
from qsift.model.labelled import read_labels
from qsift.model.relevance import strong_columns
from qsift.model.screening import Choices, Screened, screen
from qsift.runtime.distinct import distinct_rows


def inspect_table(table: pl.DataFrame, label: str | int | None, choices: Choices) -> dict[str, Any]:
    """Classes, columns, repeats, and what training would leave out. A table without a label is described too."""
    layout = recognise(table.columns)
    labels = read_labels(table, label) if label is not None or Target.known_columns(table.columns) else None
    column = labels.column if labels else None
    if labels:
        labels.check_count()
    screened = screen(table, column, labels and labels.codes, choices)
    groups = distinct_rows(screened.raw).group
    summary = {
        "layout": layout and layout.name,
        "rows": table.height,
        "distinct_rows": int(groups.max()) + 1,
        "label": column,
        "columns": [_describe(cells, screened, column) for cells in table],
        "left_out": screened.left_out,
    }
    if labels is None:
        return summary
    k, sizes = len(labels.classes), np.bincount(labels.codes)
    pairs = np.unique(groups * k + labels.codes)
    conflicted = np.bincount(pairs // k) > 1
    return summary | {
        "classes": [
            {"class": name, "rows": rows, "distinct_rows": distinct}
            for name, rows, distinct in zip(
                labels.classes.tolist(), sizes.tolist(), np.bincount(pairs % k).tolist(), strict=True
            )
        ],
        "imbalance": float(sizes.max() / sizes.min()),
        "conflicting_labels": {"distinct_rows": int(conflicted.sum()), "rows": int(conflicted[groups].sum())},
        "strong_columns": strong_columns(screened.columns, screened.raw, labels.codes),
    }


def _describe(cells: pl.Series, screened: Screened, label: str | None) -> dict[str, Any]:
    used = next((column for column in screened.columns if column.name == cells.name), None)
    infinite = 0
    if cells.dtype.is_numeric():
        numbers = cells.cast(pl.Float64)
        missing, infinite = numbers.fill_nan(None).null_count(), int(numbers.is_infinite().sum())
    else:
        missing = int(is_missing(cells).sum()) if cells.dtype == pl.String else cells.null_count()
    return {
        "name": cells.name,
        "type": "number" if (used.levels is None if used else cells.dtype.is_numeric()) else "category",
        "use": "label" if cells.name == label else "feature" if used else "left out",
        "missing": missing,
        "infinite": infinite,
        "values": cells.n_unique(),
    }
