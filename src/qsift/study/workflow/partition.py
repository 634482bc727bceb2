"""From the user's tables to the material of a study."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from qsift.circuits.encodings import FixedCircuit
from qsift.data.cells import category_key, text_of
from qsift.data.layouts import recognise
from qsift.data.names import find_column, match_columns
from qsift.data.split import share_of, thinned
from qsift.data.target import Target
from qsift.data.times import time_ranks
from qsift.metrics.threshold import alarms_allowed
from qsift.model.columns import raw_matrix
from qsift.model.evaluation import align_labels
from qsift.model.labelled import read_labels, roles
from qsift.model.plan import Rows
from qsift.model.relevance import strong_columns
from qsift.model.screening import RESTATES, Choices, screen_for_training
from qsift.model.training import HELD_ONE_IN, benign_of
from qsift.runtime.distinct import distinct_rows
from qsift.runtime.errors import naming
from qsift.runtime.fingerprint import fingerprint
from qsift.runtime.seeds import seeds_for
from qsift.study.workflow.material import Exam, Labelled, Pool
from qsift.study.workflow.settings import Settings
from qsift.study.workflow.splits import Splitter


@dataclass(frozen=True)
class Partition:
    pool: Pool
    exam: Exam
    training: Labelled
    test: Labelled
    description: dict[str, Any]


def partition(
    table: pl.DataFrame, test: pl.DataFrame | None, settings: Settings, leaks: tuple[str, ...] = ()
) -> Partition:
    """Screen the columns, set the test rows aside, and deal the rest into folds. `leaks` are left out too."""
    labels = read_labels(table, settings.label)
    assert labels.target
    classes = roles(labels, recognise(table.columns), settings.positive)
    wanted = settings.time if settings.group is None else settings.group
    split_by = None if wanted is None else find_column(table.columns, wanted)
    kept = {find_column(table.columns, name) for name in settings.keep}
    drop = [*settings.drop, *([split_by] if split_by and split_by not in kept else []), *leaks]
    choices = Choices(settings.keep, drop, settings.categorical)
    screened = screen_for_training(table, labels.column, labels.codes, choices)
    if settings.goal and settings.goal.counts_false_alarms:
        benign_of(classes)

    def rng(purpose: str) -> np.random.Generator:
        return np.random.default_rng(seeds_for(settings.seed, purpose))

    groups = distinct_rows(screened.raw).group
    splitter = _splitter(table, split_by, settings, groups)
    order = np.lexsort((splitter.units, labels.codes, groups))  # by value, so that a file's order cannot matter
    everything, splitter = Rows(screened.raw, labels.codes, groups).where(order), splitter.where(order)
    if test is None:
        trained, held = splitter.test_split(everything, rng("test"))
        # A few test rows must not clear a column that gives the label away in training.
        again = screen_for_training(table[order[trained]], labels.column, everything.y[trained], choices).left_out
        if more := [column.name for column in screened.columns if again.get(column.name) == RESTATES]:
            return partition(table, None, settings, (*leaks, *more))
        test, test_rows, test_splitter = table[order[held]], everything.where(held), splitter.where(held)
    else:
        trained = np.arange(len(order))
        with naming("the test rows"):
            raw, (found, codes) = raw_matrix(screened.columns, test), labels.target.classes(test)
            test_rows = Rows(raw, align_labels(classes, found.tolist())[1][codes], distinct_rows(raw).group)
            test_split_by = match_columns(test.columns, [split_by]).get(split_by) if split_by else None
            if split_by and not test_split_by:
                logging.getLogger("qsift").warning(
                    "The test table lacks %r, so the intervals take its rows as independent.", split_by
                )
            test_splitter = _splitter(test, test_split_by, settings, test_rows.groups)

    training, splitter = everything.where(trained), splitter.where(trained)
    refitted = share_of(training.groups, training.y, settings.refit_rows, rng("refit"))
    alarm_share = None
    if settings.max_false_alarms:
        n_benign = _benign_held_out(training.where(refitted), benign_of(classes))
        alarm_share = alarms_allowed(settings.max_false_alarms, n_benign) / n_benign
    searched = _searched(training, settings.search_rows, rng("search"))
    rows, splitter = training.where(searched), splitter.where(searched)
    class_rows = np.bincount(training.y, minlength=len(classes.labels))
    folds = splitter.folds(rows, settings.folds, rng("folds"))
    encodings = {model: model.encoding for model in settings.quantum_models}
    circuits = {name: each.definition.to_plain() for name, each in encodings.items() if isinstance(each, FixedCircuit)}
    pool = Pool(screened.columns, classes, rows, class_rows, splitter, folds, alarm_share, settings.seed, circuits)
    exam = _exam(pool, test_rows, test_splitter, settings)

    options = {
        # By name, because screening some of the rows in another order could come to other columns.
        "keep": [column.name for column in screened.columns],
        "drop": list(screened.left_out),
        "categorical": [column.name for column in screened.columns if column.levels is not None],
        "positive": None if classes.positive is None else classes.labels.tolist()[classes.positive],
        "max_false_alarms": settings.max_false_alarms,
    }
    context = [table.columns, settings.label, options, classes.labels.tolist(), settings.seed, pool.identity]
    refit = training.where(refitted)
    kinds = [text_of(test[name]).to_list() for name in Target.known_columns(test.columns).values()]
    kinds.append(labels.target.classes(test)[0].tolist())
    reasons = dict.fromkeys(leaks, RESTATES) | ({split_by: "it splits the rows"} if split_by in drop else {})
    names = list(map(str, classes.labels.tolist()))
    description = {
        "layout": screened.layout and screened.layout.name,
        "label": labels.column,
        "rows": table.height,
        "distinct_rows": int(groups.max()) + 1,
        "classes": dict(zip(names, np.bincount(labels.codes).tolist(), strict=True)),
        "positive": options["positive"],
        "columns": options["keep"],
        "left_out": screened.left_out | reasons,
        "strong_columns": strong_columns(screened.columns, training.raw, training.y),
        "split": splitter.kind,
        "split_by": split_by,
        "folds": len(folds),
        "training_rows": len(trained),
        "searched_rows": len(searched),
        "refitted_rows": len(refitted),
        "test_rows": test.height,
        "test_is_held_out": len(trained) < len(order),
        "contest_rows": int(exam.weights.sum()),
        "not_validated": np.delete(names, np.unique(rows.y[np.concatenate([held for _, held in folds])])).tolist(),
    }
    return Partition(
        pool,
        exam,
        Labelled(table[order[trained[refitted]]], settings.label, options, fingerprint(context, refit.raw, refit.y)),
        Labelled(test, None, {}, fingerprint(test_rows.raw, test_rows.y, kinds, settings.seed)),
        description,
    )


def _splitter(table: pl.DataFrame, column: str | None, settings: Settings, groups: np.ndarray) -> Splitter:
    if column is None:
        return Splitter("stratified", groups)
    if settings.group is None:
        return Splitter("time", time_ranks(table[column]))
    text = text_of(table[column]).fill_null("")
    keys = text.replace_strict({value: category_key(value) for value in text.unique()})
    return Splitter("group", keys.rank("dense").to_numpy().astype(np.int64) - 1)


def _benign_held_out(rows: Rows, benign: int) -> int:
    """The distinct benign rows on which `Detector.fit` will certify a threshold."""
    return len(np.unique(rows.groups[rows.y == benign])) // HELD_ONE_IN


def _searched(rows: Rows, most: int, rng: np.random.Generator) -> np.ndarray:
    """At most `most` distinct rows, and at most as many further copies of them."""
    chosen = thinned(rows.groups, rows.y, most, rng)
    firsts = np.unique(rows.groups[chosen] * (rows.y.max() + 1) + rows.y[chosen], return_index=True)[1]
    return np.sort(np.r_[chosen[firsts], rng.permutation(np.delete(chosen, firsts))[:most]])


def _exam(pool: Pool, rows: Rows, splitter: Splitter, settings: Settings) -> Exam:
    known = np.flatnonzero(rows.y < len(pool.class_rows))  # a class that no model knows cannot tell two apart
    chosen = known[share_of(rows.groups[known], rows.y[known], settings.test_rows, pool.rng("exam"))]
    rows, blocks = rows.where(chosen), splitter.where(chosen).blocks(rows.y[chosen], pool.rng("blocks"))
    first, pairs = distinct_rows(rows.raw, rows.y * (blocks.max() + 1) + blocks)
    weights = np.bincount(pairs).astype(np.float64)
    return Exam(pool, rows.raw[first], rows.y[first], weights, blocks[first], settings.deciding_metric)
