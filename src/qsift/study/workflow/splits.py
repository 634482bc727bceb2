"""Dividing rows into training, validation and test: stratified, by group, or by time."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from qsift.data.split import deal_folds, tempered
from qsift.model.plan import Rows
from qsift.runtime.errors import InputError

Fold = tuple[np.ndarray, np.ndarray]  # the rows to train on, and those to score
_BLOCKS = 40


@dataclass(frozen=True)
class Splitter:
    """`units` has a number for each row: its set of equal rows, its group, or its moment."""

    kind: Literal["stratified", "group", "time"]
    units: np.ndarray

    def where(self, chosen: np.ndarray) -> "Splitter":
        return Splitter(self.kind, self.units[chosen])

    def test_split(self, rows: Rows, rng: np.random.Generator) -> Fold:
        """A fifth for the test: in a split by time, the latest."""
        return self._usable(rows, [(0.8, 1.0)] if self.kind == "time" else [], 5, "a test", rng)[0]

    def folds(self, rows: Rows, count: int, rng: np.random.Generator) -> list[Fold]:
        """Up to `count` of three folds. In a split by time, each is validated on the rows that follow it."""
        spans = [(5 / 6, 1.0), (4 / 6, 5 / 6), (3 / 6, 4 / 6)] if self.kind == "time" else []
        return self._usable(rows, spans, 3, "validation", rng)[:count]

    def _usable(
        self, rows: Rows, spans: list[tuple[float, float]], one_in: int, purpose: str, rng: np.random.Generator
    ) -> list[Fold]:
        if spans:
            place = np.searchsorted(np.sort(self.units), self.units) / len(self.units)  # a moment is never divided
            sides = [(place < start, (start <= place) & (place < stop)) for start, stop in spans]
        else:
            dealt = deal_folds(self.units, rows.y, one_in, rng)
            sides = [(dealt != fold, dealt == fold) for fold in range(one_in)]
        # No row is scored by a model that was trained on its twin.
        folds = [
            (np.flatnonzero(fit), np.flatnonzero(held & ~np.isin(rows.groups, rows.groups[fit]))) for fit, held in sides
        ]
        if usable := [fold for fold in folds if all(len(np.unique(rows.y[side])) > 1 for side in fold)]:
            return [(fit, held[tempered(rows.groups[held], rows.y[held])]) for fit, held in usable]
        need = {
            "stratified": f"two classes must each have at least {one_in} distinct rows",
            "group": f"two classes must each occur in at least {one_in} groups, with rows that the others lack",
            "time": "both the earlier rows and the new ones among the later must hold two classes",
        }
        raise InputError(f"there are too few rows to hold some out for {purpose}: {need[self.kind]}")

    def half(self, rows: Rows, rng: np.random.Generator) -> np.ndarray:
        """A random half of the groups, or of the distinct rows, with every class in it."""
        return np.flatnonzero(deal_folds(self.units if self.kind == "group" else rows.groups, rows.y, 2, rng) <= 0)

    def blocks(self, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Test rows in blocks that vary independently: whole groups, stretches of time, or each class dealt out."""
        _, first, unit = np.unique(self.units, return_index=True, return_inverse=True)
        count = min(_BLOCKS, len(first))
        if self.kind == "time":
            return unit * count // len(first)
        return (np.argsort(np.lexsort((rng.random(len(first)), y[first]))) % count)[unit]

    def arrival(self, rng: np.random.Generator) -> np.ndarray:
        """An order in which the rows might have been labelled."""
        order = rng.permutation(len(self.units))
        return order[np.argsort(self.units[order], kind="stable")] if self.kind == "time" else order
