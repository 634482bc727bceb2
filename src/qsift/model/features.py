"""From raw numbers and category codes to a model's features, learned from the training rows alone."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from qsift.model.angles import Learning
from qsift.model.columns import Column
from qsift.model.relevance import class_profiles, enough_rows, evidence, information
from qsift.runtime.checks import whole_number
from qsift.runtime.errors import InputError
from qsift.runtime.jit import compiled, frozen
from qsift.runtime.threads import map_tiles, serial_blas

SCALINGS = ("quantile", "minmax", "standard")
_N_QUANTILES = 256
_LEAST_STRETCH = 0.2  # a feature that says nothing alone may still matter beside others
_MOST_ANGLES = 128
_TOGETHER = 64
_FARTHEST = 1e6  # a scaled value is cut off here, so that one absurd cell cannot overflow a kernel


@dataclass(frozen=True)
class Recipe:
    """How features are made."""

    scaling: str = "quantile"
    select: int | None = None
    pca: int | None = None
    weigh: bool = False  # stretch each feature by how much it says about the class
    plain: bool = False  # the paper's way: categories by sorted order, and each column exactly one feature
    learning: Learning | None = None  # then `select` counts angles

    def __post_init__(self) -> None:
        if self.scaling not in SCALINGS:
            raise InputError(f"scaling must be one of {', '.join(SCALINGS)}; got {self.scaling!r}")
        for name in ("select", "pca"):
            if getattr(self, name) is not None:
                whole_number(name, getattr(self, name))


class _Curve(NamedTuple):
    """One feature as a piecewise linear function of one column."""

    source: int
    xs: np.ndarray
    ys: np.ndarray
    if_missing: float
    slope: float = 0.0  # beyond the first and the last point

    def stretched(self, factor: float, shift: float = 0.0) -> "_Curve":
        ys, if_missing = self.ys * factor + shift, self.if_missing * factor + shift
        return self._replace(ys=ys, if_missing=if_missing, slope=self.slope * factor)


@dataclass(frozen=True)
class Features:
    """Curves in flat arrays, and an optional projection. Feature j owns the points `starts[j]:starts[j + 1]`."""

    sources: np.ndarray
    starts: np.ndarray
    xs: np.ndarray
    ys: np.ndarray
    if_missing: np.ndarray
    slopes: np.ndarray
    projection: np.ndarray | None = None  # (curves + 1, components); the last row is added

    @classmethod
    def _of(cls, curves: list[_Curve]) -> "Features":
        sources, xs, ys, if_missing, slopes = zip(*curves, strict=True)
        starts = np.cumsum([0, *map(len, xs)])
        return cls(
            np.array(sources),
            starts,
            np.concatenate(xs),
            np.concatenate(ys),
            np.array(if_missing),
            np.array(slopes),
        )

    @classmethod
    def fit(cls, recipe: Recipe, columns: list[Column], raw: np.ndarray, y: np.ndarray) -> "Features":
        """Learn the features from raw training rows and their class numbers."""
        curves = [
            curve for index, column in enumerate(columns) for curve in _curves(recipe, column, index, raw[:, index], y)
        ]
        if not recipe.plain:
            curves = _without_repeats([curve for curve in curves if np.ptp(np.r_[curve.ys, curve.if_missing])], raw)
        if not curves:
            raise InputError("every feature column is constant, so there is nothing to learn from")
        if not recipe.learning and sum(len(curve.xs) > 1 for curve in curves) == recipe.select:
            curves = [curve for curve in curves if len(curve.xs) > 1]  # a flag for gaps must not displace a column
        count = recipe.select or min(_MOST_ANGLES, round(1.4 * len(curves)))
        if recipe.learning and not recipe.pca:
            numbers = dict.fromkeys(curve.source for curve in curves if columns[curve.source].levels is None)
            curves += [curve for source in numbers for curve in _evidence_curves(source, raw[:, source], y)]
            recipe = replace(recipe, select=4 * max(count, _MOST_ANGLES))
        if recipe.weigh or (recipe.select or len(curves)) < len(curves):
            rows = enough_rows(y)
            merit = np.array([information(values, y[rows]) for values in cls._of(curves).transform(raw[rows]).T])
            if recipe.weigh and merit.max() > 0:
                stretches = _LEAST_STRETCH + (1 - _LEAST_STRETCH) * (merit / merit.max())
                curves = [curve.stretched(factor) for curve, factor in zip(curves, stretches, strict=True)]
            curves = [curves[index] for index in np.sort(np.argsort(-merit, kind="stable")[: recipe.select])]
        features = cls._of(curves)
        if recipe.pca is not None:
            features = replace(features, projection=_principal_axes(features.transform(raw), recipe.pca))
        if recipe.learning is None:
            return features
        rows = enough_rows(y)
        angles = recipe.learning.fit(features.transform(raw[rows]), y[rows], len(features) if recipe.pca else count)
        if features.projection is None:
            return cls._of([curves[source].stretched(*line) for source, *line in zip(*angles, strict=True)])
        projection = features.projection[:, angles.sources] * angles.scales
        projection[-1] += angles.offsets
        return replace(features, projection=projection)

    def __len__(self) -> int:
        return len(self.sources) if self.projection is None else self.projection.shape[1]

    def levels(self, columns: list[Column]) -> dict[int, np.ndarray]:
        """For each feature that stands for a category, the values it can take, sorted."""
        return {
            feature: np.unique(self.ys[self.starts[feature] : self.starts[feature + 1]])
            for feature, source in enumerate(self.sources)
            if columns[source].levels is not None and self.projection is None
        }

    def transform(self, raw: np.ndarray) -> np.ndarray:
        """The features of raw rows; all are finite."""
        out = np.empty((len(raw), len(self.sources)))
        arrays = [frozen(a) for a in (self.sources, self.starts, self.xs, self.ys, self.if_missing, self.slopes)]
        raw = frozen(np.ascontiguousarray(raw))
        map_tiles(lambda start, stop: _follow_curves(*arrays, raw[start:stop], out[start:stop]), len(raw), 4096)
        if self.projection is None:
            return out
        with serial_blas():
            return out @ self.projection[:-1] + self.projection[-1]


def _curves(recipe: Recipe, column: Column, source: int, values: np.ndarray, y: np.ndarray) -> list[_Curve]:
    if column.levels is None or recipe.plain:
        curve = _scaling_curve(recipe.scaling, source, values)
        if recipe.plain or not np.isnan(values).any() or np.isnan(values).all():
            return [curve]
        return [
            curve,
            _Curve(source, np.zeros(1), np.zeros(1), if_missing=1.0),
        ]  # that a value is missing may matter
    slots = values.astype(np.int64) + 1  # unseen levels come first
    places = class_profiles(slots, y, len(column.levels) + 1)
    scale = _scaling_curve(recipe.scaling, source, places[slots])
    scaled = np.interp(places, scale.xs, scale.ys)
    return [_Curve(source, np.arange(-1.0, len(column.levels)), scaled, scaled[0])]


def _evidence_curves(source: int, values: np.ndarray, y: np.ndarray) -> list[_Curve]:
    xs, places = evidence(values, y)
    if len(xs) < 3 or not np.ptp(places):  # through two points, it would only repeat the column
        return []
    ys = (places - places.min()) / np.ptp(places)
    return [_Curve(source, xs, ys, float(np.interp(np.median(values[np.isfinite(values)]), xs, ys)))]


def _scaling_curve(scaling: str, source: int, values: np.ndarray) -> _Curve:
    ordered = np.sort(np.clip(values[np.isfinite(values)], -1e150, 1e150))
    if not len(ordered) or ordered[0] == ordered[-1]:
        return _Curve(source, np.r_[ordered[:1], 0.0][:1], np.zeros(1), 0.0, float(scaling != "quantile"))
    if scaling == "quantile":
        xs = np.unique(ordered[np.linspace(0, len(ordered) - 1, _N_QUANTILES).round().astype(int)])
        # A repeated value sits at the middle of its ranks, and straight lines join the points, so nothing jumps.
        ranks = (np.searchsorted(ordered, xs, "left") + np.searchsorted(ordered, xs, "right")) / 2
        ys, slope = (ranks - ranks[0]) / (ranks[-1] - ranks[0]), 0.0
    else:
        xs = ordered[[0, -1]]
        centre, spread = (xs[0], xs[1] - xs[0]) if scaling == "minmax" else (ordered.mean(), ordered.std())
        slope = 1 / max(spread, 1e-150)
        ys = (xs - centre) * slope
    return _Curve(source, xs, ys, float(np.interp(ordered[len(ordered) // 2], xs, ys)), slope)


def _without_repeats(curves: list[_Curve], raw: np.ndarray) -> list[_Curve]:
    """Of the flags for columns that are always missing together, keep the first."""
    kept: dict[int | bytes, _Curve] = {}
    for index, curve in enumerate(curves):
        kept.setdefault(np.isnan(raw[:, curve.source]).tobytes() if len(curve.xs) == 1 else index, curve)
    return list(kept.values())


def _principal_axes(X: np.ndarray, count: int) -> np.ndarray:
    """An affine map to the leading components, in one common unit: the first spans 0 to 1."""
    from sklearn.decomposition import PCA

    with serial_blas():
        pca = PCA(min(count, *X.shape), svd_solver="covariance_eigh").fit(X)
        projected = X @ pca.components_.T
    return np.vstack([pca.components_.T, -projected.min(axis=0)]) / np.ptp(projected[:, 0])


@compiled
def _follow_curves(
    sources: np.ndarray,
    starts: np.ndarray,
    xs: np.ndarray,
    ys: np.ndarray,
    if_missing: np.ndarray,
    slopes: np.ndarray,
    raw: np.ndarray,
    out: np.ndarray,
) -> None:
    # A block of rows descends one curve together, so the processor overlaps the steps of their searches.
    found = np.empty(_TOGETHER, dtype=np.uint64)
    cells = np.empty(_TOGETHER)
    for top in range(0, len(raw), _TOGETHER):
        height = np.uint64(min(_TOGETHER, len(raw) - top))
        block, results = raw[top:], out[top:]
        for feature in range(len(sources)):
            first, last = np.uint64(starts[feature]), np.uint64(starts[feature + 1] - 1)
            for row in range(height):
                cells[row], found[row] = block[row, np.uint64(sources[feature])], first
            count = last - first
            while count > 1:
                half = count >> np.uint64(1)
                for row in range(height):
                    found[row] += half * np.uint64(xs[found[row] + half] <= cells[row])
                count -= half
            for row in range(height):
                x, at = cells[row], found[row]
                after = min(at + np.uint64(1), last)
                inside = ys[at] + (ys[after] - ys[at]) * ((x - xs[at]) / (xs[after] - xs[at]))
                end = first if x <= xs[first] else last
                beyond = 0.0 if np.isinf(x) else slopes[feature] * (x - xs[end])  # infinity counts as the extreme seen
                outside = min(max(ys[end] + beyond, -_FARTHEST), _FARTHEST)
                value = inside if (xs[first] < x) & (x < xs[last]) else outside
                results[row, feature] = if_missing[feature] if x != x else value
