"""The real and synthetic inputs of the benchmarks."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from qsift import read_table, synthetic_flows
from qsift.data.layouts import NETFLOW_V2, UNSW_NB15

FOLDER = Path(os.environ.get("QSIFT_TEST_DATA", "../shared/data"))
SAMPLE, TEST_PARTITION = (
    FOLDER / "unsw-nb15/training-sample.csv",
    FOLDER / "unsw-nb15/UNSW_NB15_testing-set.csv",
)


def min_max(X):
    X -= X.min(axis=0)
    X /= np.maximum(X.max(axis=0), 1e-300)
    return X


def paper_recipe(table):
    """The paper's 32 features, scaled, and the binary label."""
    names = [name for name in UNSW_NB15.features if name not in ("service", "state")]
    features = table.select(names).with_columns(pl.col("proto").rank("dense"))
    return min_max(features.to_numpy(order="c", writable=True)), table["label"].to_numpy()


@cache
def unsw():
    return paper_recipe(read_table(TEST_PARTITION))


@cache
def netflow():
    table = read_table(FOLDER / "other/nf-bot-iot-v2.csv.gz")
    names = [name for name in table.columns if name.lower() not in (*NETFLOW_V2.left_out, "label", "attack")]
    return min_max(table.select(names).to_numpy(order="c", writable=True)), table["Label"].to_numpy()


def synthetic(n_rows):
    """All rows distinct, so that merging saves nothing."""
    return paper_recipe(synthetic_flows(n_rows, repeats=0))


def some_rows(data, n_rows):
    X, y = data
    rows = np.random.default_rng(0).permutation(len(y))[:n_rows]
    return X[rows], y[rows]
