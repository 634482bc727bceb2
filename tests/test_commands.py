"""inspect, train, evaluate, predict and threshold, on synthetic flows."""

import io
import json

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import f1_score, roc_auc_score

from qsift import Detector, load_model, read_table
from qsift.data import sources

QUICK = ("--model", "qra-4", "--bandwidth", 1.5, "-C", 3)
SAVED_AS = {
    "semicolons": lambda table, path: table.write_csv(path, separator=";", decimal_comma=True),
    "utf-16": lambda table, path: path.write_bytes(table.write_csv(separator="\t").encode("utf-16")),
    "windows-title": lambda table, path: path.write_bytes(
        ("Flüsse \N{EN DASH} März\n\n" + table.write_csv()).encode("cp1252")
    ),
    "blank-rows": lambda table, path: path.write_text(table.write_csv().replace(",0\n", ",0\n\n")),
    "case-padding": lambda table, path: path.write_text(table.write_csv().upper().replace(",", " , ")),
    "float32": lambda table, path: table.cast({pl.Float64: pl.Float32}).write_parquet(path),
    "json-lines": lambda table, path: table.write_ndjson(path),
}


@pytest.fixture(scope="module")
def home(tmp_path_factory, flows, later_flows):
    folder = tmp_path_factory.mktemp("commands")
    flows.write_csv(folder / "flows.csv")
    pl.concat([later_flows, flows.head(100)]).write_csv(folder / "later.csv")
    Detector("qra-4", bandwidth=1.5, C=3).fit(flows).save(folder / "model.qsift")
    return folder


@pytest.mark.parametrize("form", SAVED_AS)
def test_however_it_is_saved_the_predictions_are_the_same(qsift, home, tmp_path, flows, form):
    SAVED_AS[form](flows, tmp_path / "table")
    expected = qsift("predict", home / "model.qsift", home / "flows.csv").out
    qsift("train", tmp_path / "table", "--label", "label", *QUICK, "--out", tmp_path / "model")
    assert qsift("predict", tmp_path / "model", home / "flows.csv").out == expected
    assert qsift("predict", home / "model.qsift", tmp_path / "table").out == expected


def test_evaluate_agrees_with_predict_and_scikit_learn(qsift, home):
    summary = json.loads(qsift("evaluate", home / "model.qsift", home / "later.csv", "--json").out)
    scored = pl.read_csv(
        io.StringIO(qsift("predict", home / "model.qsift", home / "later.csv", "--id", "label,attack_cat").out)
    )
    assert summary["rows"] == len(scored) == 1100 and summary["seen_in_training"] == 100
    assert summary["macro_f1"] == pytest.approx(f1_score(scored["label"], scored["prediction"], average="macro"))
    assert summary["roc_auc"] == pytest.approx(roc_auc_score(scored["label"], scored["score"]))
    assert summary["without_seen_rows"]["f1"] == pytest.approx(
        f1_score(scored["label"][:1000], scored["prediction"][:1000])
    )
    assert summary["recall_by_category"]["Fuzzers"]["recall"] == pytest.approx(
        scored.filter(attack_cat="Fuzzers")["prediction"].mean()
    )
    caught, false = 0.01 * summary["recall"], 0.99 * summary["false_alarm_rate"]
    assert summary["at_attack_rate"]["precision"] == pytest.approx(caught / (caught + false))
    text = qsift("evaluate", home / "model.qsift", home / "later.csv").out
    assert text.index("Macro-F1") < text.index("False alarms") < text.index("Accuracy") and "Always 1" in text


@pytest.mark.parametrize("name", ["out.csv", "out.tsv.gz", "out.jsonl", "out.parquet"])
def test_predict_streams_in_order(qsift, home, tmp_path, monkeypatch, name):
    table = read_table(home / "later.csv")
    monkeypatch.setattr(sources, "BLOCK_BYTES", 50_000)
    qsift("predict", home / "model.qsift", home / "later.csv", "--id", "ID", "--out", tmp_path / name)
    scored = read_table(tmp_path / name)
    assert scored["id"].equals(table["id"])
    np.testing.assert_allclose(
        scored["score"], load_model(home / "model.qsift").decision_function(table), rtol=0, atol=1e-9
    )


def test_a_late_fault_names_its_row_and_keeps_the_old_output(qsift, home, tmp_path, flows, monkeypatch):
    flows.with_columns(flows["dur"].cast(pl.String).scatter(1400, "oops")).write_csv(tmp_path / "bad.csv")
    (tmp_path / "out.csv").write_text("old")
    monkeypatch.setattr(sources, "BLOCK_BYTES", 50_000)
    failed = qsift("predict", home / "model.qsift", tmp_path / "bad.csv", "--out", tmp_path / "out.csv", status=2)
    assert "bad.csv: column 'dur', row 1401: 'oops'" in failed.err
    assert (tmp_path / "out.csv").read_text() == "old" and len(list(tmp_path.iterdir())) == 2


def test_users_text_stays_text(qsift, tmp_path, flows, open_page):
    names = {"Normal": "<script>alert(1)</script>", "Generic": "=1+1", "DoS": "$\\frac$ [bold]"}
    table = flows.select(
        "dur",
        "sbytes",
        "rate",
        ref=pl.lit("@cmd"),
        zip=pl.lit("007"),
        kind=pl.col("attack_cat").replace(names),
    )
    table.write_csv(data := tmp_path / "t.csv")
    assert "[bold]" in qsift("train", data, "--label", "last", *QUICK, "--out", tmp_path / "m").out
    scored = qsift("predict", tmp_path / "m", data, "--id", "ref", "--id", "zip").out
    assert "'@cmd,007,'=1+1," in scored and ",=1+1" not in scored
    qsift("evaluate", tmp_path / "m", data, "--report", tmp_path / "report.html")
    page = open_page(tmp_path / "report.html")
    assert "<script>alert(1)</script>" in page.inner_text("thead") and page.locator("script").count() == 0


def test_the_binary_report_on_a_phone(qsift, home, tmp_path, open_page):
    qsift("evaluate", home / "model.qsift", home / "later.csv", "--report", tmp_path / "report.html")
    assert open_page(tmp_path / "report.html", width=390).locator("img").count() == 3


def test_inspect(qsift, tmp_path):
    (tmp_path / "t.csv").write_text("a,b,c,y\n1,u,0,no\n1,u,0,yes\n1,u,0,no\n,v,0,NO\ninf,v,0,no\n")
    summary = json.loads(qsift("inspect", tmp_path / "t.csv", "--label", 4, "--json").out)
    assert summary["classes"] == [
        {"class": "no", "rows": 4, "distinct_rows": 3},
        {"class": "yes", "rows": 1, "distinct_rows": 1},
    ]
    assert summary["conflicting_labels"] == {"distinct_rows": 1, "rows": 3} and summary["left_out"] == {"c": "constant"}
    assert summary["columns"][0] == {
        "name": "a",
        "type": "number",
        "use": "feature",
        "missing": 1,
        "infinite": 1,
        "values": 3,
    }
    assert "--label" in qsift("inspect", tmp_path / "t.csv").out


def test_threshold(qsift, home, tmp_path):
    qsift(
        "threshold",
        home / "model.qsift",
        home / "later.csv",
        "--max-false-alarms",
        0.05,
        "--out",
        tmp_path / "m",
    )
    assert "at most 5.0% promised" in qsift("evaluate", tmp_path / "m", home / "later.csv").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train flows.csv --model svm --out m", "there is no model 'svm'"),
        ("train flows.csv --model qra-99 --out m", "limit is 30 qubits"),
        ("train flows.csv --label dur --out m", "is it really the label"),
        ("train flows.csv --keep label --out m", "is the label"),
        ("train flows.csv --per-class 9 --out m", "choose a sampler"),
        ("train flows.csv --out flows.csv", "would be lost"),
        ("train absent.csv --out m", "absent.csv: no such file"),
        ("predict flows.csv later.csv", "not a qsift model"),
        ("predict model.qsift later.csv --out model.qsift", "would be lost"),
        ("predict model.qsift later.csv --id nope", "no column 'nope'"),
        ("evaluate model.qsift later.csv --label attack_cat", "the model knows 0, 1"),
        ("paper --train flows.csv --out o", "both --train and --test"),
    ],
)
def test_mistakes_get_one_message(qsift, home, monkeypatch, arguments, message):
    monkeypatch.chdir(home)
    failed = qsift(*arguments.split(), status=2)
    assert message in failed.err and failed.err.count("\n") == 1 and not failed.out


def test_numbers_parsed_directly_keep_their_ids_scores_and_errors(qsift, flows, later_flows, tmp_path, monkeypatch):
    monkeypatch.setattr("qsift.data.sources.BLOCK_BYTES", 20_000)
    model, rows = tmp_path / "model.qsift", tmp_path / "rows.csv"
    detector = Detector("qra-4", bandwidth=2, C=1).fit(flows)
    detector.save(model)
    padded = later_flows.with_columns(pl.col("spkts").cast(pl.String).str.zfill(6))
    lines = padded.write_csv().splitlines()
    lines[600:600] = ["," * (padded.width - 1), lines[0]]
    rows.write_text("\n".join(lines))
    scored = pl.read_csv(qsift("predict", model, rows, "--id", "spkts").out.encode(), infer_schema=False)
    assert scored["spkts"].to_list() == padded["spkts"].to_list()
    assert np.allclose(scored["score"].cast(pl.Float64), detector.decision_function(later_flows), atol=1e-9)

    padded[899, "spkts"] = "12x"
    padded.write_csv(rows)
    assert "column 'spkts', row 900: '12x'" in qsift("predict", model, rows, status=2).err


def test_a_query_keeps_the_zeros_and_digits_of_ids(qsift, flows, tmp_path):
    Detector("boosting").fit(flows.head(300)).save(model := tmp_path / "model.qsift")
    ids = {"case": ["007", "10"], "serial": ["12345678901234567890123", "1"]}
    flows.head(2).with_columns(**{name: pl.Series(cells) for name, cells in ids.items()}).write_csv(tmp_path / "a.csv")
    query = "SELECT * FROM a WHERE id > 0"
    said = qsift("predict", model, tmp_path / "a.csv", "--sql", query, "--id", "case,serial,id").out
    assert pl.read_csv(said.encode(), infer_schema=False).select(*ids).to_dict(as_series=False) == ids
