"""Why a row got its prediction: how far each column moved the score."""

from typing import Any

import numpy as np

from qsift.model.inputs import Inputs
from qsift.model.pipeline import Pipeline, Scored

_STAND_INS = (0.17, 0.5, 0.83)  # quantiles: the middles of the thirds
_CELLS_AT_ONCE = 1 << 21


def _lead(pipeline: Pipeline, scored: Scored, predicted: np.ndarray) -> np.ndarray:
    """Of the class `predicted` over the best other; with two classes, in the units of the score."""
    if (positive := pipeline.classes.positive) is not None:
        return np.where(predicted == positive, scored.score, -scored.score)
    own = np.arange(scored.class_scores.shape[1]) == predicted[:, None]
    return scored.class_scores[own] - np.where(own, -np.inf, scored.class_scores).max(axis=1)


def movements(pipeline: Pipeline, raw: np.ndarray) -> np.ndarray:
    """By row and column: how much of the prediction's lead is lost when usual values stand in for the cell."""
    n_columns, usual = len(pipeline.columns), pipeline.profile.typical(pipeline.columns, _STAND_INS)
    out, step = np.empty(raw.shape), max(1, _CELLS_AT_ONCE // (usual.size * n_columns))
    for start in range(0, len(raw), step):
        rows = raw[start : start + step]
        scored, changed = pipeline.score(rows), np.tile(rows[:, None, None], (1, n_columns, len(usual), 1))
        changed[:, range(n_columns), :, range(n_columns)] = usual.T[:, None]
        after = _lead(pipeline, pipeline.score(changed.reshape(-1, n_columns)), scored.predicted.repeat(usual.size))
        before = _lead(pipeline, scored, scored.predicted)[:, None]
        out[start : start + step] = before - after.reshape(len(rows), n_columns, -1).mean(axis=2)
    return out


def reasons(pipeline: Pipeline, inputs: Inputs, rows: np.ndarray, count: int) -> list[list[dict[str, Any]]]:
    """For each of `rows`, up to `count` columns that spoke for its prediction, the strongest first."""
    names = [column.name for column in pipeline.columns]
    return [
        [
            {"column": names[index], "value": inputs.cell(row, names[index]), "moved": round(float(moved[index]), 6)}
            for index in np.argsort(-moved, kind="stable")[:count]
            if moved[index] > 1e-6
        ]
        for row, moved in zip(rows.tolist(), movements(pipeline, inputs.raw[rows]), strict=True)
    ]


def in_words(found: list[dict[str, Any]]) -> str:
    return "; ".join(f"{each['column']}={each['value'] or ''} ({each['moved']:+.2f})" for each in found)


def ranked_alerts(pipeline: Pipeline, scored: Scored) -> np.ndarray:
    """The rows that are not called benign, the clearest first. Without a benign class, all."""
    rows = np.flatnonzero(pipeline.is_alert(scored))
    return rows[np.lexsort((-_lead(pipeline, scored, scored.predicted)[rows], -scored.score[rows]))]
