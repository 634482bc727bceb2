"""What all undersamplers share: the counts to keep, and giving rows back in the caller's own container."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from qsift.runtime.checks import encode_labels, label_vector, whole_number
from qsift.runtime.errors import InputError

PerClass = int | Mapping[Any, int] | None


class Undersampler(BaseEstimator, ABC):
    """Keeps some rows of each class, and invents none. It fits imbalanced-learn's pipelines."""

    per_class: PerClass

    @abstractmethod
    def _select(self, X: Any, members: list[np.ndarray], counts: list[int]) -> list[np.ndarray]:
        """Choose `counts[c]` of the rows `members[c]` for each class c. No count exceeds its class."""

    def fit(self, X: Any, y: Any) -> Self:
        """Choose the rows, and note them in `sample_indices_`."""
        X = _as_table(X)
        validate_data(self, X, skip_check_array=True)
        classes, codes = encode_labels(label_vector(y, X.shape[0]))
        if len(classes) < 2:
            raise InputError(f"balancing needs at least two classes, but y has {len(classes)} class(es)")
        sizes = np.bincount(codes)
        members = np.split(np.argsort(codes, kind="stable"), np.cumsum(sizes)[:-1])
        counts = np.minimum(self._wanted(classes.tolist(), sizes.tolist()), sizes).tolist()
        self.sample_indices_ = np.concatenate(self._select(X, members, counts))
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """The chosen rows of `X` and `y`, class by class. A pandas or Polars frame stays one."""
        rows = self.fit(X, y).sample_indices_
        return _take(_as_table(X), rows), _take(y if hasattr(y, "shape") else np.asarray(y), rows)

    def _wanted(self, classes: list[Any], sizes: list[int]) -> list[int]:
        if self.per_class is None:
            return [min(sizes)] * len(classes)
        if not isinstance(self.per_class, Mapping):
            return [min(whole_number("per_class", self.per_class), max(sizes))] * len(classes)
        if unknown := [label for label in self.per_class if label not in classes]:
            raise InputError(f"per_class names {unknown[0]!r}, which is not in y; the classes are {classes}")
        return [
            whole_number(f"per_class[{label!r}]", self.per_class.get(label, size), least=0)
            for label, size in zip(classes, sizes, strict=True)
        ]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _as_table(X: Any) -> Any:
    if issparse(X):
        return X.tocsr()
    if hasattr(X, "shape"):
        return X
    table = np.asarray(X)
    return np.asarray(X, dtype=object) if table.dtype.kind == "U" else table  # numbers beside text stay numbers


def _take(table: Any, rows: np.ndarray) -> Any:
    return table.iloc[rows] if hasattr(table, "iloc") else table[rows]
