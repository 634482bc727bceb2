"""Checking that a loaded pipeline's parts fit together, because compiled code checks no bounds."""

import numpy as np

from qsift.kernels.base import SupportVectors
from qsift.kernels.fidelity import Observables
from qsift.kernels.held import SupportRows
from qsift.model.features import Features
from qsift.model.pipeline import Pipeline
from qsift.model.profile import N_QUANTILES
from qsift.model.trees import Trees
from qsift.svm.machine import Machine


def check_pipeline(pipeline: Pipeline) -> None:
    """Raise `ValueError` unless every shape matches and every index is in range."""
    n_columns, classes = len(pipeline.columns), pipeline.classes
    n_classes = len(classes.labels)
    _require(n_classes >= 2 and classes.benign in (None, *range(n_classes)))
    _require(classes.positive in ((0, 1) if n_classes == 2 else (None,)))
    _numbers(pipeline.profile.quantiles, n_columns, N_QUANTILES)
    _numbers(pipeline.profile.missing, n_columns)
    _require(pipeline.profile.hashes.ndim == 1 and len(pipeline.profile.hashes) > 0)
    n_levels = sum(len(column.levels or ()) for column in pipeline.columns)
    _indices(pipeline.profile.level_rows, 0, 2**62, n_levels)
    _check_features(pipeline.features, n_columns)
    if isinstance(pipeline.head, Trees):
        _check_trees(pipeline.head, len(pipeline.features), n_classes)
    elif isinstance(pipeline.head, Machine):
        _check_machine(pipeline.head, len(pipeline.features))


def _require(condition: object) -> None:
    if not condition:
        raise ValueError("its parts do not fit together")


def _numbers(array: np.ndarray, *shape: int) -> None:
    _require(array.dtype == np.float64 and array.shape == shape and np.isfinite(array).all())


def _indices(array: np.ndarray, low: int, high: int, *shape: int) -> None:
    _require(array.dtype == np.int64 and array.shape == shape and ((low <= array) & (array < high)).all())


def _check_features(features: Features, n_columns: int) -> None:
    n_curves, n_points = len(features.sources), len(features.xs)
    _indices(features.sources, 0, n_columns, n_curves)
    _indices(features.starts, 0, n_points + 1, n_curves + 1)
    _require(len(features) > 0 and (np.diff(features.starts) > 0).all())
    for array, length in (
        (features.xs, n_points),
        (features.ys, n_points),
        (features.if_missing, n_curves),
        (features.slopes, n_curves),
    ):
        _numbers(array, length)
    if features.projection is not None:
        _numbers(features.projection, n_curves + 1, len(features))


def _check_trees(trees: Trees, n_features: int, n_classes: int) -> None:
    n_nodes = len(trees.feature)
    _indices(trees.roots, 0, n_nodes, len(trees.roots))
    _indices(trees.feature, -1, n_features, n_nodes)
    _indices(trees.children, 0, n_nodes, n_nodes, 2)
    _numbers(trees.threshold, n_nodes)
    _numbers(trees.leaves, len(trees.leaves), n_classes)
    _numbers(trees.base, n_classes)
    forward = trees.children > np.arange(n_nodes)[:, None]
    _require(np.where(trees.feature[:, None] < 0, trees.children < len(trees.leaves), forward).all())


def _check_machine(machine: Machine, n_features: int) -> None:
    n_pairs, width = machine.n_classes * (machine.n_classes - 1) // 2, machine.kernel.width(n_features)
    _numbers(machine.intercepts, n_pairs)
    if isinstance(machine.scorer, Observables):
        _numbers(machine.scorer.triangles, n_pairs * width, width)
    elif isinstance(machine.scorer, SupportVectors | SupportRows):
        rows = machine.scorer.rows
        _numbers(rows.view(np.float64) if rows.dtype.kind == "c" else rows, len(rows), width)
        _numbers(machine.scorer.weights.data, len(machine.scorer.weights.indices))
        machine.scorer.weights.check_format(full_check=True)
