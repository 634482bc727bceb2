"""Scoring a fitted detector on a labelled table."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from qsift.data.layouts import recognise
from qsift.data.names import listing, match_columns
from qsift.data.target import Target, label_key
from qsift.metrics.evaluation import Predictions
from qsift.metrics.scores import confusion_scores, ratio
from qsift.model.columns import raw_matrix
from qsift.model.pipeline import Classes, Pipeline
from qsift.model.profile import Novelty
from qsift.runtime.distinct import distinct_rows
from qsift.runtime.errors import InputError

_CURVE_POINTS = 201
_MOST_NEW_CLASSES = 100


def predictions_on(
    pipeline: Pipeline, raw: np.ndarray, y: np.ndarray, weights: np.ndarray | None, n_classes: int
) -> tuple[Predictions, np.ndarray, np.ndarray]:
    """Predictions on the distinct (row, label) pairs, the first row of each, and each row's pair."""
    first, pairs = distinct_rows(raw, y)
    scored, classes = pipeline.score(raw[first]), pipeline.classes
    totals = np.bincount(pairs, weights).astype(np.float64)
    return (
        Predictions(
            y[first],
            scored.predicted,
            scored.class_scores,
            totals,
            n_classes,
            classes.positive,
            classes.benign,
        ),
        first,
        pairs,
    )


def summarise(predictions: Predictions, labels: list[Any]) -> dict[str, Any]:
    """Scores, their intervals, and the best that a constant guess would do."""
    confusion = predictions.confusion()
    commonest = int(confusion.sum(axis=1).argmax())
    constant = confusion_scores(
        np.outer(confusion.sum(axis=1), np.arange(len(labels)) == commonest), predictions.positive
    )
    false_alarms = np.nan if predictions.benign is None else float(commonest != predictions.benign)
    return {
        **predictions.scores(),
        "intervals": predictions.intervals(np.random.default_rng(0)),
        "constant_guess": {
            "class": labels[commonest],
            **{k: float(v) for k, v in constant.items()},
            "false_alarm_rate": false_alarms,
        },
    }


def evaluate(
    pipeline: Pipeline, table: pl.DataFrame, classes: np.ndarray, codes: np.ndarray, attack_rate: float
) -> dict[str, Any]:
    """Everything that `qsift evaluate` reports. The table's rows have the labels `classes[codes]`."""
    if not 0 < attack_rate < 1:
        raise InputError(f"the attack rate is a share between 0 and 1, such as 0.01; got {attack_rate!r}")
    labels, places = align_labels(pipeline.classes, classes.tolist())
    raw, y = raw_matrix(pipeline.columns, table), places[codes]
    predictions, first, pairs = predictions_on(pipeline, raw, y, None, len(labels))
    unseen, novelty = ~pipeline.profile.seen(raw[first]), Novelty(pipeline.columns, pipeline.profile)
    novelty.add(raw)
    n_unseen, positive, benign = (
        int(predictions.weights[unseen].sum()),
        predictions.positive,
        predictions.benign,
    )
    summary = summarise(predictions, labels)
    return {
        "rows": len(y),
        **summary,
        "positive": None if positive is None else labels[positive],
        "confusion_matrix": {"classes": labels, "rows": predictions.confusion().astype(int).tolist()},
        "recall_by_category": _recall_by_category(table, labels, y, predictions.predicted[pairs], benign, positive),
        "promised_false_alarm_rate": pipeline.promise and pipeline.promise["max_false_alarms"],
        "at_attack_rate": {"attack_rate": attack_rate, "precision": _precision_at(predictions, attack_rate)},
        "seen_in_training": len(y) - n_unseen,
        "without_seen_rows": {"rows": n_unseen, **predictions.where(unseen).scores()} if n_unseen else None,
        "distinct_rows": {"rows": len(first), **replace(predictions, weights=np.ones(len(first))).scores()},
        "unlike_training": novelty.summary(),
        "curves": _curves(predictions) if positive is not None and len(np.unique(y)) == 2 else None,
    }


def align_labels(classes: Classes, found: list[Any]) -> tuple[list[Any], np.ndarray]:
    """The model's labels followed by any new ones, and the place among them of each label found."""
    labels = classes.labels.tolist()
    places = {label_key(label): place for place, label in enumerate(labels)}
    new = [label for label in found if label not in labels and label_key(label) not in places]
    if new and (len(labels) == 2 or len(new) == len(found) or len(new) > _MOST_NEW_CLASSES):
        raise InputError(
            f"the labels include {listing(new, 5)}, but the model knows {listing(labels)}; "
            "name the matching column with --label, or respell the labels"
        )
    labels += new
    return labels, np.array([labels.index(label) if label in labels else places[label_key(label)] for label in found])


def _recall_by_category(
    table: pl.DataFrame,
    labels: list[Any],
    y: np.ndarray,
    predicted: np.ndarray,
    benign: int | None,
    positive: int | None,
) -> dict[str, dict[str, float]]:
    """With two classes and a known layout, the share of each kind of attack that is caught; else by class."""
    layout = recognise(table.columns)
    names, codes, counted = labels, y, np.ones(len(y), dtype=bool)
    if positive is not None and layout and match_columns(table.columns, [layout.category]):
        kinds, codes = Target(layout.category, {"": "unnamed attack", **layout.spellings}).classes(table)
        names, counted = kinds.tolist(), y != benign
    rows = np.bincount(codes[counted], minlength=len(names))
    hits = np.bincount(codes[counted], (y == predicted)[counted], len(names))
    return {
        str(name): {"rows": int(n), "recall": hit / n}
        for name, n, hit in zip(names, rows, hits.tolist(), strict=True)
        if n
    }


def _precision_at(predictions: Predictions, attack_rate: float) -> float:
    """The share of alerts that would be real, were `attack_rate` of the traffic attacks."""
    if predictions.benign is None:
        return np.nan
    is_attack, alerts = (
        predictions.truth != predictions.benign,
        predictions.weights * (predictions.predicted != predictions.benign),
    )
    caught, false = (
        ratio(alerts[side].sum(), predictions.weights[side].sum(), np.nan) for side in (is_attack, ~is_attack)
    )
    return float(ratio(caught * attack_rate, caught * attack_rate + false * (1 - attack_rate), np.nan))


def _curves(predictions: Predictions) -> dict[str, list[float]]:
    (ranking,) = predictions.rankings()
    grid = np.linspace(0, 1, _CURVE_POINTS)
    reached = np.searchsorted(np.cumsum(ranking.positives), grid * ranking.positives.sum() - 1e-9)
    return {
        "grid": grid.tolist(),
        "recall_at_false_alarm_rate": ranking.roc_curve(grid).round(6).tolist(),
        "precision_at_recall": ranking.precisions()[reached].round(6).tolist(),
    }
