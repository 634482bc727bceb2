"""`qsift serve` against a plain FastAPI app over scikit-learn, and one row in process."""

import itertools
import json
import pickle
import tempfile
import time
from pathlib import Path

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder, StandardScaler
from sklearn.svm import SVC

from benchmarks import data
from benchmarks.harness import agree, floor, goal, line, table, timed, versus
from benchmarks.load import post, running, send_all
from qsift import Detector, read_table

SECONDS = 4


def their_pipeline(detector, sample):
    """With standard scaling, since scikit-learn's quantiles would make it several times slower for one row."""
    columns = detector.pipeline_.columns
    numbers, categories = ([c.name for c in columns if bool(c.levels) == kind] for kind in (False, True))
    coder = make_pipeline(OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1), StandardScaler())
    features = make_column_transformer((StandardScaler(), numbers), (coder, categories))
    return make_pipeline(features, SVC(class_weight="balanced")).fit(
        sample[[c.name for c in columns]].to_pandas(), sample["label"]
    )


def rate(port, bodies, connections, expected):
    requests, answered = list(enumerate(map(post, bodies))), []

    def hear(key, status, body):
        assert status == 200, body
        if expected and len(answered) < 20:
            agree(json.loads(body)["scores"], expected[key], 1e-9, "the scores over HTTP")
        answered.append(time.perf_counter())

    send_all(port, requests[:2], 1, lambda *_: None)
    start = time.perf_counter()
    in_time = itertools.takewhile(lambda _: time.perf_counter() < start + SECONDS, itertools.cycle(requests))
    send_all(port, in_time, connections, hear)
    return len(answered) / (answered[-1] - start)


def run():
    sample = read_table(data.SAMPLE)
    detector = Detector(verbose=False).fit(sample)
    pipeline = their_pipeline(detector, sample)
    rows = read_table(data.TEST_PARTITION).sample(20_000, seed=0, shuffle=True)[detector.report_["columns"]].to_dicts()
    columns = ("Rows a request", "Connections", "qsift", "Plain app", "Ratio", "Parsing only", "Share of it", "Goal")
    table("Requests a second, QRA-8", columns)
    with tempfile.TemporaryDirectory() as folder:
        detector.save(ours := Path(folder, "model.qsift"))
        (theirs := Path(folder, "pipeline.pickle")).write_bytes(pickle.dumps(pipeline))
        servers = (
            (("qsift", "serve", ours, "--port", 0), detector.decision_function),
            (("benchmarks.plain_app", theirs), lambda some: pipeline.decision_function(pd.DataFrame(some))),
            (("benchmarks.plain_app", "parse"), None),
        )
        for size, connections in ((1, 1), (1, 64), (1000, 4)):
            batches, rates = [rows[start : start + size] for start in range(0, min(20_000, 200 * size), size)], []
            for arguments, scorer in servers:
                with running(*arguments) as (_, port):
                    bodies = [json.dumps({"rows": batch}).encode() for batch in batches]
                    rates.append(rate(port, bodies, connections, scorer and list(map(scorer, batches))))
            mine, plain, parsing = rates
            cells = f"{mine:,.0f}", f"{plain:,.0f}", f"{mine / plain:.1f}x", f"{parsing:,.0f}", f"{mine / parsing:.0%}"
            line(f"{size:,}", connections, *cells, goal("10x or 70%", mine >= 10 * plain or mine >= 0.7 * parsing))
    table("One row in process")
    frame = pd.DataFrame(rows[:1])
    seconds = timed(lambda: detector.predict(rows[:1]))[0]
    versus(
        "`predict` on a dict, QRA-8",
        seconds,
        {"scikit-learn's pipeline": timed(lambda: pipeline.predict(frame))[0]},
        10,
        floor(256**2),
    )
