"""What a study's trials run on. The search gets a `Pool`, which holds no test row."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from qsift.metrics.evaluation import Predictions
from qsift.model.balancing import Balanced, Balancing
from qsift.model.columns import Column
from qsift.model.detector import Detector
from qsift.model.features import Features, Recipe
from qsift.model.names import Model
from qsift.model.pipeline import Classes
from qsift.model.plan import Rows, TrainingPlan
from qsift.model.tuning import bandwidth_grid
from qsift.runtime.fingerprint import fingerprint
from qsift.runtime.seeds import seeds_for
from qsift.runtime.threads import shared
from qsift.study.store import Outcome
from qsift.study.workflow.criterion import RECALL_AT_RATE
from qsift.study.workflow.splits import Fold, Splitter


class Part(NamedTuple):
    """Some of the pool: the training side of a "fold", a random "half", or "all"."""

    kind: str
    number: int = 0


WHOLE = Part("all")


@dataclass(frozen=True)
class Learn:
    """The step that learns a trained encoding's features on a part."""

    recipe: Recipe
    part: Part

    def run(self, material: "Pool | Exam") -> Outcome:
        pool = material.pool if isinstance(material, Exam) else material
        return {"features": pool.features(self.recipe, self.part)[0]}


class Pool:
    """The training rows that the search uses. Trials share the features and samples made from them."""

    def __init__(
        self,
        columns: list[Column],
        classes: Classes,
        rows: Rows,
        class_rows: np.ndarray,
        splitter: Splitter,
        folds: list[Fold],
        alarm_share: float | None,
        seed: int,
        circuits: dict[Model, Any],  # those from files, whose names say nothing of their content
    ) -> None:
        self.columns, self.classes, self.rows, self.splitter, self.folds = columns, classes, rows, splitter, folds
        self.class_rows = class_rows  # of all training rows, which the pool stands for
        self.alarm_share = alarm_share  # of benign rows, that a certified threshold will let through
        self.seed = seed
        self.identity = fingerprint(
            [asdict(column) for column in columns],
            [classes.positive, classes.benign, splitter.kind, alarm_share, seed, circuits],
            *(rows.raw, rows.y, rows.groups, class_rows, splitter.units),
            *(side for fold in folds for side in fold),
        )
        self.groundwork: dict[Learn, Outcome] = {}
        self._start_caches()

    def _start_caches(self) -> None:
        self.features = shared(self._features, 48)
        self._grids = shared(self._grid, 256)
        self._balanced = shared(self._balance, 16)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not callable(value)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._start_caches()

    def rng(self, purpose: str, *numbers: int) -> np.random.Generator:
        return np.random.default_rng(seeds_for(self.seed, purpose, *numbers))

    def members(self, part: Part) -> np.ndarray:
        if part.kind == "half":
            return self.splitter.half(self.rows, self.rng("half", part.number))
        return self.folds[part.number][0] if part.kind == "fold" else np.arange(len(self.rows.y))

    def _features(self, recipe: Recipe, part: Part) -> tuple[Features, np.ndarray]:
        """Features learned on a part, and their values for the whole pool."""
        if learned := self.groundwork.get(Learn(recipe, part)):
            features = learned["features"]
        else:
            members = self.members(part)
            features = Features.fit(recipe, self.columns, self.rows.raw[members], self.rows.y[members])
        return features, features.transform(self.rows.raw)

    def _balance(self, recipe: Recipe, balancing: Balancing, part: Part) -> Balanced:
        (features, X), members = self.features(recipe, part), self.members(part)
        return balancing.apply(X[members], self.rows.y[members], self.class_rows, features.levels(self.columns))

    def prepared(self, plan: TrainingPlan, part: Part) -> tuple[Features, np.ndarray, Balanced]:
        """`plan.prepare` on a part, with the features of the whole pool."""
        return *self.features(plan.full_recipe, part), self._balanced(plan.full_recipe, plan.full_balancing, part)

    def bandwidths(self, plan: TrainingPlan) -> list[float]:
        return self._grids(plan.model, plan.full_recipe)

    def _grid(self, model: Model, recipe: Recipe) -> list[float]:
        return bandwidth_grid(model, lambda: self.features(recipe, WHOLE)[1])

    @cached_property
    def class_sizes(self) -> np.ndarray:
        """The rows of each class that every fold can train on, from the smallest class."""
        counts = [np.bincount(self.rows.y[fit], minlength=len(self.class_rows)) for fit, _ in self.folds]
        return np.sort(np.min(counts, axis=0))

    def predictions(self, y: np.ndarray, class_scores: np.ndarray, weights: np.ndarray) -> Predictions:
        positive, benign = self.classes.positive, self.classes.benign
        predicted = class_scores.argmax(axis=1)
        if positive is not None:  # as `Pipeline` has it: a score of exactly zero is no alert
            predicted = np.where(class_scores[:, positive] > 0, positive, 1 - positive)
        return Predictions(y, predicted, class_scores, weights, len(self.class_rows), positive, benign)

    def validation_scores(self, fold: int, class_scores: np.ndarray) -> dict[str, float]:
        y = self.rows.y[self.folds[fold][1]]
        return self.scores(self.predictions(y, class_scores, np.ones(len(y))))

    def scores(self, predictions: Predictions) -> dict[str, float]:
        extra = [] if self.alarm_share is None else [RECALL_AT_RATE]
        return predictions.scores() | {name: self.score(predictions, name) for name in extra}

    def score(self, predictions: Predictions, name: str) -> float:
        return predictions.recall_at(self.alarm_share or 0) if name == RECALL_AT_RATE else predictions.score(name)


@dataclass(frozen=True)
class Exam:
    """The pool, with the distinct test rows that the contest is judged on."""

    pool: Pool
    raw: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    blocks: np.ndarray
    metric: str

    @property
    def groundwork(self) -> dict[Learn, Outcome]:
        return self.pool.groundwork

    @cached_property
    def identity(self) -> str:
        return fingerprint(self.pool.identity, self.raw, self.y, self.weights, self.blocks, self.metric)


@dataclass(frozen=True)
class Labelled:
    """A table with its labels: the training rows that a finalist is refitted on, or the test rows."""

    table: pl.DataFrame
    label: str | int | None
    options: dict[str, Any]  # for `Detector`
    identity: str
    models: dict[str, Detector] = field(default_factory=dict)  # to be tested, by the hash of their file
