"""Following a log, and the reasons for a score."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import polars as pl
import pytest

from qsift import Detector, read_table
from qsift.data.follow import Lines, follow
from qsift.model.following import Follower


@pytest.fixture(scope="module")
def model(flows, tmp_path_factory):
    path = tmp_path_factory.mktemp("follow") / "model.qsift"
    (detector := Detector("qra-4").fit(flows)).save(path)
    return path, detector


def command(*arguments):
    return [sys.executable, "-m", "qsift", "predict", *arguments]


def piped(path, text, *options):
    finished = subprocess.run(command(path, "--follow", "-", *options), input=text, capture_output=True, text=True)
    return [json.loads(line) for line in finished.stdout.splitlines()], finished


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_a_log_that_is_rotated_mid_run_has_every_record_scored_once(model, later_flows, tmp_path, form):
    log, rng = tmp_path / "conn.log", np.random.default_rng(0)
    lines = (
        (later_flows.write_csv() if form == "csv" else later_flows.write_ndjson()).encode().splitlines(keepends=True)
    )
    header = lines.pop(0) if form == "csv" else b""
    log.write_bytes(header)
    arguments = command(model[0], "--follow", log, "--id", "id", "--out", tmp_path / "out.jsonl")
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        assert "Following" in process.stderr.readline()
        writer = log.open("ab", buffering=0)
        for number, line in enumerate(lines):
            cut = rng.integers(len(line))
            writer.write(line[:cut])
            time.sleep(0.012 * (number % 25 == 0))  # long enough for half a line to be read
            writer.write(line[cut:])
            if number % 200 == 100:
                log.rename(tmp_path / f"conn.log.{number}")
                log.touch()
            elif number % 200 == 130:  # the writer has gone on with the old file until now
                writer.close()
                (writer := log.open("ab", buffering=0)).write(header * (number != 330))
            elif number in (590, 990):
                shutil.copy(log, tmp_path / f"conn.log.{number}")
                writer.truncate(0)
                writer.write(header)
        writer.close()
        process.send_signal(signal.SIGTERM)
        assert "Scored 1,000 records" in (said := process.stderr.read()) and "skipped 0" in said, said
    found = pl.read_ndjson(tmp_path / "out.jsonl").cast({"id": pl.Int64}).sort("id")
    assert process.returncode == 0 and found["id"].equals(later_flows["id"])
    np.testing.assert_allclose(found["score"], model[1].score_table(later_flows)["score"], rtol=0, atol=1e-9)


def test_no_file_is_missed_while_the_reader_is_busy(tmp_path):
    (log := tmp_path / "log").write_bytes(b"0\n")
    first = next(lines := follow(str(log), stop := threading.Event()))
    for number in range(1, 4):
        log.rename(tmp_path / f"old-{number}")
        log.write_bytes(b"%d\n" % number)
        time.sleep(0.2)
    stop.set()
    assert [line for each in (first, *lines) for line in each.lines] == [b"0", b"1", b"2", b"3"]


def test_malformed_lines_are_reported_and_the_rest_is_scored(model, later_flows):
    rows = later_flows.head(6)
    header, *lines = rows.write_csv(separator=";", decimal_comma=True).splitlines()
    damaged = ["", "1;2", lines[0].replace(";", ";?!", 1), header, '"' + lines[0], "x" * (17 << 20)]
    records = rows.write_ndjson().splitlines()
    for text, skipped in [
        (["Exported flows", header, *lines[:3], *damaged, *lines[3:]], [7, 8, 10, 11]),
        ([*records[:3], records[0][:40], "[1]", '{"dur": 1}', *records[3:]], [4, 5, 6]),
    ]:
        found, finished = piped(model[0], "\r\n".join(text))
        assert [each["score"] for each in found] == model[1].score_table(rows)["score"].to_list()
        assert all(f"Skipped line {number}:" in finished.stderr for number in skipped), finished.stderr
        assert f"skipped {len(skipped)} malformed" in finished.stderr and found[-1]["line"] == len(text)


def test_the_old_order_of_columns_ends_with_any_new_header(model, later_flows):
    rows = later_flows.head(20)
    parts = [
        rows.write_csv(),
        "# exported\n",
        rows[:, ::-1].write_csv(),
        rows.rename({"dur": "x"}).write_csv(),
        rows.write_csv(),
    ]
    found, finished = piped(model[0], "".join(parts))
    assert [each["score"] for each in found] == model[1].score_table(rows)["score"].to_list() * 3
    assert "skipped 21 malformed" in finished.stderr and "above the table" not in finished.stderr


def test_a_model_that_cannot_read_the_log_is_not_swapped_in(model, later_flows, tmp_path):
    shutil.copy(model[0], tmp_path / "model")
    follower, line = Follower(tmp_path / "model", ["absent"], False, 0), later_flows.head(1).write_ndjson().encode()
    before = follower.score(Lines(0, 1, [line]))
    Detector("rbf").fit(later_flows.head(100).select(other="dur", label="label"), "label").save(tmp_path / "model")
    follower.live.refresh()
    assert follower.score(Lines(0, 1, [line])) == before and follower.live.failed_swaps == 1
    assert json.loads(before)["absent"] is None


def test_an_old_archive_is_not_taken_for_the_copy_and_an_unfinished_line_is_reported(tmp_path):
    (tmp_path / "log.1").write_bytes(b"header\nold\n")
    os.utime(tmp_path / "log.1", (0, 0))
    (log := tmp_path / "log").write_bytes(b"header\n")
    next(lines := follow(str(log), stop := threading.Event()))
    log.write_bytes(b"new\nhal")
    stop.set()
    assert [line for each in lines for line in each.lines] == [b"new", "its end had not been written yet"]


def test_a_log_without_the_models_columns_is_refused(model):
    finished = piped(model[0], "a,b\n1,2\n")[1]
    assert finished.returncode == 2 and "the model needs the columns 'dur'" in finished.stderr


def test_real_zeek_logs(real_data, tmp_path):
    labelled = real_data / "other/iot23-conn.log.labeled"
    (detector := Detector("boosting").fit(read_table(labelled))).save(tmp_path / "model")
    for path in (labelled, real_data / "other/zeek-conn-json.log"):
        expected = (
            detector.score_table(table := read_table(path)).with_columns(table["uid"]).filter(pl.col("score") > 0)
        )
        found, finished = piped(tmp_path / "model", path.read_text(), "--alerts-only", "--id", "uid")
        assert [(each["uid"], each["score"]) for each in found] == expected["uid", "score"].rows()
        assert f"Scored {table.height:,} records" in finished.stderr and "skipped 0" in finished.stderr


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_reason_is_the_column_that_was_planted(qsift, tmp_path, n_classes):
    X = np.random.default_rng(0).random((900, 4))
    kinds = np.where(X[:, 1] > 0.9, "scan", np.where(X[:, 3] > 0.9, "flood" if n_classes == 3 else "scan", "normal"))
    table = pl.DataFrame(X, schema=list("abcd"))
    (detector := Detector("qra-2").fit(table, kinds)).save(tmp_path / "model")
    rows = pl.DataFrame([[0.5, 0.98, 0.5, 0.5], [0.5] * 4, [0.99, 0.5, 0.5, 0.98]], schema=list("abcd"), orient="row")
    first, _, last = detector.explain(rows, 1)
    assert [(each["column"], each["value"]) for each in first + last] == [("b", "0.98"), ("d", "0.98")]
    rows.write_csv(tmp_path / "rows.csv")
    written = qsift("predict", tmp_path / "model", tmp_path / "rows.csv", "--alerts-only", "--reasons", 1).out
    assert [(row[0], row[-1][:6]) for row in pl.read_csv(written.encode()).rows()] == [(1, "b=0.98"), (3, "d=0.98")]
    assert piped(tmp_path / "model", rows.write_csv(), "--reasons", "1")[0][0]["reasons"] == first
