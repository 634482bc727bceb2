"""UNSW-NB15's two partitions, checked and prepared by the paper's recipe."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from qsift.data.fetch import UNSW_NB15 as OFFICIAL
from qsift.data.fetch import sha256
from qsift.data.layouts import UNSW_NB15
from qsift.data.names import listing, match_columns
from qsift.data.read import read_table
from qsift.data.target import Target, label_key
from qsift.model.columns import Column, category_column, raw_matrix
from qsift.model.features import Features, Recipe
from qsift.runtime.errors import InputError, naming

# Rows, and attack rows, by which an official partition is known in any format and under any name.
_TRAINING_PARTITION, _TEST_PARTITION = (175_341, 119_341), (82_332, 45_332)


@dataclass(frozen=True)
class Partition:
    """A table, and where it came from."""

    name: str
    table: pl.DataFrame
    checksum: str | None = None

    @classmethod
    def read(cls, source: str | Path) -> "Partition":
        table = read_table(source)
        return cls(Path(source).name, table, sha256(source) if Path(source).is_file() else None)

    @property
    def official(self) -> bool:
        return self.checksum in OFFICIAL.files.values()

    def labels(self, n_classes: int) -> pl.Series:
        """Each row as Normal or Attack, or as one of the ten categories."""
        column = UNSW_NB15.label if n_classes == 2 else UNSW_NB15.category
        labels = Target.of(self.table.columns, column).labels(self.table)
        if n_classes != 2:
            return labels.cast(pl.String)
        names = {
            "0": "Normal",
            "f": "Normal",
            "normal": "Normal",
            "1": "Attack",
            "t": "Attack",
            "attack": "Attack",
        }
        spelled = {label: names.get(label_key(label)) for label in labels.unique().sort()}
        if odd := [label for label, name in spelled.items() if name is None]:
            raise InputError(f"the column {column!r} must hold 0 and 1, but it has {listing(odd)}")
        return labels.replace_strict(spelled, return_dtype=pl.String)


@dataclass(frozen=True)
class PaperData:
    """Both partitions as features and class numbers."""

    train: Partition
    test: Partition
    categorical: str
    feature_names: list[str]
    classes: list[str]
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray

    @property
    def positive(self) -> int | None:
        return 1 if len(self.classes) == 2 else None


def prepare(train: Partition, test: Partition, categorical: str, n_classes: int) -> PaperData:
    """Keep one categorical column, code it by sorted order, and scale by the training rows' range."""
    if categorical not in UNSW_NB15.categorical:
        raise InputError(f"--categorical must be one of {', '.join(UNSW_NB15.categorical)}; got {categorical!r}")
    if n_classes not in (2, 10):
        raise InputError(f"--classes must be 2 or 10, got {n_classes}")
    names = [name for name in UNSW_NB15.features if name == categorical or name not in UNSW_NB15.categorical]
    tables, labels = [], []
    for part in (train, test):
        with naming(part.name):
            tables.append(_feature_columns(part.table, names))
            labels.append(part.labels(n_classes))
    _refuse_swapped(train, test)

    spelled = {label_key(label): label for label in labels[0].unique().sort()}
    keys = sorted(spelled, key=lambda key: (key != "normal", key))
    y, y_test = (_class_numbers(part, column, keys) for part, column in zip((train, test), labels, strict=True))
    columns = [
        category_column(tables[0][name], as_written=True) if name == categorical else Column(name) for name in names
    ]
    raw = []
    for part, table in zip((train, test), tables, strict=True):
        with naming(part.name):
            raw.append(raw_matrix(columns, table))
            _refuse_gaps(raw[-1], names)
    features = Features.fit(Recipe("minmax", plain=True), columns, raw[0], y)
    return PaperData(
        train,
        test,
        categorical,
        names,
        [spelled[key] for key in keys],
        features.transform(raw[0]),
        y,
        features.transform(raw[1]),
        y_test,
    )


def _feature_columns(table: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    found = match_columns(table.columns, names)
    if missing := [name for name in names if name not in found]:
        raise InputError(
            f"it lacks {listing(missing, 6)}; the paper needs UNSW-NB15's partitions, with 45 columns or the cleaned 36"
        )
    return table.select(table[found[name]].alias(name) for name in names)


def _class_numbers(part: Partition, labels: pl.Series, keys: list[str]) -> np.ndarray:
    found = labels.unique().sort().to_list()
    if len(found) < 2:
        raise InputError(f"{part.name} has only one class, {found[0]!r}; the study needs at least two")
    if new := [label for label in found if label_key(label) not in keys]:
        raise InputError(f"{part.name} has {listing(new)}, which the training file lacks; train on more rows")
    return labels.replace_strict(
        {label: keys.index(label_key(label)) for label in found}, return_dtype=pl.Int64
    ).to_numpy()


def _refuse_gaps(raw: np.ndarray, names: list[str]) -> None:
    if not (finite := np.isfinite(raw)).all():
        row, column = np.unravel_index(finite.argmin(), raw.shape)
        raise InputError(
            f"column {names[column]!r}, row {row + 1} is missing or infinite; UNSW-NB15's partitions have no such "
            "cells, so this copy is damaged"
        )


def _refuse_swapped(train: Partition, test: Partition) -> None:
    def counts(part: Partition) -> tuple[int, int | None]:
        labelled = match_columns(part.table.columns, [str(UNSW_NB15.label)])
        return part.table.height, int((part.labels(2) == "Attack").sum()) if labelled else None

    sizes = train.table.height, test.table.height
    if sizes == (_TEST_PARTITION[0], _TRAINING_PARTITION[0]) or counts(train) == _TEST_PARTITION:
        cause = f"--train {train.name} is the official test partition ({_TEST_PARTITION[0]:,} rows)"
    elif counts(test) == _TRAINING_PARTITION:
        cause = f"--test {test.name} is the official training partition ({_TRAINING_PARTITION[0]:,} rows)"
    else:
        return
    raise InputError(
        f"the partitions are the wrong way round: {cause}. Some mirrors have the two names swapped; "
        f"train on the file with {_TRAINING_PARTITION[0]:,} rows and test on the one with {_TEST_PARTITION[0]:,}"
    )
