"""imbalanced-learn's oversamplers, made safe for tiny classes."""

from contextlib import suppress

import numpy as np

from qsift.runtime.memory import require_memory

METHODS = ("oversample", "smote", "adasyn")
_NEIGHBOURS = 5


def oversample(
    method: str, X: np.ndarray, y: np.ndarray, per_class: int | None, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Grow each class to `per_class` rows, by default to the largest class's size. The given rows come first.

    A class of one row is repeated, and one that ADASYN finds no boundary for gets SMOTE.
    """
    from imblearn.over_sampling import ADASYN, SMOTE, RandomOverSampler

    sizes = np.bincount(y)
    wanted = per_class or int(sizes.max())
    require_memory(4 * wanted * len(sizes) * X.shape[1] * 8, f"{wanted:,} rows a class", "lower per_class")
    parts = [(X, y)]
    for label in np.flatnonzero((sizes > 0) & (sizes < wanted)).tolist():
        options = {"sampling_strategy": {label: wanted}, "random_state": seed}
        neighbours, grown = min(_NEIGHBOURS, int(sizes[label]) - 1), None
        if method == "adasyn" and neighbours:
            with suppress(RuntimeError, ValueError):
                grown = ADASYN(n_neighbors=neighbours, **options).fit_resample(X, y)
        if grown is None:
            synthesise = method != "oversample" and neighbours
            grown = (
                SMOTE(k_neighbors=neighbours, **options) if synthesise else RandomOverSampler(**options)
            ).fit_resample(X, y)
        parts.append((grown[0][len(y) :], grown[1][len(y) :]))
    return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])
