"""A real `qsift serve` on loopback."""

import csv
import io
import json
import random
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import contextmanager

import httpx
import numpy as np
import polars as pl
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.load import post, running, send_all
from qsift import Detector, read_table
from qsift.runtime.files import atomic_write

TOKEN = "a-token-for-the-tests"
MARKUP, FORMULA = "<img src=x onerror=alert(1)>", "=HYPERLINK(1)"


@pytest.fixture(scope="module")
def models(flows):
    return [Detector(model).fit(flows) for model in ("qra-4", "boosting")]


@contextmanager
def serving(detector, folder, *options, **environment):
    detector.save(folder / "model.qsift")
    with (
        running("qsift", "serve", folder / "model.qsift", "--port", 0, *options, **environment) as (process, port),
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client,
    ):
        client.process, client.port = process, port
        yield client


@pytest.fixture(scope="module")
def server(models, tmp_path_factory):
    with serving(models[0], tmp_path_factory.mktemp("serve"), "--max-body", 4) as client:
        yield client


def metrics(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def test_every_interface_gives_the_same_scores_for_the_real_test_partition(unsw_files, qsift, tmp_path):
    detector, table = Detector(bandwidth=2, C=3).fit(read_table(unsw_files[0])), read_table(unsw_files[1])
    expected = detector.score_table(table)
    with serving(detector, tmp_path) as client:
        parts = [client.post("/predict", json={"rows": part.to_dicts()}).json() for part in table.iter_slices(20_000)]
        as_csv = client.post(
            "/predict", content=unsw_files[1].read_bytes(), headers={"content-type": "text/csv"}
        ).json()
        singly = [client.post("/predict", json={"rows": [row]}).json()["scores"][0] for row in table[::999].to_dicts()]
    qsift("predict", tmp_path / "model.qsift", unsw_files[1], "--out", tmp_path / "out.csv")
    command = [sys.executable, "-m", "qsift", "predict", tmp_path / "model.qsift", "--follow", "-"]
    stream = subprocess.run(command, input=unsw_files[1].read_bytes(), capture_output=True, check=True).stdout
    over_http = [pl.DataFrame(each).rename(lambda name: name[:-1]) for each in (*parts, as_csv)]
    for found in (pl.concat(over_http[:-1]), over_http[-1], pl.read_csv(tmp_path / "out.csv"), pl.read_ndjson(stream)):
        assert found["prediction"].equals(expected["prediction"])
        np.testing.assert_allclose(found["score"], expected["score"], rtol=0, atol=1e-9)
    np.testing.assert_allclose(singly, expected["score"][::999], rtol=0, atol=1e-9)


def test_rows_as_people_send_them(server, models, later_flows):
    row = later_flows.row(0, named=True)
    respelled = {f" {key.upper()}": str(value).title() for key, value in row.items()}
    found = server.post("/predict", json={"rows": [row, respelled, row | {"dur": None}, row | {"dur": "-"}]}).json()
    assert found["scores"][:2] == [models[0].score_table(later_flows)["score"][0]] * 2
    assert found["scores"][2] == found["scores"][3] != found["scores"][0]
    assert server.post("/predict", json={"rows": []}).json() == {"predictions": [], "scores": []}


@pytest.mark.parametrize("bad", ["12 ms", [1, 2], {"a": 1}, ...], ids=str)
def test_a_bad_row_gets_its_row_and_column(server, later_flows, bad):
    rows = later_flows.head(3).to_dicts()
    rows[2] = {key: value for key, value in (rows[2] | {"sbytes": bad}).items() if value is not ...}
    answer = server.post("/predict", json={"rows": rows})
    assert answer.status_code == 422 and (answer.json()["row"], answer.json()["column"]) == (3, "sbytes")


def test_other_mistakes(server, later_flows):
    text, as_csv = later_flows.head(3).cast(pl.String), {"content-type": "text/csv"}
    text[1, "dur"] = "x"
    assert server.post("/predict", content=text.write_csv(), headers=as_csv).json()["row"] == 2
    for content, headers, status in [
        (b"{", {}, 422),
        (b"[" * 5000, {"content-type": "application/json"}, 422),
        (b'{"rows": [1]}', {}, 422),
        (b"", as_csv, 422),
        (b"PK\x03\x04\x00\x00", as_csv, 422),
        (b"a," + b"b" * 200_000, as_csv, 422),
        (b"x", {"content-type": "multipart/form-data"}, 415),
        (iter([b" " * (1 << 20)] * 5), {}, 413),
        (b"{}", {"host": "attacker.example"}, 403),
        (b"{}", {"origin": "https://attacker.example"}, 403),
    ]:
        assert server.post("/predict", content=content, headers=headers).status_code == status


def test_a_large_body_is_refused_before_it_is_sent(server):
    with socket.create_connection(("127.0.0.1", server.port), 5) as connection:
        connection.sendall(b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999999999\r\n\r\n")
        assert connection.recv(99).startswith(b"HTTP/1.1 413")


def test_schemathesis_finds_no_server_error(server, tmp_path):
    schema = server.get("/openapi.json").json()["paths"]["/predict"]["post"]["requestBody"]["content"]
    assert "sbytes" in schema["application/json"]["schema"]["properties"]["rows"]["items"]["required"]
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = ["run", f"{server.base_url}/openapi.json", "--checks", checks, "--max-examples", "40", "--seed", "0"]
    script = "from schemathesis.cli import schemathesis; schemathesis()"
    finished = subprocess.run([sys.executable, "-c", script, *command], cwd=tmp_path, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout[-3000:]


def test_other_addresses_need_a_token_and_overload_gets_503(models, later_flows, qsift, tmp_path, monkeypatch):
    monkeypatch.delenv("QSIFT_TOKEN", raising=False)
    assert "needs a token" in qsift("serve", tmp_path / "absent", "--host", "0.0.0.0", status=2).err
    request = post(body := json.dumps({"rows": later_flows.head(1).to_dicts()}).encode())
    request = request.replace(b"Host", f"Authorization: Bearer {TOKEN}\r\nHost".encode())
    with serving(models[0], tmp_path, "--max-requests", 1, QSIFT_TOKEN=TOKEN) as client:
        assert [client.get(path).status_code for path in ("/health", "/model", "/metrics")] == [200, 401, 401]
        assert client.post("/predict", content=body, headers={"authorization": "Bearer wrong"}).status_code == 401
        client.headers["authorization"] = f"Bearer {TOKEN}"
        with socket.create_connection(("127.0.0.1", client.port), 20) as slow:
            slow.sendall(request[:-5].replace(b"Host", b"Expect: 100-continue\r\nHost"))
            assert slow.recv(1000).startswith(b"HTTP/1.1 100")  # it has been admitted
            assert client.post("/predict", content=body).status_code == 503
            assert client.get("/health").status_code == 200
            client.process.send_signal(signal.SIGTERM)  # a request that has begun is finished
            time.sleep(0.5)
            slow.sendall(request[-5:])
            assert slow.recv(99).startswith(b"HTTP/1.1 200")
        assert client.process.wait(20) == 0 and TOKEN not in client.process.stderr.read()


def test_100_000_requests_with_swaps_and_bad_ones_lose_nothing(models, later_flows, tmp_path):
    rows, rng = later_flows.head(200).to_dicts(), random.Random(0)
    expected = np.column_stack([model.score_table(rows)["score"] for model in models]).tolist()
    good = [(index, post(json.dumps({"rows": [row]}).encode())) for index, row in enumerate(rows)]
    bad = [
        post(b"{"),
        post(b'{"rows": [{}]}'),
        post(b"x", "text/csv"),
        post(later_flows.head(1).with_columns(dur=pl.lit("?!")).write_csv().encode(), "text/csv"),
        post(json.dumps({"rows": [rows[0] | {"dur": "?!"}]}).encode()),
    ]
    files, answers, done = [*(model.to_bytes() for model in models), b"no model"], Counter(), threading.Event()

    def swap():
        while not done.wait(0.25):
            with atomic_write(tmp_path / "model.qsift") as stream:
                stream.write(files[0])
            files.append(files.pop(0))

    def hear(index, status, body):
        answers[status if index < 0 else expected[index].index(json.loads(body)["scores"][0])] += 1

    with serving(models[0], tmp_path) as client:
        threading.Thread(target=client.process.stderr.read, daemon=True).start()
        (swapper := threading.Thread(target=swap)).start()
        memory = []
        try:
            for _ in range(5):
                send_all(
                    client.port,
                    ((-1, rng.choice(bad)) if n % 50 == 0 else rng.choice(good) for n in range(20_000)),
                    64,
                    hear,
                )
                memory.append(psutil.Process(client.process.pid).memory_info().rss)
        finally:
            done.set()
            swapper.join()
        counted = metrics(client)
    assert answers[0] + answers[1] == 98_000 and answers[422] == 2000 and min(answers[0], answers[1]) > 1000
    assert counted["qsift_model_swaps_total", "done"] >= 2 and counted["qsift_model_swaps_total", "failed"] >= 1
    assert counted["qsift_rows_total", "0"] + counted["qsift_rows_total", "1"] == 98_000
    assert memory[-1] < memory[1] + 25 * 2**20


def test_a_planted_shift_alarms_and_shuffled_training_rows_do_not(models, flows, tmp_path):
    def after(table):
        client.post("/predict", json={"rows": table.to_dicts()}).raise_for_status()
        return metrics(client)

    with serving(models[0], tmp_path) as client:
        for size in (1, 30, 300, 10_000):
            assert after(flows.sample(size, with_replacement=True, seed=size))["qsift_drift_alarm",] == 0
        shifted = flows.sample(10_000, with_replacement=True, seed=0).with_columns(
            pl.col("dur") * 5 + 1, proto=pl.when(pl.col("id") % 4 == 0).then(pl.lit("new")).otherwise("proto")
        )
        found = after(shifted)
    drifted = {
        key[1] for key, value in found.items() if key[0] == "qsift_drift" and value > found["qsift_drift_limit",]
    }
    assert found["qsift_drift_alarm",] == 1 and drifted == {"dur", "proto"}
    assert found["qsift_unseen_share", "proto"] == pytest.approx((shifted["proto"] == "new").mean())
    assert found["qsift_out_of_range_share", "dur"] == pytest.approx((shifted["dur"] > flows["dur"].max()).mean())


@pytest.mark.parametrize("width", [1000, 390])
def test_the_page(open_page, tmp_path, width):
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"size": rng.random(400), "kind": rng.choice([MARKUP, "a", "b"], 400)})
    table = table.with_columns(
        label=pl.when(pl.col("kind") == MARKUP, pl.col("size") > 0.2).then(pl.lit(FORMULA)).otherwise(pl.lit("normal"))
    )
    detector, rows = Detector("qra-2").fit(table, "label"), table.head(30).with_columns(uid=pl.lit(FORMULA + MARKUP))
    with serving(detector, tmp_path, QSIFT_TOKEN=TOKEN) as client:
        page = open_page(str(client.base_url), width)
        page.fill("#token", TOKEN)
        page.press("#token", "Enter")
        page.fill("#ids", "uid")
        drop = """text => { const dataTransfer = new DataTransfer(); dataTransfer.items.add(new File([text], "a.csv"));
            document.getElementById("drop").dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true})); }"""
        page.evaluate(drop, rows.write_csv())
        page.wait_for_selector("#alerts tr")
        scored = detector.score_table(rows)
        shown = page.locator("#alerts [data-label=Score]").all_inner_texts()
        assert shown == [f"{score:.2f}" for score in scored["score"].sort(descending=True) if score > 0]
        assert f"kind = {MARKUP}" in page.inner_text("#alerts") and page.locator("img").count() == 0
        assert (
            "Macro-F1" in page.inner_text("#scores") and page.evaluate("document.documentElement.scrollWidth") <= width
        )
        with page.expect_download() as download:
            page.click("#download")
        saved = list(csv.DictReader(io.StringIO(download.value.path().read_text())))
        assert {row["uid"] for row in saved} == {"'" + FORMULA + MARKUP}
        assert {row["prediction"] for row in saved} == {"'" + FORMULA, "normal"}
        page.set_input_files("#file", {"name": "b.csv", "mimeType": "text/csv", "buffer": b"size\n1\n"})
        assert "needs the column 'kind'" in page.wait_for_selector("#error:visible").inner_text()
