"""Public data sets as they are published, and the traps measured in them."""

import json

import polars as pl
import pytest

from qsift import load_model, read_table


@pytest.mark.parametrize(
    ("name", "label", "rows", "positive", "leaks"),
    [
        ("unsw-raw-headerless.csv", None, 3400, 1, ["srcip", "dsport", "stime", "sttl", "attack_cat"]),
        ("unsw-raw-headerless.csv", "attack_cat", 3400, None, ["label"]),
        ("KDDTrain+_20Percent.txt", None, 25_192, "attack", ["difficulty"]),
        (
            "cicids2017-web-attacks.csv",
            None,
            7267,
            "attack",
            ["Flow ID", "Source IP", "Destination Port", "Timestamp"],
        ),
        ("cicids2017-web-attacks.csv", "label", 7267, None, ["Source Port"]),
        ("nf-bot-iot-v2.csv.gz", None, 278_781, 1, ["IPV4_SRC_ADDR", "L4_DST_PORT", "Attack", "Dataset"]),
        ("mammography.csv", "last", 11_183, "'1'", []),
    ],
)
def test_each_file_trains(qsift, real_data, tmp_path, name, label, rows, positive, leaks):
    options = ("--label", label) if label else ()
    report = json.loads(
        qsift(
            "train",
            real_data / "other" / name,
            *options,
            "--model",
            "qra-4",
            "--out",
            tmp_path / "m",
            "--json",
        ).out
    )
    assert (report["rows"], report["positive"]) == (rows, positive)
    assert set(leaks) <= set(report["left_out"]) and not set(leaks) & set(report["columns"])
    assert report["validation"]["balanced_accuracy"] > (0.4 if positive is None else 0.85)
    assert report["validation"]["macro_f1"] > report["validation"]["constant_guess"]["macro_f1"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("cicids2017-benign.csv", "only one class, 'BENIGN'"),
        ("unsw-raw-spreadsheet-damaged.csv", "column 'dur', row 2: '5.864.748'"),
    ],
)
def test_files_are_refused_for_their_true_reason(qsift, real_data, tmp_path, name, message):
    assert message in qsift("train", real_data / "other" / name, "--out", tmp_path / "m", status=2).err


def test_a_zeek_model_scores_json_from_another_network(qsift, real_data, tmp_path):
    labelled, other = real_data / "other/iot23-conn.log.labeled", real_data / "other/zeek-conn-json.log"
    trained = qsift("train", labelled, "--model", "qra-4", "--out", tmp_path / "m")
    assert "id.resp_p (a port)" in " ".join(trained.out.split())
    scored = qsift("predict", tmp_path / "m", other)
    assert scored.out.count("\n") == 577 and "Warning" in scored.err

    rows = read_table(labelled).head(50)
    records = (
        {key: value for key, value in row.items() if value not in (None, "-")} for row in rows.iter_rows(named=True)
    )
    (tmp_path / "sparse.log").write_text("\n".join(map(json.dumps, records)))
    qsift("predict", tmp_path / "m", tmp_path / "sparse.log", "--out", tmp_path / "s.csv")
    assert pl.read_csv(tmp_path / "s.csv").equals(load_model(tmp_path / "m").score_table(rows))


def test_qra_8_with_defaults_on_unsw(qsift, unsw_files, tmp_path):
    qsift("train", unsw_files[0], "--out", tmp_path / "m")
    summary = json.loads(qsift("evaluate", tmp_path / "m", unsw_files[1], "--json").out)
    assert summary["macro_f1"] >= 0.865 and summary["roc_auc"] >= 0.945
    assert summary["seen_in_training"] == pytest.approx(15_920, rel=0.02)
