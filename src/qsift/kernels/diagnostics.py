"""Whether a kernel can help, judged before any training."""

import math
from typing import Any

import numpy as np

from qsift.kernels.base import Kernel, fitted_copy
from qsift.kernels.classical import RBFKernel
from qsift.kernels.objectives import centred, misalignment
from qsift.runtime.checks import encode_labels, finite_matrix, label_vector
from qsift.runtime.distinct import distinct_rows
from qsift.runtime.errors import InputError
from qsift.runtime.threads import serial_blas

MOST_ROWS = 400
_RIDGE = 0.01
_RIVAL_WIDTHS = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0)  # gamma, in units of one over the features' total variance
_RESOLUTION = 0.1


def sample_rows(X: np.ndarray, y: np.ndarray, most: int = MOST_ROWS) -> np.ndarray:
    """Distinct rows, as many of each class. They come in the order of their hashes, which is as good as random."""
    first = distinct_rows(X, y).first
    return np.concatenate([first[y[first] == label][: max(2, most // len(np.unique(y)))] for label in np.unique(y)])


def concentration(gram: np.ndarray) -> dict[str, float]:
    """The mean and the standard deviation of the entries off the diagonal."""
    entries = gram[np.triu_indices(len(gram), 1)]
    return {"mean": float(entries.mean()), "spread": float(entries.std())}


def diagnose(kernel: Kernel, X: Any, y: Any, classical: Kernel | None = None) -> dict[str, Any]:
    """Measure a kernel on up to 400 distinct rows, as many of each class.

    Returns
    -------
    dict
        `rows`; the centred `alignment` with the labels; the `spectrum` of the centred matrix, summing to one, and
        its `effective_rank`, the exponential of its entropy; the `mean` and `spread` of the entries; the
        `geometric_difference` from `classical`, or from the closest of six Gaussian kernels; and for a fidelity
        kernel the `shots` at which an entry's error is a tenth of the spread.

    Examples
    --------
    >>> from qsift import QRA, FidelityKernel
    >>> X = np.random.default_rng(0).random((100, 2))
    >>> round(diagnose(FidelityKernel(QRA(1)), X, X[:, 0] > 0.5)["effective_rank"])
    1
    """
    X = finite_matrix(X)
    classes, codes = encode_labels(label_vector(y, len(X)))
    if len(classes) < 2:
        raise InputError("y has only one class; the diagnostics need at least two")
    rows = sample_rows(X, codes)
    X, codes, unit = X[rows], codes[rows], 1 / max(X[rows].var(axis=0).sum(), 1e-12)
    with serial_blas():
        gram = fitted_copy(kernel, X)(X)
        spectrum = np.linalg.eigvalsh(centred(gram))[::-1].clip(min=1e-300)
        rivals = [fitted_copy(classical, X)] if classical else [RBFKernel(width * unit) for width in _RIVAL_WIDTHS]
        root = _function_of(gram, np.sqrt)
        difference = min(_geometric_difference(root, rival(X)) for rival in rivals)
    spectrum /= spectrum.sum()
    entries, chances = concentration(gram), gram[np.triu_indices(len(gram), 1)]
    resolvable = hasattr(kernel, "observables") and entries["spread"] > 1e-12
    noise = np.mean(chances * (1 - chances))
    return {
        "rows": len(rows),
        "alignment": -misalignment(gram, codes).value,
        "spectrum": spectrum.tolist(),
        "effective_rank": float(np.exp(-spectrum @ np.log(spectrum))),
        **entries,
        "geometric_difference": difference,
        "shots": max(1, math.ceil(noise / (_RESOLUTION * entries["spread"]) ** 2)) if resolvable else None,
    }


def _function_of(gram: np.ndarray, function: Any) -> np.ndarray:
    """Of a matrix scaled to a mean diagonal of one."""
    values, vectors = np.linalg.eigh(gram / gram.diagonal().mean())
    return (vectors * function(values.clip(min=0))) @ vectors.T


def _geometric_difference(root: np.ndarray, classical: np.ndarray) -> float:
    """Huang et al.'s regularised g = |sqrt(Q) sqrt(C) (C + ridge)^-1|, in the spectral norm (arXiv:2011.01938)."""
    product = root @ _function_of(classical, lambda values: np.sqrt(values) / (values + _RIDGE))
    return float(np.sqrt(np.linalg.eigvalsh(product @ product.T)[-1]))
