"""Random undersampling."""

from typing import Any

import numpy as np

from qsift.balance.base import PerClass, Undersampler


class RandomSampler(Undersampler):
    """Keeps rows drawn uniformly, without replacement. It never reads `X`, which may hold text or NaN.

    Parameters
    ----------
    per_class : int or mapping, optional
        Rows to keep of every class, or of each class named; a class not named, or with too few rows,
        is kept whole. By default, the size of the smallest class.
    random_state : int, RandomState or Generator, optional

    Attributes
    ----------
    sample_indices_ : ndarray
        Positions of the rows kept, class by class.

    Examples
    --------
    >>> RandomSampler(random_state=0).fit_resample([[1], [2], [3], [4]], [0, 0, 0, 1])[1]
    array([0, 1])
    """

    def __init__(self, per_class: PerClass = None, random_state: Any = None) -> None:
        self.per_class = per_class
        self.random_state = random_state

    def _select(self, X: Any, members: list[np.ndarray], counts: list[int]) -> list[np.ndarray]:
        rng = np.random.default_rng(self.random_state)
        return [np.sort(rng.choice(rows, count, replace=False)) for rows, count in zip(members, counts, strict=True)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.no_validation = tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags
