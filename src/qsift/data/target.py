"""The label column: its classes in the user's spelling, and which of them is the attack."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from qsift.data.cells import category_key, is_missing, text_of
from qsift.data.layouts import recognise
from qsift.data.names import find_column, listing, match_columns, name_key
from qsift.runtime.errors import InputError

ATTACK = "attack"
BENIGN_WORDS = ("benign", "normal")
_NO_VERDICT = ("", "-", "unknown", "unlabeled", "unlabelled")


@dataclass(frozen=True)
class Target:
    """How a table's labels are read."""

    column: str
    spellings: Mapping[str, str]  # by `category_key`: what a cell stands for
    collapse_to: str | None = None  # the key of the benign class, if every other class counts as "attack"

    @staticmethod
    def known_columns(columns: list[str]) -> dict[str, str]:
        """The label columns of the table's layout that it has, the binary one first."""
        layout = recognise(columns)
        return match_columns(columns, filter(None, [layout.label, layout.category])) if layout else {}

    @classmethod
    def of(cls, columns: list[str], label: str | int | None) -> "Target":
        """The column that `label` names or, without it, the known layout's binary label."""
        layout = recognise(columns)
        known = cls.known_columns(columns)
        if label is not None:
            column = find_column(columns, label)
        elif layout and known:
            column = next(iter(known.values()))
        else:
            raise InputError(
                "say which column is the label, with --label and a name, a position or 'last'; "
                f"the columns are {listing(columns)}"
            )
        if layout and column == known.get(layout.category):
            return cls(column, layout.spellings, category_key(layout.benign) if label is None else None)
        return cls(column, {})

    def is_in(self, table: pl.DataFrame) -> bool:
        """Whether the table has the label column."""
        return bool(match_columns(table.columns, [self.column]))

    def labels(self, table: pl.DataFrame) -> pl.Series:
        """Each row's label, with all spellings of a class replaced by its most common one."""
        found = match_columns(table.columns, [self.column])
        if not found:
            raise InputError(f"the label column {self.column!r} is missing; name the right one with --label")
        column = table[found[self.column]]
        if column.dtype.is_float() and (column.drop_nulls().fill_nan(0) % 1 == 0).all():
            column = column.fill_nan(None).cast(pl.Int64, strict=False)
        if not column.dtype.is_integer() and column.dtype != pl.Boolean:
            column = self._merge_spellings(self._name_blank_attacks(text_of(column), table))
        if column.has_nulls():
            raise InputError(
                f"column {column.name!r}, row {column.is_null().arg_true()[0] + 1}: the label is missing "
                f"({column.null_count():,} in all); label those rows or leave them out, for example with --sql"
            )
        layout = recognise(table.columns)
        if layout and name_key(self.column) == layout.label and column.n_unique() > 2 and column.dtype.is_integer():
            raise InputError(
                f"column {column.name!r} should hold 0 and 1 in the {layout.name} layout, but has "
                f"{listing(column.unique().sort().to_list(), 5)}; is there a row of totals? Else rename the column"
            )
        return column

    def _name_blank_attacks(self, text: pl.Series, table: pl.DataFrame) -> pl.Series:
        """A blank category stands for benign, but not on a row that the binary label calls an attack."""
        binary = [column for column in self.known_columns(table.columns).values() if column != text.name]
        if "" not in self.spellings or not binary:
            return text
        verdicts = text_of(table[binary[0]]).fill_null("")
        attacks = [each for each in verdicts.unique() if label_key(each) not in ("0", "f", *BENIGN_WORDS, *_NO_VERDICT)]
        return text.clone().scatter((is_missing(text) & verdicts.is_in(attacks)).arg_true(), "unnamed attack")

    def _merge_spellings(self, text: pl.Series) -> pl.Series:
        text = text.fill_null("")
        counts = text.rename("text").value_counts().sort(["count", "text"], descending=[True, False])
        usual: dict[str, str] = {}
        merged: dict[str, str | None] = {}
        for written in counts["text"]:
            spelled = self.spellings.get(category_key(written), " ".join(written.split()))
            key = label_key(spelled)
            if self.collapse_to and key in _NO_VERDICT:
                key = ""
            elif self.collapse_to and key in (*BENIGN_WORDS, "none"):
                spelled, key = spelled if key == self.collapse_to else self.collapse_to, self.collapse_to
            elif self.collapse_to:
                spelled = key = ATTACK
            merged[written] = usual.setdefault(key, spelled) if key else None
        return text.replace_strict(merged, return_dtype=pl.String)

    def classes(self, table: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The sorted classes, and each row's place among them."""
        labels = self.labels(table)
        classes = sorted(labels.unique(), key=label_key if labels.dtype == pl.String else None)
        codes = labels.replace_strict(classes, range(len(classes)), return_dtype=pl.Int64).to_numpy()
        return np.array(classes, dtype=object if labels.dtype == pl.String else None), codes


def label_key(label: Any) -> str:
    """Like `category_key`, but "none" and "-" may well name a class, and dashes of all lengths are one."""
    word = str(label).strip().casefold()
    word = word.removesuffix(".") or word  # as KDD Cup 1999 ends its labels
    if word in ("none", "-"):
        return word
    return category_key(word.translate(dict.fromkeys(map(ord, "\N{EN DASH}\N{EM DASH}\N{REPLACEMENT CHARACTER}"), "-")))
