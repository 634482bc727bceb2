"""All scores of one set of predictions, with intervals from a bootstrap over distinct rows."""

from dataclasses import dataclass, replace

import numpy as np

from qsift.metrics.intervals import Estimate
from qsift.metrics.scores import Ranking, confusion_matrix, confusion_scores, rankings, ratio
from qsift.metrics.threshold import suspicion

_DRAWS = 1000
_SCORE_BINS = 256


@dataclass(frozen=True)
class Predictions:
    """Predictions on distinct (row, label) pairs, each with a weight, such as its number of copies."""

    truth: np.ndarray  # class numbers; those beyond the model's are classes that it does not know
    predicted: np.ndarray
    class_scores: np.ndarray
    weights: np.ndarray
    n_classes: int
    positive: int | None
    benign: int | None

    def where(self, chosen: np.ndarray) -> "Predictions":
        """Some of the rows."""
        names = ("truth", "predicted", "class_scores", "weights")
        return replace(self, **{name: getattr(self, name)[chosen] for name in names})

    def confusion(self) -> np.ndarray:
        return confusion_matrix(self.truth, self.predicted, self.n_classes, self.weights)

    def rankings(self) -> list[Ranking]:
        return rankings(self.truth, self.class_scores, self.positive, self.weights)

    def scores(self) -> dict[str, float]:
        """NaN where a score is undefined, such as ROC-AUC on one class."""
        return {name: float(value) for name, value in self._scores(self.confusion(), self.rankings()).items()}

    def score(self, name: str) -> float:
        """One of `scores`, without the cost of the others."""
        return float(self._scores(self.confusion(), self.rankings() if name.endswith("_auc") else [])[name])

    def recall_at(self, false_alarm_rate: float) -> float:
        """The share of attacks that the best threshold with no more false alarms than this would catch."""
        ranking = Ranking.of(self.truth != self.benign, suspicion(self.class_scores, self.benign), self.weights)
        allowed = np.cumsum(ranking.negatives) <= false_alarm_rate * ranking.negatives.sum()
        return float(ratio(ranking.positives[allowed].sum(), ranking.positives.sum(), np.nan))

    def _scores(self, confusion: np.ndarray, ranked: list[Ranking]) -> dict[str, np.ndarray]:
        values = confusion_scores(confusion, self.positive)
        for name in ("roc_auc", "pr_auc"):
            values[name] = np.mean([getattr(each, name)() for each in ranked] or [np.nan], axis=0)
        if self.positive is not None and not confusion[..., self.positive, :].any():
            values["recall"] = values["f1"] = np.array(np.nan)
        values["false_alarm_rate"] = np.array(np.nan)
        if self.benign is not None:
            benign = confusion[..., self.benign, :]
            values["false_alarm_rate"] = 1 - ratio(benign[..., self.benign], benign.sum(axis=-1), np.nan)
        return values

    def intervals(self, rng: np.random.Generator) -> dict[str, list[float]]:
        """95% intervals by the Bayesian bootstrap, stratified by class.

        Each class also gets half a row of error, Jeffreys' prior, so that a flawless score on a few rows does
        not come out as certain. Each area is resampled from binned scores, and centred on its exact value.
        """
        k = self.n_classes
        totals = np.bincount(self.truth, self.weights, k)
        prior = 0.5 * (1 - np.eye(k)) / (k - 1) * (totals > 0)[:, None]
        unit = ratio(totals, np.bincount(self.truth, minlength=k))[:, None].clip(max=1)
        confusion = _resample(self.truth * k + self.predicted, self.weights, k * k, rng).reshape(-1, k, k)
        confusion += rng.gamma(prior, size=confusion.shape) * unit
        confusion *= ratio(totals, confusion.sum(axis=-1))[..., None]
        classes = (
            np.unique(self.truth[self.truth < self.class_scores.shape[1]]) if self.positive is None else [self.positive]
        )
        binned, ranked = (
            zip(*(self._resample_ranking(each, rng) for each in classes), strict=True) if len(classes) else ((), ())
        )
        exact, coarse = self.scores(), self._scores(self.confusion(), list(binned))
        return {
            name: list(Estimate.from_draws(exact[name], np.clip(draws + exact[name] - coarse[name], -1, 1))[1:])
            for name, draws in self._scores(confusion, list(ranked)).items()
        }

    def _resample_ranking(self, positive: int, rng: np.random.Generator) -> tuple[Ranking, Ranking]:
        scores, is_positive = -self.class_scores[:, positive], self.truth == positive
        steps = np.linspace(0, 1, _SCORE_BINS // 2)
        edges = np.unique(
            np.concatenate([np.quantile(scores[side], steps) for side in (is_positive, ~is_positive) if side.any()])
        )
        cells, n_cells = 2 * np.searchsorted(edges, scores) + is_positive, 2 * len(edges) + 2
        counts, draws = (
            np.bincount(cells, self.weights, n_cells),
            _resample(cells, self.weights, n_cells, rng),
        )
        sides = (
            draws[:, side::2] * ratio(counts[side::2].sum(), draws[:, side::2].sum(axis=1, keepdims=True))
            for side in (1, 0)
        )
        return Ranking(counts[1::2], counts[::2]), Ranking(*sides)


def _resample(cells: np.ndarray, weights: np.ndarray, n_cells: int, rng: np.random.Generator) -> np.ndarray:
    """Draws of each cell's weight, were every distinct row's weight multiplied by an exponential variate.

    A cell is drawn from the gamma law with that sum's mean and variance, which is exact for equal weights
    and costs the same however many rows there are.
    """
    mean, variance = np.bincount(cells, weights, n_cells), np.bincount(cells, weights**2, n_cells)
    return rng.gamma(ratio(mean**2, variance), ratio(variance, mean), (_DRAWS, n_cells))
