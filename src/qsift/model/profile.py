"""What the training rows looked like: enough to tell a row that was seen, and one unlike any that were."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qsift.model.columns import UNSEEN, Column
from qsift.runtime.distinct import row_hashes

N_QUANTILES = 101


@dataclass(frozen=True)
class Profile:
    hashes: np.ndarray  # of the distinct training rows, sorted
    quantiles: np.ndarray  # (columns, 101) of the finite values, from the least to the greatest
    missing: np.ndarray  # (columns,): the share of values that are missing or infinite
    level_rows: np.ndarray  # the rows with each level, category after category

    @classmethod
    def of(cls, columns: list[Column], raw: np.ndarray) -> "Profile":
        quantiles, missing, level_rows = (
            np.zeros((len(columns), N_QUANTILES)),
            np.zeros(len(columns)),
            [np.zeros(0, np.int64)],
        )
        for index, (column, values) in enumerate(zip(columns, raw.T, strict=True)):
            finite = np.sort(values[np.isfinite(values)])
            missing[index] = 1 - len(finite) / len(values)
            if len(finite):
                quantiles[index] = finite[np.linspace(0, len(finite) - 1, N_QUANTILES).round().astype(int)]
            if column.levels is not None:
                level_rows.append(np.bincount(values.astype(np.int64), minlength=len(column.levels)))
                quantiles[index, [0, -1]] = UNSEEN + 1, len(column.levels) - 1
        return cls(np.unique(row_hashes(raw)), quantiles, missing, np.concatenate(level_rows))

    def level_shares(self, columns: list[Column]) -> dict[int, np.ndarray]:
        """For each category, by its place, the share of the training rows with each level."""
        sizes = {index: len(column.levels) for index, column in enumerate(columns) if column.levels is not None}
        parts = np.split(self.level_rows, np.cumsum(list(sizes.values()))) if sizes else []
        return {index: rows / rows.sum() for index, rows in zip(sizes, parts, strict=False)}

    def typical(self, columns: list[Column], chances: Sequence[float]) -> np.ndarray:
        """A raw row at each of these quantiles of every column."""
        rows = self.quantiles[:, np.rint(np.multiply(chances, N_QUANTILES - 1)).astype(int)].T.copy()
        for index, shares in self.level_shares(columns).items():
            rows[:, index] = np.searchsorted(np.cumsum(shares), chances).clip(max=len(shares) - 1)
        return rows

    def seen(self, raw: np.ndarray) -> np.ndarray:
        """Which rows equal a training row in every feature column."""
        hashes = row_hashes(raw)
        return self.hashes[np.minimum(np.searchsorted(self.hashes, hashes), len(self.hashes) - 1)] == hashes

    def unlike(self, raw: np.ndarray) -> np.ndarray:
        """Which cells hold a new level, a number outside the training range, or a gap where there was none."""
        inside = (raw >= self.quantiles[:, 0]) & (raw <= self.quantiles[:, -1])
        return ~inside & (np.isfinite(raw) | (self.missing == 0))


class Novelty:
    """A running count of the rows that are unlike the training data."""

    def __init__(self, columns: list[Column], profile: Profile) -> None:
        self._columns, self._profile = columns, profile
        self.rows = self._unlike = 0
        self._by_column = np.zeros(len(columns), dtype=np.int64)

    def add(self, raw: np.ndarray) -> None:
        cells = self._profile.unlike(raw)
        odd = cells[cells.any(axis=1)]
        self.rows += len(raw)
        self._unlike += len(odd)
        self._by_column += odd.sum(axis=0)

    def summary(self) -> dict:
        """The share of such rows, and the columns most often to blame."""
        worst = np.argsort(-self._by_column, kind="stable")[: min(5, np.count_nonzero(self._by_column))]
        by_column = {self._columns[index].name: int(self._by_column[index]) / self.rows for index in worst}
        return {"rows": self._unlike, "share": self._unlike / max(1, self.rows), "columns": by_column}
