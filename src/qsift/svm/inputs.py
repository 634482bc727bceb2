"""Checking the labels and weights of a training set."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_array

from qsift.runtime.checks import encode_labels
from qsift.runtime.errors import InputError, TooLargeError

MAX_CLASSES = 1000


class Targets(NamedTuple):
    """Labels as numbers, and the weight that each row has in the loss."""

    classes: np.ndarray  # those with any weight, sorted
    codes: np.ndarray  # a row's place in `classes`; -1 if its class has no weight
    class_weight: np.ndarray
    sample_weight: np.ndarray | None
    weights: np.ndarray  # class weight times sample weight


def check_targets(y: np.ndarray, class_weight: Any, sample_weight: Any) -> Targets:
    """Encode `y`, and combine the two kinds of weight."""
    classes, codes = encode_labels(y)
    if len(classes) > MAX_CLASSES:
        raise TooLargeError(
            f"y has {len(classes):,} classes, and the limit is {MAX_CLASSES:,}; is it really the label?"
        )
    per_class = _usable("class_weight", _class_weights(class_weight, classes.tolist(), np.bincount(codes)))
    weights = per_class[codes]
    if sample_weight is not None:
        if np.isscalar(sample_weight):
            sample_weight = np.full(len(y), sample_weight)
        sample_weight = check_array(sample_weight, dtype=np.float64, ensure_2d=False, input_name="sample_weight")
        if sample_weight.shape != y.shape:
            raise InputError(f"sample_weight has shape {sample_weight.shape}, but there are {len(y)} rows")
        weights *= _usable("sample_weight", sample_weight)
    present = np.bincount(codes, weights) > 0
    if not present.any():
        raise InputError("the weights of all rows are zero; give at least two classes some weight")
    if present.sum() < 2:
        raise InputError(
            f"y has only one class{'' if present.all() else ' with any weight'}, "
            f"{classes[present].tolist()[0]!r}; training needs at least two classes"
        )
    renumbered = np.where(present, np.cumsum(present) - 1, -1)[codes]
    return Targets(classes[present], renumbered, per_class[present], sample_weight, weights)


def _class_weights(class_weight: Any, classes: list[Any], sizes: np.ndarray) -> np.ndarray:
    if isinstance(class_weight, str) and class_weight == "balanced":
        return sizes.sum() / (len(sizes) * sizes)
    given = {} if class_weight is None else class_weight
    if not isinstance(given, Mapping):
        raise InputError(f"class_weight must be 'balanced' or a mapping from class to weight, got {given!r}")
    # A fold of a cross-validation may lack a class, so a stray key is a mistake only if a class has none.
    if (stray := [key for key in given if key not in classes]) and any(label not in given for label in classes):
        raise InputError(f"class_weight names {stray[0]!r}, which is not in y; the classes are {classes}")
    return np.array([given.get(label, 1.0) for label in classes], dtype=np.float64)


def _usable(name: str, weights: np.ndarray) -> np.ndarray:
    if not (good := np.isfinite(weights) & (weights >= 0)).all():
        raise InputError(f"{name} must be finite and not negative, got {weights[~good][0]}")
    return weights
