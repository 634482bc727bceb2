"""Running the paper's plan, and gathering what came out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from qsift.runtime.checks import whole_number
from qsift.runtime.errors import TooLargeError
from qsift.runtime.progress import progress
from qsift.runtime.threads import serial_blas
from qsift.study.paper.data import PaperData, Partition, prepare
from qsift.study.paper.plan import MODELS, SIZES, TEST_PER_CLASS, Entry, Plan
from qsift.study.paper.summary import Findings, provenance
from qsift.study.paper.testing import Outcome, TestRows
from qsift.study.runner import effort, run_trials
from qsift.study.trial import Dataset, Trial

MAX_RUNS = 1000
_ROWS_FOR_ORDERS = 4000


@dataclass(frozen=True)
class PaperResult:
    """A row for each experiment, model, sample, run and test set, and the summary that reports are made from."""

    results: pl.DataFrame
    summary: dict[str, Any]


def run_paper(
    train: Partition,
    test: Partition,
    runs: int = 10,
    seed: int = 0,
    categorical: str = "proto",
    n_classes: int = 2,
    synthetic: bool = False,
    show_progress: bool | None = None,
) -> PaperResult:
    """Run experiments 1 to 3 and judge the paper's claims."""
    if whole_number("--runs", runs) > MAX_RUNS:
        raise TooLargeError(f"--runs is {runs:,}, and the limit is {MAX_RUNS:,}")
    data = prepare(train, test, categorical, n_classes)
    plan = Plan(runs, whole_number("--seed", seed, least=0), largest=int(np.sort(np.bincount(data.y))[-2]))
    entries = list(plan.entries())
    full = TestRows(data)
    few = TestRows(data, full.subset(_ROWS_FOR_ORDERS // len(data.classes), plan.seed_for("orders")))
    reordered = [
        t for o in plan.column_orders() for m in MODELS for s in (*SIZES, None) for t in plan.reordered(m, s, o)
    ]
    halves = [trial for model in MODELS for trial in plan.nearmiss_on_halves(model)]
    on_full, on_few = Dataset(data.X, data.y, full.X), Dataset(data.X, data.y, few.X)
    total = sum(effort(t, on_full) for t in {*halves, *(e.trial for e in entries)}) + sum(
        effort(t, on_few) for t in set(reordered)
    )

    with (
        progress("Synthetic study" if synthetic else "The paper's study", total, show_progress) as bar,
        serial_blas(),
    ):
        outcomes = run_trials((entry.trial for entry in entries), on_full, _subset_scorer(plan, entries, full), bar)
        by_order = run_trials(reordered, on_few, lambda _, scores: few.balanced_f1_of(scores), bar)
        on_halves = run_trials(halves, on_full, lambda _, scores: full.balanced_f1_of(scores), bar)
        findings = Findings(plan, full, outcomes, by_order, on_halves)
        summary = {
            "synthetic": synthetic,
            **findings.summary(),
            **provenance(plan, data, train, test, categorical),
        }
    return PaperResult(_results(entries, outcomes, data, synthetic), summary)


def _subset_scorer(plan: Plan, entries: list[Entry], rows: TestRows) -> Callable[[Trial, np.ndarray], Outcome]:
    """All trials of a run share that run's test subset."""
    subsets = [rows.subset(TEST_PER_CLASS, plan.seed_for("test", run)) for run in range(plan.runs)]
    wanted: dict[Trial, dict[int, np.ndarray]] = {}
    for entry in entries:
        wanted.setdefault(entry.trial, {})[entry.run] = subsets[entry.run]
    return lambda trial, scores: rows.outcome(scores, wanted[trial])


def _results(entries: list[Entry], outcomes: dict[Trial, Outcome], data: PaperData, synthetic: bool) -> pl.DataFrame:
    sizes = np.bincount(data.y)
    rows = [
        {
            "experiment": experiment,
            "model": trial.model,
            "sampler": trial.sample.sampler,
            "per_class": trial.sample.per_class,
            "run": run,
            "test": test,
            **scores,
            "train_rows": int(np.minimum(sizes, trial.sample.per_class or sizes).sum()),
            "data": "synthetic" if synthetic else "files",
        }
        for experiment, run, trial in entries
        for test, scores in (("paper", outcomes[trial].subsets[run]), ("full", outcomes[trial].full))
    ]
    return pl.DataFrame(rows, infer_schema_length=None)
