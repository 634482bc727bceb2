"""Training a detector: split, tune, fit, score on held-out rows, and then refit or set the threshold."""

from dataclasses import replace
from typing import Any

import numpy as np

from qsift.data.split import deal_folds, distinct_weights
from qsift.data.target import Target
from qsift.devices.kernel import DeviceKernel
from qsift.kernels.estimates import check_rows
from qsift.metrics.threshold import certified_threshold, require_certifiable, suspicion
from qsift.model.evaluation import predictions_on, summarise
from qsift.model.pipeline import Classes, Pipeline
from qsift.model.plan import Rows, TrainingPlan
from qsift.model.profile import Profile
from qsift.model.screening import Screened
from qsift.model.tuning import tune
from qsift.runtime.distinct import distinct_rows
from qsift.runtime.errors import InputError
from qsift.runtime.progress import Progress

HELD_ONE_IN = 5  # distinct rows held out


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
    is_held = deal_folds(everything.groups, everything.y, HELD_ONE_IN, rng) == 0
    kept, held = everything.where(~is_held), everything.where(is_held)
    if plan.max_false_alarms is not None:
        require_certifiable(plan.max_false_alarms, len(np.unique(held.groups[held.y == benign_of(classes)])))
    class_rows, tuning = np.bincount(y), None
    device, plan = plan.device, replace(plan, device=None)  # all but the last fit are simulated
    if plan.shots:
        sample = replace(plan, bandwidth=plan.bandwidth or 1.0).prepare(screened.columns, everything, class_rows)[1]
        check_rows(len(distinct_rows(sample.X, sample.y).first))
    if device:
        device.connection().backend  # noqa: B018  A wrong name is reported before the tuning.
    if plan.has_kernel:
        tuning = tune(plan, screened.columns, kept, class_rows, rng, bar)
        plan = replace(plan, bandwidth=tuning["bandwidth"], C=tuning["C"])

    sizes: list[int] = []

    def fit(rows: Rows, device: DeviceKernel | None = None) -> Pipeline:
        bar.update(note=f"fitting {len(rows.y):,} rows")
        features, training = plan.prepare(screened.columns, rows, class_rows)
        sizes.append(len(training.y))
        profile = Profile.of(screened.columns, rows.raw)
        return Pipeline(
            screened.columns, features, replace(plan, device=device).fit(training), classes, profile, target
        )

    pipeline, validation = fit(kept), None
    if plan.max_false_alarms is not None:
        pipeline = with_threshold(pipeline, held.raw[held.y == classes.benign], plan.max_false_alarms)
    if len(held.y):
        predictions = predictions_on(pipeline, held.raw, held.y, distinct_weights(held.groups), len(class_rows))[0]
        validation = {"rows": len(np.unique(held.groups)), **summarise(predictions, classes.labels.tolist())}
    if device or (len(held.y) and plan.max_false_alarms is None):  # a threshold holds only for the model it was set on
        pipeline = fit(everything, device)
    return pipeline, {
        "distinct_rows": int(groups.max()) + 1,
        "fitted_rows": sizes[-1],
        "features": len(pipeline.features),
        "feature_columns": [pipeline.columns[source].name for source in pipeline.features.sources],
        "not_selected": _not_selected(pipeline) if plan.full_recipe.select or plan.full_recipe.learning else [],
        "tuning": tuning,
        "estimated": plan.shots and _estimated(pipeline.head, plan.shots, device),
        "validation": validation,
        "not_validated": np.delete(classes.labels, np.unique(held.y)).tolist(),
    }


def _estimated(machine: Any, shots: int, device: DeviceKernel | None) -> dict[str, Any]:
    kernel, backend = machine.fitted_kernel, device and device.connection().backend.name
    return {"shots": shots, "backend": backend, "survival": kernel.survival_, "repaired": kernel.repaired_}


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
    scores = suspicion(pipeline.class_scores(benign[first]), pipeline.classes.benign)
    threshold = certified_threshold(scores, np.bincount(groups), rate)
    return replace(pipeline, threshold=threshold, promise={"max_false_alarms": float(rate), "benign_rows": len(first)})
