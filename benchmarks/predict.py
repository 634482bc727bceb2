"""`qsift predict` on a large file, against pandas merely reading it."""

import tempfile

import polars as pl

from benchmarks import data
from benchmarks.harness import agree, command, floor, goal, in_new_process, line, spell, table
from qsift import Detector, read_table, synthetic_flows

READ = "import time, pandas; start = time.perf_counter(); pandas.read_csv({!r}); print(time.perf_counter() - start)"


def run():
    table(
        "`qsift predict`, QRA-8",
        ("Synthetic rows", "Whole command", "`pandas.read_csv`", "Ratio", "Machine's limit", "Peak memory", "Goal"),
    )
    detector = Detector(verbose=False).fit(read_table(data.SAMPLE))
    with tempfile.TemporaryDirectory() as folder:
        model, rows, out = f"{folder}/model.qsift", f"{folder}/rows.csv", f"{folder}/scored.csv"
        detector.save(model)
        synthetic_flows(2_500_000, repeats=0).write_csv(rows, float_precision=6)  # as many decimals as the real files
        seconds, _, peak = command(["predict", model, rows, "--out", out])
        scores = pl.read_csv(out)["score"].to_numpy()
        agree(len(scores), 2_500_000, 0, "rows scored")
        agree(
            scores[-1000:],
            detector.decision_function(pl.read_csv(rows, infer_schema_length=10_000).tail(1000)),
            1e-9,
            "scores",
        )
        reading = float(in_new_process(READ.format(rows))[1][0])
    verdict = goal("at most 3x, 1 GB", seconds <= 3 * reading and peak <= 1e9)
    limit = spell(floor(2_500_000 * 256**2))
    line(
        "2,500,000", spell(seconds), spell(reading), f"{seconds / reading:.1f}x", limit, f"{peak / 1e9:.2f} GB", verdict
    )
