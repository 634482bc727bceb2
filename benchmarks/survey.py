"""Each feature through each interface, from one row to a million, on synthetic tables that nothing was tuned on."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import httpx
import numpy as np
import polars as pl

from benchmarks.harness import line, spell, table
from benchmarks.load import running
from qsift import QRA, Detector, FidelityKernel, KernelHerding, NearMiss3, Study, read_table

SIZES = (1, 1000, 100_000, 1_000_000)
SHAPES = ((5, 2), (5, 20), (200, 2), (200, 20))
PATIENCE = float(os.environ.get("QSIFT_SURVEY_SECONDS", 15))
_ROWS_A_REQUEST = 10_000


def synthetic(n_rows, n_features, n_classes):
    """Overlapping, skewed classes of falling size, which differ in at most ten columns."""
    rng, shares = np.random.default_rng(0), 1 / np.arange(1, n_classes + 1)
    centres = rng.normal(size=(n_classes, n_features)) * (np.arange(n_features) < 10) * 1.2
    y = rng.choice(n_classes, n_rows, p=shares / shares.sum())
    columns = {f"x{index}": np.exp(rng.normal(centres[y, index])).round(3) for index in range(n_features)}
    return pl.DataFrame(columns).with_columns(label=y)


def qsift(*arguments, stdin=None, **environment):
    command = [sys.executable, "-m", "qsift", *map(str, arguments)]
    with Path(stdin or os.devnull).open("rb") as stream:
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run(command, stdin=stream, check=True, env=os.environ | environment, **quiet)


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def jobs(detector, model, client):
    """By name: the fewest rows that it takes, and a function from a table and its file to the work."""

    def train(name, **options):
        return lambda rows, _: partial(Detector(name, verbose=False, **options).fit, rows, "label")

    def sample(sampler):
        return lambda rows, _: partial(sampler.fit, np.log1p(rows.drop("label").to_numpy()), rows["label"].to_numpy())

    def request(kind, write):
        def send(bodies):
            for body in bodies:
                client.post("/predict", content=body, headers={"content-type": kind}).raise_for_status()

        return lambda rows, _: partial(
            send, list(map(write, rows.iter_slices(_ROWS_A_REQUEST // (1 + rows.width // 100))))
        )

    out = model.with_name("out")
    return {
        "`read_table`": (1, lambda _, file: partial(read_table, file)),
        "`fit`, `qra-8`": (1000, train("qra-8")),
        "`fit`, `trained-qra-8`": (1000, train("trained-qra-8")),
        "`fit`, `zz-4` with shots": (1000, train("zz-4", balance="herding", per_class=25, shots=1024)),
        "`fit`, `boosting`": (1000, train("boosting")),
        "`Study`, quick": (1000, lambda rows, _: partial(Study(rows, "label", quick=True).run, False)),
        "`KernelHerding`": (1000, sample(KernelHerding(100, FidelityKernel(QRA())))),
        "`NearMiss3`": (1000, sample(NearMiss3(100))),
        "`score_table`": (1, lambda rows, _: partial(detector.score_table, rows)),
        "`evaluate`": (1, lambda rows, _: partial(detector.evaluate, rows)),
        "`explain`": (1, lambda rows, _: partial(detector.explain, rows)),
        "`qsift inspect`": (1, lambda _, file: partial(qsift, "inspect", file, "--label", "label")),
        "`qsift train`": (1000, lambda _, file: partial(qsift, "train", file, "--label", "label", "--out", out)),
        "`qsift evaluate`": (1, lambda _, file: partial(qsift, "evaluate", model, file)),
        "`qsift predict`": (1, lambda _, file: partial(qsift, "predict", model, file, "--out", out)),
        "`--follow`": (1, lambda _, file: partial(qsift, "predict", model, "--follow", "-", stdin=file)),
        "HTTP, JSON": (1, request("application/json", lambda part: '{"rows":' + part.write_json() + "}")),
        "HTTP, CSV": (1, request("text/csv", lambda part: part.write_csv())),
    }


def survey(n_features, n_classes, folder, only=""):
    table(f"{n_features} features, {n_classes} classes", ("Work", *(f"{size:,}" for size in SIZES)))
    rows, model = synthetic(SIZES[-1], n_features, n_classes), folder / "model.qsift"
    (detector := Detector(verbose=False).fit(rows.tail(2000), "label")).save(model)
    for size in SIZES:
        rows.head(size).write_csv(folder / f"{size}.csv")
    with (
        running("qsift", "serve", model, "--port", 0) as (_, port),
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=None, trust_env=False) as client,
    ):
        for name, (fewest, prepare) in jobs(detector, model, client).items():
            times = {}
            for size in (size for size in SIZES if size >= fewest and only in name):
                last, taken = max(times.items(), default=(size, 0))
                # The first size is mostly overhead. After it, the time is taken to grow with the rows.
                if (taken - times.get(1, 0)) * (size / last if len(times) > 1 else 5) > PATIENCE:
                    break
                work = prepare(rows.head(size), folder / f"{size}.csv")
                times[size] = seconds(work)
                if times[size] < 0.5:
                    times[size] = min(times[size], seconds(work))
            if times:
                line(name, *(spell(times[n]) if n in times else "" if n < fewest else "not run" for n in SIZES))


def first_runs(folder):
    table("Start-up, 1,000 rows of 5 features", ("Command", "First run, compiling", "Later runs"))
    synthetic(1000, 5, 2).write_csv(file := folder / "rows.csv")
    for arguments in (["train", file, "--label", "label", "--out", folder / "m"], ["predict", folder / "m", file]):
        work = partial(qsift, *arguments, NUMBA_CACHE_DIR=str(folder / arguments[0]))
        line(f"`qsift {arguments[0]}`", spell(seconds(work)), spell(seconds(work)))


def run():
    with tempfile.TemporaryDirectory() as folder:
        first_runs(Path(folder))
        for shape in SHAPES:
            survey(*shape, Path(folder))
