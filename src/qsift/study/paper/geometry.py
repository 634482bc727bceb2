"""The question that the paper leaves open: do the samplers choose differently, or better, in Hilbert space?"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qsift.balance.random import RandomSampler
from qsift.model.balancing import undersampler
from qsift.model.names import Model
from qsift.study.paper.plan import COMPARED_SIZE, QUANTUM_MODELS, Plan
from qsift.study.paper.trials import Dataset
from qsift.study.store import Outcome
from qsift.svm.classifier import KernelSVC

_POOL_PER_CLASS = 2500  # NearMiss in Hilbert space compares all pairs


@dataclass(frozen=True)
class Geometries:
    """One model, trained on what each sampler picks from one random pool of rows."""

    model: str
    seed: int

    def effort(self, data: Dataset) -> float:
        return 5 * (2 * COMPARED_SIZE + 2000) * len(data.X_test)

    def run(self, data: Dataset) -> Outcome:
        pool = RandomSampler(_POOL_PER_CLASS, self.seed).fit(data.X, data.y).sample_indices_
        X, y, kernel = data.X[pool], data.y[pool], Model.of(self.model).kernel()
        samplers = {
            "random": ("random", None),
            "nearmiss euclidean": ("nearmiss-3", None),
            "nearmiss hilbert": ("nearmiss-hilbert", kernel),
            "herding euclidean": ("herding", None),
            "herding hilbert": ("herding", kernel),
        }
        kept = {
            key: undersampler(name, COMPARED_SIZE, self.seed, space).fit(X, y).sample_indices_
            for key, (name, space) in samplers.items()
        }
        machines = {key: KernelSVC(kernel).fit(X[rows], y[rows]).machine_ for key, rows in kept.items()}
        return {
            "f1": {key: data.summarise(self, each.class_scores(data.X_test))["f1"] for key, each in machines.items()},
            "shared": float(np.isin(kept["nearmiss hilbert"], kept["nearmiss euclidean"]).mean()),
        }


def geometry_trials(plan: Plan) -> list[Geometries]:
    seeds = [plan.seed_for("geometry", run) for run in range(min(plan.runs, 5))]
    return [Geometries(model, seed) for model in QUANTUM_MODELS for seed in seeds]


def geometry_summary(outcomes: dict[Geometries, Outcome]) -> dict[str, Any]:
    """For each model, every run's F1 by sampler, and the share of NearMiss's rows that both geometries pick."""
    summary = {}
    for model in QUANTUM_MODELS:
        runs = [outcome for trial, outcome in outcomes.items() if trial.model == model]
        scores = {key: [run["f1"][key] for run in runs] for key in runs[0]["f1"]}
        summary[model] = {"f1": scores, "shared": float(np.mean([run["shared"] for run in runs]))}
    return summary
