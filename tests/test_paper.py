import json
import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.preprocessing import MinMaxScaler, OrdinalEncoder
from sklearn.svm import SVC

from qsift import InputError, synthetic_flows
from qsift.data.layouts import UNSW_NB15
from qsift.metrics.intervals import Estimate
from qsift.study.paper import run
from qsift.study.paper.claims import joint, size_verdict, verdict
from qsift.study.paper.data import Partition, prepare
from qsift.study.paper.plan import Plan
from qsift.study.paper.testing import TestRows
from qsift.study.paper.trials import Dataset
from qsift.study.store import open_store

# Mean F1 at 50 to 500 random rows a class, then NearMiss-3, from Qiskit, scikit-learn and imbalanced-learn.
REFERENCE = {
    "rbf": [0.706, 0.700, 0.719, 0.715, 0.725, 0.729, 0.703],
    "qra-4-8": [0.689, 0.695, 0.697, 0.696, 0.702, 0.703, 0.676],
    "qra-8-4": [0.703, 0.705, 0.709, 0.717, 0.728, 0.737, 0.680],
}


def run_paper(train, test, categorical="proto", n_classes=2, **settings):
    with open_store(None) as store:
        return run.run_paper(prepare(train, test, categorical, n_classes), store, **settings)


def demo(folder, **environment):
    command = [sys.executable, "-m", "qsift", "demo", "--rows", "2000", "--runs", "3", "--out", folder]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=True)


@pytest.fixture(scope="module")
def demo_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    finished = demo(folder, QSIFT_THREADS="3")
    assert "synthetic" in finished.stdout and "100%" in finished.stderr
    return folder


@pytest.fixture(scope="module")
def real_study(unsw_files):
    return run_paper(*map(Partition.read, unsw_files))


def test_a_second_demo_on_one_thread_is_the_same_and_compiles_nothing(demo_folder, tmp_path):
    log = demo(tmp_path, QSIFT_THREADS="1", OPENBLAS_NUM_THREADS="1", NUMBA_DEBUG_CACHE="1").stdout
    assert "data loaded" in log and "data saved" not in log
    for name in ("results.csv", "summary.json"):
        assert (tmp_path / name).read_bytes() == (demo_folder / name).read_bytes()


def test_results_have_every_experiment_scored_twice(demo_folder):
    results = pl.read_csv(demo_folder / "results.csv", infer_schema_length=None)
    cells = results.group_by("experiment", "model", "sampler", "per_class", "test").len()
    assert set(cells["len"]) == {3} and set(results["test"]) == {"paper", "full"}
    assert len(cells) == 2 * 3 * (1 + 2 + 7)
    assert set(results["data"]) == {"synthetic"}
    figures = sorted((demo_folder / "figures").iterdir())
    assert len(figures) == 12 and all(b"synthetic" in figure.read_bytes() for figure in figures)


@pytest.mark.parametrize("width", [1000, 390])
def test_the_report_in_a_browser(demo_folder, open_page, width):
    page = open_page(demo_folder / "report.html", width)
    claims = json.loads((demo_folder / "summary.json").read_text())["claims"]
    assert page.locator(".overview [data-label=Direction] .verdict").all_inner_texts() == [c["verdict"] for c in claims]
    assert "synthetic" in page.inner_text("h1") and page.locator("img").count() == 6


def test_real_data_agrees_with_the_reference_figures(real_study):
    for model, expected in REFERENCE.items():
        points = [
            *real_study.summary["curves"][model][:6],
            real_study.summary["samplers"][model]["nearmiss-3"],
        ]
        np.testing.assert_allclose([point["value"] for point in points], expected, atol=0.02)
        assert real_study.summary["curves"][model][-1]["per_class"] == 5638


def test_nearmiss_counts_as_one_training_set(real_study, unsw):
    data, rows = unsw[2], TestRows(unsw[2])
    material = Dataset(data.X, data.y, rows.X, lambda _, each: rows.balanced_f1_of(each))
    scores = [trial.run(material) for trial in Plan(10, 0, 500).nearmiss_on_halves("qra-4-8")]
    random, nearmiss = real_study.summary["samplers"]["qra-4-8"].values()
    assert (len(random["runs"]), len(nearmiss["runs"])) == (10, 1)
    # Were its ten runs counted as ten training sets, the interval would be 1.4 standard deviations wide.
    assert nearmiss["high"] - nearmiss["low"] > 4 * np.std(scores, ddof=1)


def test_the_recipe_and_scores_match_scikit_learn(flows, later_flows):
    train, test = Partition("a", flows.filter(pl.col("proto") != "ospf")), Partition("b", later_flows)
    data = prepare(train, test, "proto", 2)
    coder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1).fit(train.table[["proto"]])
    raw = [
        p.table.with_columns(proto=coder.transform(p.table[["proto"]])[:, 0])[data.feature_names] for p in (train, test)
    ]
    scaler = MinMaxScaler().fit(raw[0])
    assert data.X.shape[1] == 32 and data.X_test[:, 1].min() < 0
    np.testing.assert_allclose(data.X_test, scaler.transform(raw[1]), rtol=1e-6, atol=1e-6)

    svc, truth = SVC().fit(scaler.transform(raw[0]), train.table["label"]), test.table["label"]
    decisions = svc.decision_function(scaler.transform(raw[1]))
    ours = run_paper(train, test, runs=1).summary
    assert ours["all_rows"]["rbf"]["full"]["f1"] == pytest.approx(f1_score(truth, decisions > 0), abs=0.002)
    assert ours["all_rows"]["rbf"]["full"]["roc_auc"] == pytest.approx(roc_auc_score(truth, decisions), abs=0.002)
    assert {claim["verdict"] for claim in ours["claims"]} == {"inconclusive"}


def test_ten_classes_and_another_categorical(flows, later_flows):
    result = run_paper(Partition("a", flows), Partition("b", later_flows), runs=1, categorical="state", n_classes=10)
    assert len(result.summary["classes"]) == 10 and result.summary["features"][1] == "state"
    assert result.results["f1"].equals(result.results["macro_f1"]) and result.results["roc_auc"].min() > 0.5


def test_the_cleaned_float32_release_is_the_same_data(flows, tmp_path):
    flows.write_csv(tmp_path / "official.csv")
    flows.drop(UNSW_NB15.left_out).cast({pl.Float64: pl.Float32, pl.String: pl.Categorical}).write_parquet(
        tmp_path / "clean.parquet"
    )
    official, cleaned = (Partition.read(tmp_path / name) for name in ("official.csv", "clean.parquet"))
    assert cleaned.table.width == 36
    data = prepare(official, cleaned, "proto", 2)
    assert np.array_equal(data.X, data.X_test)


def test_swapped_partitions_are_refused(qsift, unsw_files, tmp_path):
    refused = qsift("paper", "--train", unsw_files[1], "--test", unsw_files[0], "--out", tmp_path, status=2)
    assert "wrong way round" in refused.err and not list(tmp_path.iterdir())


def test_a_damaged_or_foreign_table_is_refused(flows):
    good = Partition("good", flows)
    with pytest.raises(InputError, match="bad: it lacks 'dur'"):
        prepare(good, Partition("bad", flows.drop("dur")), "proto", 2)
    with pytest.raises(InputError, match="bad: column 'dur', row 1 is missing"):
        prepare(Partition("bad", flows.with_columns(pl.col("dur").shift())), good, "proto", 2)


def test_verdicts():
    assert [verdict(Estimate(0, *ends)) for ends in [(0.01, 1), (-1, -0.01), (-1, 1)]] == [
        "holds",
        "contradicted",
        "inconclusive",
    ]
    assert [size_verdict(Estimate(0, *ends), 0.1) for ends in [(0.06, 0.14), (0.01, 0.04), (0.01, 0.1)]] == [
        "holds",
        "contradicted",
        "inconclusive",
    ]
    assert [joint(["holds", other]) for other in ("holds", "contradicted", "inconclusive")] == [
        "holds",
        "contradicted",
        "inconclusive",
    ]


def test_synthetic_flows():
    flows = synthetic_flows(20_000, seed=3)
    assert flows.equals(synthetic_flows(20_000, seed=3)) and tuple(flows.columns) == UNSW_NB15.columns
    sizes = flows["attack_cat"].value_counts()["count"]
    assert len(sizes) == 10 and sizes.max() > 100 * sizes.min()
    assert flows.drop("id").n_unique() == pytest.approx(14_000, rel=0.03)
    assert flows["sbytes"].max() > 100 * flows["sbytes"].median()


def test_sizes_that_the_file_cannot_supply_decide_nothing(flows, later_flows):
    claims = run_paper(Partition("a", flows.head(300)), Partition("b", later_flows), runs=2).summary["claims"]
    assert [(claim["verdict"], claim["size_verdict"]) for claim in claims[:2]] == [("inconclusive", "inconclusive")] * 2
