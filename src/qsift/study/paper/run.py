"""Running the paper's plan, and gathering what came out."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from qsift.runtime.checks import whole_number
from qsift.runtime.errors import TooLargeError
from qsift.runtime.progress import progress
from qsift.runtime.threads import serial_blas
from qsift.study.paper.data import PaperData
from qsift.study.paper.geometry import geometry_summary, geometry_trials
from qsift.study.paper.plan import MODELS, SIZES, TEST_PER_CLASS, Entry, Plan
from qsift.study.paper.summary import Findings, provenance
from qsift.study.paper.testing import TestRows
from qsift.study.paper.trials import Dataset, Trial
from qsift.study.runner import Runner
from qsift.study.store import Outcome, Store

MAX_RUNS = 1000
_ROWS_FOR_ORDERS = 4000


@dataclass(frozen=True)
class PaperResult:
    """A row for each experiment, model, sample, run and test set, and the summary that reports are made from."""

    results: pl.DataFrame
    summary: dict[str, Any]


def run_paper(
    data: PaperData,
    store: Store,
    runs: int = 10,
    seed: int = 0,
    synthetic: bool = False,
    show_progress: bool | None = None,
) -> PaperResult:
    """Run experiments 1 to 3 and judge the paper's claims."""
    if whole_number("--runs", runs) > MAX_RUNS:
        raise TooLargeError(f"--runs is {runs:,}, and the limit is {MAX_RUNS:,}")
    plan = Plan(runs, whole_number("--seed", seed, least=0), largest=int(np.sort(np.bincount(data.y))[-2]))
    entries = list(plan.entries())
    full = TestRows(data)
    few = TestRows(data, full.subset(_ROWS_FOR_ORDERS // len(data.classes), plan.seed_for("orders")))
    reordered = [
        t for o in plan.column_orders() for m in MODELS for s in (*SIZES, None) for t in plan.reordered(m, s, o)
    ]
    halves = [trial for model in MODELS for trial in plan.nearmiss_on_halves(model)]
    context = data.y_test, [runs, seed]
    on_full = Dataset(data.X, data.y, full.X, _subset_scorer(plan, entries, full), "all scores", *context)
    on_few, on_halves = (
        Dataset(data.X, data.y, rows.X, partial(_f1_alone, rows), "F1 alone", *context) for rows in (few, full)
    )
    work = {on_full: {entry.trial for entry in entries}, on_few: set(reordered), on_halves: set(halves)}
    total = sum(trial.effort(rows) for rows, trials in work.items() for trial in trials)
    total += sum(trial.effort(on_few) for trial in geometry_trials(plan))

    with (
        progress("Synthetic study" if synthetic else "The paper's study", total, show_progress) as bar,
        serial_blas(),
    ):
        runner = Runner(store, bar)
        outcomes = runner.run(on_full, (entry.trial for entry in entries))
        by_order, by_half = (
            {trial: outcome["f1"] for trial, outcome in runner.run(rows, trials).items()}
            for rows, trials in ((on_few, reordered), (on_halves, halves))
        )
        findings = Findings(plan, full, outcomes, by_order, by_half)
        summary = {
            "synthetic": synthetic,
            **findings.summary(),
            "geometry": geometry_summary(runner.run(on_few, geometry_trials(plan))),
            **provenance(plan, data),
        }
    return PaperResult(_results(entries, outcomes, data, synthetic), summary)


def _f1_alone(rows: TestRows, trial: Trial, scores: np.ndarray) -> Outcome:
    return {"f1": rows.balanced_f1_of(scores)}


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
        for test, scores in (("paper", outcomes[trial]["subsets"][str(run)]), ("full", outcomes[trial]["full"]))
    ]
    return pl.DataFrame(rows, infer_schema_length=None)
