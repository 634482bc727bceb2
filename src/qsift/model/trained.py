"""A trained encoding on its own, for scikit-learn's pipelines."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from qsift.kernels.base import Kernel, fitted_copy
from qsift.kernels.objectives import OBJECTIVES
from qsift.model.angles import Learning
from qsift.model.columns import Column
from qsift.model.features import Features, Recipe
from qsift.model.names import Model
from qsift.runtime.checks import checked_features, encode_labels, label_vector, whole_number
from qsift.runtime.errors import InputError


class TrainedEncoding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Learns, from labelled rows, the angles to feed a kernel. Put it ahead of a `KernelSVC` with the same kernel.

    Each angle is a learned scale and offset of one column's quantile, or of its evidence: the mix of classes near
    that value. It also learns which of these to use, and in which order.

    Parameters
    ----------
    kernel : Kernel
    n_angles : int, optional
        By default, as many as a circuit of fixed size takes, or else two fifths more than `X` has columns.
    objective : {"validation", "alignment"}, default="validation"
        The leave-one-out loss of kernel ridge regression, or the centred kernel-target alignment.
    random_state : int, default=0

    Attributes
    ----------
    sources_ : ndarray of shape (n_angles,)
        The column behind each angle.

    Examples
    --------
    >>> from qsift import FidelityKernel, ZZEncoding
    >>> X = np.random.default_rng(0).random((200, 6))
    >>> TrainedEncoding(FidelityKernel(ZZEncoding()), n_angles=2).fit(X, X[:, 4] > 0.5).sources_
    array([4, 4])
    """

    def __init__(
        self, kernel: Kernel, n_angles: int | None = None, objective: str = "validation", random_state: int = 0
    ) -> None:
        self.kernel = kernel
        self.n_angles = n_angles
        self.objective = objective
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        if self.objective not in OBJECTIVES:
            raise InputError(f"objective must be 'validation' or 'alignment', got {self.objective!r}")
        X = checked_features(self, X, reset=True)
        classes, codes = encode_labels(label_vector(y, len(X)))
        if len(classes) < 2:
            raise InputError("y has only one class; training an encoding needs at least two")
        kernel = fitted_copy(self.kernel, np.linspace(0, 1, 3 * X.shape[1]).reshape(3, -1))  # like scaled features
        encoding, seed = getattr(kernel, "encoding", None), whole_number("random_state", self.random_state, 0)
        count = self.n_angles or (encoding and Model.of(encoding).capacity)
        recipe = Recipe(select=count, weigh=True, learning=Learning("", kernel, self.objective, seed=seed))
        self.features_ = Features.fit(recipe, [Column("")] * X.shape[1], X, codes)
        self.sources_ = self.features_.sources
        self._n_features_out = len(self.sources_)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The angles of each row."""
        check_is_fitted(self)
        return self.features_.transform(checked_features(self, X, reset=False))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
