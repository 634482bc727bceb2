"""A fitted detector as plain data. Fresh and loaded models score through this one path."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from qsift.data.target import Target
from qsift.model.columns import Column
from qsift.model.features import Features
from qsift.model.heads import Head
from qsift.model.profile import Profile
from qsift.model.records import RecordReader
from qsift.runtime.threads import map_tiles

_BLOCK_ROWS = 1 << 12


class Scored(NamedTuple):
    predicted: np.ndarray  # class numbers
    score: np.ndarray  # with two classes, above zero for an alert; with more, the predicted class's score
    class_scores: np.ndarray


@dataclass(frozen=True)
class Classes:
    """The labels, in the user's spelling, and the places of the two that have a role."""

    labels: np.ndarray
    positive: int | None  # only with two classes
    benign: int | None


@dataclass(frozen=True)
class Pipeline:
    columns: list[Column]
    features: Features
    head: Head
    classes: Classes
    profile: Profile
    target: Target | None
    threshold: float = 0.0
    promise: dict[str, Any] | None = None  # the certified false-alarm rate, and the rows behind it

    @cached_property
    def read_records(self) -> RecordReader:
        """Turns a list of mappings into raw rows."""
        return RecordReader(self.columns, self.profile.missing)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "read_records"}

    def is_alert(self, scored: Scored) -> np.ndarray:
        return scored.predicted != (-1 if self.classes.benign is None else self.classes.benign)

    def class_scores(self, raw: np.ndarray) -> np.ndarray:
        """The head's scores for raw rows, before the threshold."""
        blocks = map_tiles(
            lambda start, stop: self.head.class_scores(self.features.transform(raw[start:stop])),
            len(raw),
            max(1, len(raw)) if getattr(self.head, "at_once", False) else _BLOCK_ROWS,
        )
        return np.concatenate(blocks) if blocks else np.empty((0, len(self.classes.labels)))

    def score(self, raw: np.ndarray) -> Scored:
        """Classify raw rows."""
        scores, positive = self.class_scores(raw), self.classes.positive
        if positive is not None:
            score = scores[:, positive] - self.threshold
            return Scored(np.where(score > 0, positive, 1 - positive), score, scores)
        if self.classes.benign is not None:
            scores[:, self.classes.benign] += self.threshold
        return Scored(scores.argmax(axis=1), scores.max(axis=1), scores)

    def as_table(self, scored: Scored) -> pl.DataFrame:
        """The `prediction`, in the user's spelling, and the `score`."""
        labels = pl.Series(self.classes.labels.tolist())
        return pl.DataFrame({"prediction": labels.gather(scored.predicted), "score": scored.score})
