"""Labels as a caller gives them: a column's name, a series, an array, or nothing for a known layout."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from qsift.data.layouts import Layout
from qsift.data.names import listing, match_columns
from qsift.data.target import BENIGN_WORDS, Target, label_key
from qsift.model.columns import as_table
from qsift.model.pipeline import Classes
from qsift.runtime.checks import encode_labels, label_vector
from qsift.runtime.errors import InputError, TooLargeError

MAX_CLASSES = 100


class Labels(NamedTuple):
    classes: np.ndarray
    codes: np.ndarray
    target: Target | None  # how to find them in another table

    @property
    def column(self) -> str | None:
        return self.target.column if self.target else None

    def check_count(self) -> None:
        """Refuse what has too many values to be a label."""
        if len(self.classes) > MAX_CLASSES:
            raise TooLargeError(
                f"{self.column or 'y'!r} has {len(self.classes):,} classes, and the limit is {MAX_CLASSES}; "
                "is it really the label?"
            )


def read_labels(table: pl.DataFrame, y: Any, like: Target | None = None) -> Labels:
    """The classes and each row's place among them. Spellings are merged wherever `y` is a named column."""
    if y is None or isinstance(y, str | int):
        target = Target.of(table.columns, y)
        if like and like.collapse_to and target.spellings == like.spellings:  # kinds of attack, for a binary model
            target = replace(like, column=target.column)
        return Labels(*target.classes(table), target)
    vector = label_vector(y, table.height)
    if not isinstance(name := getattr(y, "name", None), str) or not name.strip():
        return Labels(*encode_labels(vector), None)
    column = as_table({name: y}).to_series()
    spelled = match_columns(table.columns, [column.name]).get(column.name, column.name)
    labelled = table.with_columns(column.alias(spelled))  # the layout's other label column may have a say
    target = Target.of(labelled.columns, spelled)
    return Labels(*(encode_labels(vector) if vector.dtype.kind in "biuf" else target.classes(labelled)), target)


def roles(labels: Labels, layout: Layout | None, positive: Any) -> Classes:
    """Which class is the attack and which is benign: as the user, the layout or their names say, else by rarity."""
    classes, column = labels.classes.tolist(), f"the label {labels.target.column!r}" if labels.target else "y"
    if len(classes) < 2:
        raise InputError(
            f"{column} has only one class, {classes[0]!r}; training needs at least two, so add rows of another"
        )
    labels.check_count()
    keys = [label_key(label) for label in classes]
    known = (label_key(layout.benign), *BENIGN_WORDS, "0", "f") if layout else BENIGN_WORDS
    if len(classes) > 2:
        if positive is not None:
            raise InputError(f"a positive class needs two classes, but {column} has {len(classes)}")
        return Classes(
            labels.classes,
            None,
            next((keys.index(key) for key in (*known[:1], *BENIGN_WORDS) if key in keys), None),
        )
    if positive is not None:
        unquoted = [key.strip("'") for key in keys]
        if (wanted := label_key(positive).strip("'")) not in unquoted:
            raise InputError(f"the positive class {positive!r} is not one of {listing(classes)}")
        attack = unquoted.index(wanted)
    else:
        sizes = np.bincount(labels.codes)
        attack = next((1 - keys.index(key) for key in known if key in keys), int(sizes[1] <= sizes[0]))
    return Classes(labels.classes, attack, 1 - attack)
