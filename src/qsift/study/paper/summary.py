"""From the outcomes of the trials to plain data: means, intervals, verdicts and provenance."""

import platform
from importlib.metadata import version
from typing import Any

import numpy as np

from qsift.metrics.intervals import Estimate, RunNoise
from qsift.runtime.distinct import distinct_rows
from qsift.study.paper.claims import CLAIMS, Claim, Effect, Table, joint, peak_against, size_verdict, verdict
from qsift.study.paper.data import PaperData, Partition
from qsift.study.paper.plan import ALL_ROWS, COMPARED_SIZE, MODELS, N_COLUMN_ORDERS, NEARMISS, SIZES, Plan
from qsift.study.paper.testing import ROC_GRID, SCORES, TestRows
from qsift.study.paper.trials import Trial
from qsift.study.store import Outcome


class Findings:
    """F1 for each model and sample size, with draws that carry both training-sample and test-row uncertainty."""

    def __init__(
        self,
        plan: Plan,
        rows: TestRows,
        outcomes: dict[Trial, Outcome],
        by_order: dict[Trial, float],
        on_halves: dict[Trial, float],
    ) -> None:
        self._plan, self._outcomes = plan, outcomes
        rng = np.random.default_rng(plan.seed_for("intervals"))
        weights, random_noise, nearmiss_noise = rows.bootstrap_weights(rng), RunNoise(rng), RunNoise(rng)
        self._runs: dict[tuple[str, int | None], np.ndarray] = {}
        self._draws: dict[tuple[str, int | None], np.ndarray] = {}
        for model in MODELS:
            for size in (*plan.sizes, None):
                blocks = [outcome["blocks"] for outcome in self._of(model, size)]
                runs = self._runs[model, size] = np.array([rows.balanced_f1(each.sum(axis=1)) for each in blocks])
                resampled = np.mean([rows.balanced_f1((weights @ each).swapaxes(0, 1)) for each in blocks], axis=0)
                if size is None:  # one training set however often it runs, so its error is that of a single run
                    noise = nearmiss_noise.of_one_run(np.array([on_halves[t] for t in plan.nearmiss_on_halves(model)]))
                else:
                    noise = random_noise.of_mean(runs)
                too_few = (size or COMPARED_SIZE) > plan.largest  # the file cannot supply this size
                self._draws[model, size] = resampled + (np.nan if too_few else noise)
        self._means = {cell: runs.mean() for cell, runs in self._runs.items()}
        self._orders: list[Table] = [
            {
                (m, s): np.mean([by_order[t] for t in plan.reordered(m, s, order)])
                for m in MODELS
                for s in (*SIZES, None)
            }
            for order in plan.column_orders()
        ]

    def _of(self, model: str, size: int | None) -> list[Outcome]:
        samples = [NEARMISS] if size is None else self._plan.random_samples(size)
        return [self._outcomes[Trial(model, sample)] for sample in samples]

    def summary(self) -> dict[str, Any]:
        """Everything that the report shows."""
        largest = self._plan.sizes[-1]
        beyond = [peak_against(model, largest) for model in MODELS] if largest > SIZES[-1] else []
        return {
            "claims": [self._judge(claim) for claim in CLAIMS],
            "peak_against_all": [self._effect(effect, with_orders=False) for effect in beyond],
            "all_rows": {model: self._all_rows(self._outcomes[Trial(model, ALL_ROWS)]) for model in MODELS},
            "samplers": {
                m: {"random": self._point(m, COMPARED_SIZE), "nearmiss-3": self._point(m, None)} for m in MODELS
            },
            "curves": {m: [self._point(m, size) for size in self._plan.sizes] for m in MODELS},
            "roc": {
                "false_alarm_rate": ROC_GRID.tolist(),
                "recall": {model: self._roc(model) for model in MODELS},
            },
        }

    def _judge(self, claim: Claim) -> dict[str, Any]:
        effects = [self._effect(effect, with_orders=effect.quantum) for effect in claim.effects]
        sizes = [effect["size_verdict"] for effect in effects if effect["size_verdict"]]
        return {
            "statement": claim.statement,
            "verdict": joint([effect["verdict"] for effect in effects]),
            "size_verdict": joint(sizes) if sizes else None,
            "column_order_shift": max(abs(shift) for e in effects for shift in e["column_order_shift"] or ()),
            "effects": effects,
        }

    def _effect(self, effect: Effect, with_orders: bool) -> dict[str, Any]:
        ours = Estimate.from_draws(effect.measure(self._means), effect.measure(self._draws))
        shifts = None
        if with_orders:
            usual, *shuffled = (float(effect.measure(table)) for table in self._orders)
            shifts = [min(shuffled) - usual, max(shuffled) - usual]
        return {
            "label": effect.label,
            "paper": effect.paper,
            **ours._asdict(),
            "verdict": verdict(ours),
            "size_verdict": None if effect.paper is None else size_verdict(ours, effect.paper),
            "column_order_shift": shifts,
        }

    def _point(self, model: str, size: int | None) -> dict[str, Any]:
        small = [scores["f1"] for outcome in self._of(model, size) for scores in outcome["subsets"].values()]
        return {
            "per_class": size or COMPARED_SIZE,
            **Estimate.from_draws(self._means[model, size], self._draws[model, size])._asdict(),
            "runs": self._runs[model, size].tolist(),
            "on_subsets": _mean_and_spread(small),
        }

    @staticmethod
    def _all_rows(outcome: Outcome) -> dict[str, Any]:
        small = {name: _mean_and_spread([scores[name] for scores in outcome["subsets"].values()]) for name in SCORES}
        return {"paper": small, "full": outcome["full"]}

    def _roc(self, model: str) -> dict[str, list[float]]:
        outcomes = {
            "none": [self._outcomes[Trial(model, ALL_ROWS)]],
            "random": self._of(model, COMPARED_SIZE),
            "nearmiss-3": self._of(model, None),
        }
        return {sampler: np.mean([each["roc"] for each in some], axis=0).tolist() for sampler, some in outcomes.items()}


def _mean_and_spread(values: list[float]) -> dict[str, float]:
    return {
        "mean": float(np.mean(values)),
        "sd": float(np.std(values, ddof=1)) if len(values) > 1 else np.nan,
    }


def provenance(plan: Plan, data: PaperData) -> dict[str, Any]:
    """What is needed to repeat the study."""

    def describe(part: Partition, X: np.ndarray, y: np.ndarray) -> dict[str, Any]:
        return {
            "name": part.name,
            "sha256": part.checksum,
            "official": part.official,
            "rows": len(y),
            "distinct_rows": len(distinct_rows(X).first),
            "class_rows": np.bincount(y, minlength=len(data.classes)).tolist(),
        }

    libraries = {name: version(name) for name in ("numpy", "scipy", "numba", "scikit-learn", "polars")}
    return {
        "settings": {
            "runs": plan.runs,
            "seed": plan.seed,
            "categorical": data.categorical,
            "column_orders": N_COLUMN_ORDERS,
        },
        "classes": data.classes,
        "features": data.feature_names,
        "train": describe(data.train, data.X, data.y),
        "test": describe(data.test, data.X_test, data.y_test),
        "versions": {"qsift": version("qsift"), "python": platform.python_version(), **libraries},
    }
