"""A whole study: choose on validation rows, then test, refit and summarise."""

import hashlib
import platform
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from qsift.model.detector import Detector
from qsift.model.names import family
from qsift.runtime.plain import plain
from qsift.study.runner import Runner, Trial
from qsift.study.workflow.contest import ALPHA, hold_contest, matches
from qsift.study.workflow.criterion import RECALL_AT_RATE, Criterion
from qsift.study.workflow.loops import LoopResult, classical_loop, quantum_loop
from qsift.study.workflow.partition import Partition
from qsift.study.workflow.search import Judged, Record, Search, best_of
from qsift.study.workflow.settings import Settings
from qsift.study.workflow.shots import shot_curves, small_model
from qsift.study.workflow.sizes import size_question
from qsift.study.workflow.trials import Campaign, Diagnosis, Refit, Review, SamplerMap

FORMAT, VERSION = "qsift-study", 1
_MOST_IN_CAMPAIGN = 8192
_MAPPED_PER_CLASS = 100
_COLUMN_TYPES: dict[str, Any] = dict.fromkeys(["select", "pca", "per_class"], pl.Int64) | dict.fromkeys(
    ["bandwidth", "C"], pl.Float64
)


@dataclass(frozen=True)
class Findings:
    summary: dict[str, Any]
    results: pl.DataFrame
    models: dict[str, Detector]  # the best "classical" and "quantum" one


def run_study(data: Partition, settings: Settings, runner: Runner) -> Findings:
    """Run both loops and everything that follows from them."""
    ledger = None if settings.out is None else Path(settings.out, "ledger.sqlite")
    search = Search(data.pool, settings, runner, Record())
    classical = classical_loop(search)
    quantum = quantum_loop(search, classical)
    finalists = {"classical": classical.best, "quantum": quantum.best}
    winner = max(finalists, key=lambda side: finalists[side].rank)
    reasons = ", ".join(f"{each.setting.model} {each.merit:.4f}" for each in finalists.values())
    met = "; only it meets the criterion" * (classical.best.meets != quantum.best.meets)
    search.record.decide("winner", f"Deploy {finalists[winner].setting}", f"validation scores: {reasons}{met}")
    tuned = classical.tuned | quantum.tuned
    campaign, mapped = _campaign_and_map(search, classical, quantum)
    diagnoses = {model: Diagnosis(each.setting) for model, each in tuned.items() if family(model) != "trees"}
    extras: list[Trial] = [campaign, mapped, *diagnoses.values()]
    runner.bring_forward(data.pool, extras)
    sizes = size_question(search, tuned, [each.setting.model for each in classical.leaders + quantum.leaders])
    found = {trial: _timeless(outcome) for trial, outcome in runner.run(data.pool, extras).items()}
    small = small_model(search, tuned) if settings.shots or settings.backend else None
    planned = matches(search, classical, quantum)

    # Every choice has been made. Only now are test rows scored.
    verdicts, test_scores = hold_contest(search, data.exam, planned, [each.setting for each in tuned.values()])
    models, reviews = _refit_and_review(data, search, finalists, winner)
    n_tuned = classical.n_tuned | quantum.n_tuned
    summary = {
        "format": FORMAT,
        "version": VERSION,
        "metric": settings.deciding_metric,
        "criterion": settings.goal
        and _judge(settings.goal, finalists[winner], reviews[winner]["evaluation"], models[winner]),
        "winner": winner,
        "finalists": {
            side: {
                "model": each.setting.model,
                "description": str(each.setting),
                "setting": asdict(each.setting),
                "validation": each.scores,
                "test": reviews[side]["evaluation"],
            }
            for side, each in finalists.items()
        },
        "verdicts": verdicts,
        "confidence": 1 - ALPHA,
        "models": {
            model: {
                "family": family(model),
                "setting": asdict(each.setting),
                "bandwidths_tried": n_tuned[model] if each.setting.bandwidth else None,
                "validation": each.scores,
                "test": scores,
            }
            for (model, each), scores in zip(tuned.items(), test_scores, strict=True)
        },
        "balancing": classical.balancing | quantum.balancing,
        "sizes": sizes,
        "hybrid": _hybrid(campaign, found[campaign]),
        "shots": small and shot_curves(search, data.exam, small, ledger),
        "diagnostics": {model: found[trial] for model, trial in diagnoses.items()},
        "circuit": _circuit_of(models["quantum"]),
        "importance": reviews[winner]["importance"],
        "sampler_map": found[mapped],
        "decisions": search.record.decisions,
        "data": data.description,
        "settings": settings.model_dump(exclude={"data", "test", "out"}),
        "versions": {"python": platform.python_version()}
        | {name: version(name) for name in ("qsift", "numpy", "numba", "scikit-learn", "polars")},
    }
    results = pl.DataFrame(search.record.rows, schema_overrides=_COLUMN_TYPES, infer_schema_length=None)
    return Findings(plain(summary), results.fill_nan(None), models)


def _timeless(outcome: dict) -> dict:
    return {key: value for key, value in outcome.items() if key != "seconds"}


def _circuit_of(model: Detector) -> dict[str, Any]:
    """With the columns behind its features, so that the report can draw it."""
    pipeline: Any = model.pipeline_
    circuit, features = pipeline.head.fitted_kernel.encoding.circuit(len(pipeline.features)), pipeline.features
    columns = [pipeline.columns[source].name for source in features.sources] if features.projection is None else []
    return {**circuit.to_plain(), "columns": columns}


def _campaign_and_map(search: Search, classical: LoopResult, quantum: LoopResult) -> tuple[Campaign, SamplerMap]:
    ours, theirs = (best_of(loop.tuned[each.setting.model] for each in loop.leaders) for loop in (quantum, classical))
    campaign = Campaign(ours.setting, theirs.setting, min(_MOST_IN_CAMPAIGN, search.settings.search_rows // 2))
    mapped = SamplerMap(
        tuple(search.settings.samplers), min(_MAPPED_PER_CLASS, int(search.pool.class_sizes[-2])), ours.setting
    )
    return campaign, mapped


def _hybrid(campaign: Campaign, replay: dict) -> dict:
    switches = [step["trained_on"] + step["batch_rows"] for step in replay["history"] if step["active"] == "classical"]
    models = {"quantum": campaign.quantum.model, "classical": campaign.classical.model}
    return {**models, "crossover": switches[0] if switches else None, **replay}


def _refit_and_review(
    data: Partition, search: Search, finalists: dict[str, Judged], winner: str
) -> tuple[dict[str, Detector], dict[str, dict]]:
    refits = {side: Refit(each.setting, search.settings.seed) for side, each in finalists.items()}
    fitted = search.runner.run(data.training, refits.values(), "refitting")
    files = {side: fitted[refit]["content"].tobytes() for side, refit in refits.items()}
    models = {side: Detector.from_bytes(content) for side, content in files.items()}
    reviews = {side: Review(hashlib.sha256(content).hexdigest(), side == winner) for side, content in files.items()}
    test = replace(data.test, models={reviews[side].model: model for side, model in models.items()})
    outcomes = search.runner.run(test, reviews.values(), "testing")
    return models, {side: outcomes[review] for side, review in reviews.items()}


def _judge(goal: Criterion, winner: Judged, evaluation: dict[str, Any], model: Detector) -> dict[str, Any]:
    validation, test = dict(winner.scores), dict(evaluation)
    if goal.max_false_alarms:
        validation["false_alarm_rate"] = goal.max_false_alarms
        attacks = np.delete(
            evaluation["confusion_matrix"]["rows"], benign := model.pipeline_.classes.benign or 0, axis=0
        )
        test[RECALL_AT_RATE] = 1 - attacks[:, benign].sum() / attacks.sum() if attacks.any() else np.nan
    names = [condition.score for condition in goal.conditions]
    return {
        "text": goal.text,
        "met": winner.meets and goal.met(test),
        "validation": {"met": winner.meets, "scores": {name: validation[name] for name in names}},
        "test": {"met": goal.met(test), "scores": {name: test[name] for name in names}},
    }
