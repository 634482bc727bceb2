"""The kinds of trial in a study."""

from dataclasses import dataclass

import numpy as np

from qsift.balance.random import RandomSampler
from qsift.model.balancing import undersampler
from qsift.model.columns import raw_matrix
from qsift.model.diagnostics import kernel_report
from qsift.model.evaluation import align_labels
from qsift.model.features import Recipe
from qsift.model.hybrid import HybridClassifier
from qsift.model.importance import permutation_importance
from qsift.runtime.distinct import distinct_rows
from qsift.study.store import Outcome
from qsift.study.workflow.candidate import Candidate
from qsift.study.workflow.material import WHOLE, Exam, Labelled, Learn, Part, Pool

_FIRST_BATCH = 32
_IMPORTANCE_ROWS = 2000
_MAPPED_ROWS = 1500


def _effort(setting: Candidate, pool: Pool) -> float:
    rows = min(len(pool.rows.y), len(pool.class_rows) * (setting.per_class or len(pool.rows.y)))
    return rows * (4 if setting.model == "forest" else 1)


def _learning(setting: Candidate, part: Part) -> Learn | None:
    recipe = setting.plan(0).full_recipe
    return Learn(recipe, part) if recipe.learning else None


@dataclass(frozen=True)
class Validation:
    """A setting trained on one fold and scored on its held-out rows: a kernel for each C, on one set of states."""

    setting: Candidate
    Cs: tuple[float, ...]
    fold: int

    def effort(self, pool: Pool) -> float:
        return _effort(self.setting, pool)

    def needs(self, pool: Pool) -> Learn | None:
        return _learning(self.setting, Part("fold", self.fold))

    def run(self, pool: Pool) -> Outcome:
        plan = self.setting.plan(int(pool.rng("fold", self.fold).integers(2**32)))
        _, X, training = pool.prepared(plan, Part("fold", self.fold))
        by_C = plan.class_scores(training, X[pool.folds[self.fold][1]], self.Cs, len(pool.class_rows))
        return {
            "train_rows": len(training.y),
            "scores": [pool.validation_scores(self.fold, class_scores) for class_scores in by_C],
        }


@dataclass(frozen=True)
class Bout:
    """A finished setting trained on a part of the pool and scored on the test rows, also without each block."""

    setting: Candidate
    part: Part = WHOLE
    draw: int = 0  # models with the same number get the same random sample
    with_blocks: bool = True

    def effort(self, exam: Exam) -> float:
        return _effort(self.setting, exam.pool)

    def needs(self, exam: Exam) -> Learn | None:
        return _learning(self.setting, self.part)

    def run(self, exam: Exam) -> Outcome:
        pool = exam.pool
        plan = self.setting.plan(int(pool.rng("bout", self.part.number, self.draw).integers(2**32)))
        features, _, training = pool.prepared(plan, self.part)
        (class_scores,) = plan.class_scores(training, features.transform(exam.raw), [plan.C or 1], len(pool.class_rows))
        predictions = pool.predictions(exam.y, class_scores, exam.weights)
        blocks = np.unique(exam.blocks).tolist() if self.with_blocks else []
        return {
            "train_rows": len(training.y),
            "scores": pool.scores(predictions),
            "replicates": [pool.score(predictions.where(exam.blocks != block), exam.metric) for block in blocks],
        }


@dataclass(frozen=True)
class Campaign:
    """The hybrid bootstrap, replayed on distinct rows of the pool in batches that double."""

    quantum: Candidate
    classical: Candidate
    most_rows: int

    def effort(self, pool: Pool) -> float:
        return np.inf

    def run(self, pool: Pool) -> Outcome:
        order = pool.splitter.arrival(pool.rng("campaign"))
        order = order[np.sort(np.unique(pool.rows.groups[order], return_index=True)[1])][: self.most_rows]
        categories = [place for place, column in enumerate(pool.columns, start=1) if column.levels is not None]
        sides = (each.detector(pool.seed, categorical=categories) for each in (self.quantum, self.classical))
        hybrid, start = HybridClassifier(*sides), 0
        while start < len(order):
            stop = max(_FIRST_BATCH, 2 * start)
            batch = order[start : stop if 1.25 * stop <= len(order) else None]
            hybrid.partial_fit(pool.rows.raw[batch], pool.rows.y[batch])
            start += len(batch)
        return {"rows": len(order), "history": hybrid.history_}


@dataclass(frozen=True)
class SamplerMap:
    """The rows that each sampler keeps, on the first two principal components of the features."""

    samplers: tuple[str, ...]
    per_class: int
    setting: Candidate  # whose features and kernel the samplers use

    def effort(self, pool: Pool) -> float:
        return len(pool.rows.y)

    def needs(self, pool: Pool) -> Learn | None:
        return _learning(self.setting, WHOLE)

    def run(self, pool: Pool) -> Outcome:
        plan = self.setting.plan(0)
        X, y, kernel = pool.features(plan.full_recipe, WHOLE)[1], pool.rows.y, plan.model.kernel(plan.bandwidth)
        plane = pool.features(Recipe(weigh=True, pca=2), WHOLE)[1]
        points = np.column_stack([plane[:, 0], plane[:, -1], y]).round(3)
        kept = {
            name: points[undersampler(name, self.per_class, pool.seed, kernel).fit(X, y).sample_indices_].tolist()
            for name in self.samplers
        }
        background = pool.rng("map").permutation(points)[:_MAPPED_ROWS].tolist()
        return {"per_class": self.per_class, "all": background, "kept": kept}


@dataclass(frozen=True)
class Diagnosis:
    """What a kernel looks like on the pool."""

    setting: Candidate

    def effort(self, pool: Pool) -> float:
        return len(pool.rows.y)

    def needs(self, pool: Pool) -> Learn | None:
        return _learning(self.setting, WHOLE)

    def run(self, pool: Pool) -> Outcome:
        plan = self.setting.plan(0)
        X = pool.features(plan.full_recipe, WHOLE)[1]
        return kernel_report(plan.kernel(X.shape[1]), X, pool.rows.y)


@dataclass(frozen=True)
class Refit:
    """A finalist as `qsift train` would make it, ending in a model file."""

    setting: Candidate
    seed: int

    def effort(self, training: Labelled) -> float:
        return 0

    def run(self, training: Labelled) -> Outcome:
        detector = self.setting.detector(self.seed, **training.options).fit(training.table, training.label)
        return {"content": np.frombuffer(detector.to_bytes(), np.uint8)}


@dataclass(frozen=True)
class Review:
    """A saved model on the test rows: what `qsift evaluate` says, and for the winner what it relies on."""

    model: str  # the hash of its file
    with_importance: bool

    def effort(self, test: Labelled) -> float:
        return self.with_importance

    def run(self, test: Labelled) -> Outcome:
        detector = test.models[self.model]
        pipeline, outcome = detector.pipeline_, {"evaluation": detector.evaluate(test.table), "importance": None}
        if self.with_importance and pipeline.target:
            found, codes = pipeline.target.classes(test.table)
            raw, y = raw_matrix(pipeline.columns, test.table), align_labels(pipeline.classes, found.tolist())[1][codes]
            rows = distinct_rows(raw, y).first
            if len(found) > 1:
                rows = rows[RandomSampler(_IMPORTANCE_ROWS // len(found), 0).fit(raw[rows], y[rows]).sample_indices_]
            outcome["importance"] = permutation_importance(
                pipeline, raw[rows[:_IMPORTANCE_ROWS]], y[rows[:_IMPORTANCE_ROWS]], np.random.default_rng(0)
            )
        return outcome
