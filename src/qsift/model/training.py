"""Training a detector: split, tune, fit, score on held-out rows, and then refit or set the threshold."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qsift.data.split import deal_folds, distinct_weights
from qsift.data.target import Target
from qsift.metrics.threshold import certified_threshold, require_certifiable
from qsift.model.balancing import Balanced, Balancing
from qsift.model.evaluation import predictions_on, summarise
from qsift.model.features import Features, Recipe
from qsift.model.pipeline import Classes, Pipeline
from qsift.model.profile import Profile
from qsift.model.registry import TREE_MODELS, capacity, fit_head, kernel_named, tree_estimator
from qsift.model.screening import Screened
from qsift.model.tuning import Rows, tune
from qsift.runtime.checks import positive_number
from qsift.runtime.distinct import distinct_rows
from qsift.runtime.errors import InputError
from qsift.runtime.progress import Progress
from qsift.svm.classifier import KernelSVC

_ONE_IN = 5  # distinct rows held out


@dataclass(frozen=True)
class TrainingPlan:
    """The checked settings of one training."""

    model: Any
    recipe: Recipe
    balancing: Balancing
    bandwidth: float | None
    C: float | None
    max_false_alarms: float | None
    seed: int

    def __post_init__(self) -> None:
        if self.has_kernel:
            kernel_named(self.model).width(1)
        elif not isinstance(self.model, str) and not hasattr(self.model, "fit"):
            raise InputError(f"model must be a name such as 'qra-8', or a classifier; got {self.model!r}")
        for name in ("bandwidth", "C"):
            if (value := getattr(self, name)) is not None:
                positive_number(name, value)
                if not self.has_kernel:
                    raise InputError(f"{name} belongs to the named kernel models, not to {self.model!r}")

    @property
    def has_kernel(self) -> bool:
        return isinstance(self.model, str) and self.model not in TREE_MODELS


def train(
    plan: TrainingPlan,
    screened: Screened,
    y: np.ndarray,
    classes: Classes,
    target: Target | None,
    bar: Progress,
) -> tuple[Pipeline, dict[str, Any]]:
    """The fitted pipeline, and an account of how it was made and how it scored."""
    rng = np.random.default_rng(plan.seed)
    groups = distinct_rows(screened.raw).group
    order = np.lexsort((y, groups))  # by value, so that the order of a file's rows cannot matter
    everything = Rows(screened.raw[order], y[order], groups[order])
    is_held = deal_folds(everything.groups, everything.y, _ONE_IN, rng) == 0
    kept, held = everything.where(~is_held), everything.where(is_held)
    if plan.max_false_alarms is not None:
        require_certifiable(plan.max_false_alarms, len(np.unique(held.groups[held.y == benign_of(classes)])))
    recipe, class_rows = _recipe_for(plan), np.bincount(y)

    def prepare(rows: Rows) -> tuple[Features, Balanced]:
        features = Features.fit(recipe, screened.columns, rows.raw, rows.y)
        levels = features.levels(screened.columns)
        return features, plan.balancing.apply(features.transform(rows.raw), rows.y, class_rows, levels)

    tuning = None
    if plan.has_kernel:
        tuning = tune(plan.model, kept, prepare, plan.bandwidth, plan.C, rng, bar)
        estimator = KernelSVC(kernel_named(plan.model, tuning["bandwidth"]), tuning["C"])
    else:
        estimator = tree_estimator(plan.model, plan.seed) if isinstance(plan.model, str) else plan.model

    def fit(rows: Rows) -> Pipeline:
        bar.update(note=f"fitting {len(rows.y):,} rows")
        features, training = prepare(rows)
        profile = Profile.of(screened.columns, rows.raw)
        return Pipeline(screened.columns, features, fit_head(estimator, training), classes, profile, target)

    pipeline, validation = fit(kept), None
    if plan.max_false_alarms is not None:
        pipeline = with_threshold(pipeline, held.raw[held.y == classes.benign], plan.max_false_alarms)
    if len(held.y):
        predictions = predictions_on(pipeline, held.raw, held.y, distinct_weights(held.groups), len(class_rows))[0]
        validation = {"rows": len(np.unique(held.groups)), **summarise(predictions, classes.labels.tolist())}
        if plan.max_false_alarms is None:  # a certified threshold holds only for the model it was measured on
            pipeline = fit(everything)
    return pipeline, {
        "distinct_rows": int(groups.max()) + 1,
        "fitted_rows": len(y) if plan.max_false_alarms is None else len(kept.y),
        "features": len(pipeline.features),
        "not_selected": _not_selected(pipeline) if recipe.select else [],
        "tuning": tuning,
        "validation": validation,
        "not_validated": np.delete(classes.labels, np.unique(held.y)).tolist(),
    }


def _recipe_for(plan: TrainingPlan) -> Recipe:
    """A named kernel gets weighed features, and a circuit with fixed layers the most informative ones that fit."""
    recipe, most = replace(plan.recipe, weigh=plan.has_kernel), capacity(plan.model)
    if most is None:
        return recipe
    if (asked := recipe.pca or recipe.select or most) > most:
        raise InputError(f"the circuit holds {most} features, not {asked}; ask for fewer, or leave its layers open")
    return recipe if recipe.pca else replace(recipe, select=asked)


def _not_selected(pipeline: Pipeline) -> list[str]:
    return [column.name for index, column in enumerate(pipeline.columns) if index not in pipeline.features.sources]


def benign_of(classes: Classes) -> int:
    """The class whose rows can be false alarms."""
    if classes.benign is None:
        raise InputError("a false-alarm rate needs two classes, or one that is named 'normal' or 'benign'")
    return classes.benign


def with_threshold(pipeline: Pipeline, benign: np.ndarray, rate: float) -> Pipeline:
    """The pipeline with a threshold certified on raw benign rows. Rows that it was trained on do not count."""
    benign_of(pipeline.classes)
    benign = benign[~pipeline.profile.seen(benign)]
    first, groups = distinct_rows(benign)
    require_certifiable(rate, len(first))
    threshold = certified_threshold(pipeline.suspicion(pipeline.class_scores(benign[first])), np.bincount(groups), rate)
    return replace(pipeline, threshold=threshold, promise={"max_false_alarms": float(rate), "benign_rows": len(first)})
