"""Checks of parameters and arrays, with messages that name the value at fault."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from qsift.runtime.errors import InputError


def whole_number(name: str, value: Any, least: int = 1) -> int:
    """Return `value` as an int, if it is a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, got {value!r}")
    return int(value)


def positive_number(name: str, value: Any) -> float:
    """Return `value` as a float, if it is finite and above zero."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{name} must be a finite number above 0, got {value!r}")
    return float(value)


def finite_matrix(X: Any, name: str = "X") -> np.ndarray:
    """Return `X` as a C-ordered float64 matrix of finite numbers, without a copy if it is one already."""
    # check_array takes as long as simulating a thousand rows, so a ready matrix goes around it.
    if not (type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size):
        X = check_array(X, dtype=np.float64, order="C", ensure_all_finite=False, input_name=name)
    X = np.ascontiguousarray(X)
    with np.errstate(all="ignore"):
        suspect = not np.isfinite(X.sum())
    if suspect and not (finite := np.isfinite(X)).all():
        row, column = np.unravel_index(finite.argmin(), X.shape)
        value = "NaN" if np.isnan(X[row, column]) else "infinity"
        raise InputError(
            f"{name} contains {value} at row {row}, column {column} (counting from 0); "
            "fill in or remove such values first"
        )
    return X


def checked_features(estimator: Any, X: Any, reset: bool) -> np.ndarray:
    """`finite_matrix`, with the number and names of the columns recorded on, or held against, the estimator."""
    if type(X) is np.ndarray and not hasattr(estimator, "feature_names_in_"):
        rows = finite_matrix(X)
        if reset:
            estimator.n_features_in_ = rows.shape[1]
        if rows.shape[1] == estimator.n_features_in_:
            return rows
    options = {"dtype": np.float64, "order": "C", "ensure_all_finite": False}
    return finite_matrix(validate_data(estimator, X, reset=reset, **options))


def label_vector(y: Any, n_rows: int) -> np.ndarray:
    """Return `y` as a vector with a label for each of `n_rows`."""
    if y is None:
        raise InputError("training requires y to be passed, but the target y is None")
    if not (type(y) is np.ndarray and y.ndim == 1):
        y = column_or_1d(y, warn=True)
    if len(y) != n_rows:
        raise InputError(f"inconsistent numbers of samples: X has {n_rows:,} rows and y has {len(y):,} labels")
    return y


def encode_labels(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes of a vector of labels, and each row's place among them."""
    if y.dtype == object:  # sorting Python objects is slow, and fails obscurely on a missing one
        places: dict[Any, int] = {}
        codes = np.fromiter((places.setdefault(label, len(places)) for label in y), np.int64, len(y))
        for label, place in places.items():
            if not isinstance(label, str | Real) or label != label:
                raise InputError(f"y has no usable label at row {np.argmax(codes == place)}: got {label!r}")
        if len({isinstance(label, str) for label in places}) > 1:
            raise InputError("y mixes text and numbers; use one kind of label")
        classes, order = np.unique(np.array(list(places), dtype=object), return_inverse=True)
        check_classification_targets(classes[:1])
        return classes, order[codes]
    if y.dtype.kind == "f" and not (finite := np.isfinite(y)).all():
        raise InputError(f"y contains NaN or infinity at row {finite.argmin()}; every row needs a label")
    if y.dtype.kind not in "biuU":
        check_classification_targets(y)
    classes = np.unique(y)
    return classes, np.searchsorted(classes, y)
