"""`qsift train` and `qsift threshold`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from qsift.cli import devices, tables
from qsift.cli.common import Json, Seed, notice, show
from qsift.runtime.errors import InputError
from qsift.runtime.files import check_output

Balance = Literal[
    "weights", "none", "random", "nearmiss-3", "herding", "nearmiss-hilbert", "oversample", "smote", "adasyn"
]
_RATE = "Certify a threshold with at most this share of false alarms, such as 0.01."


def train(
    files: tables.Files,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model file to write.")],
    label: tables.Label = None,
    model: Annotated[
        str, typer.Option(metavar="NAME", help="Such as qra-8, trained-qra-8, zz-6, rbf, forest, or a circuit's file.")
    ] = "qra-8",
    balance: Annotated[Balance, typer.Option(help="How to balance the classes.")] = "weights",
    per_class: Annotated[int | None, typer.Option(metavar="N", help="Rows a class, for a sampler.")] = None,
    class_ratio: Annotated[
        float, typer.Option(metavar="X", help="An undersampler keeps X times as many rows of the largest class.")
    ] = 1.0,
    scaling: Annotated[
        Literal["quantile", "minmax", "standard"], typer.Option(help="How to scale features.")
    ] = "quantile",
    select: Annotated[int | None, typer.Option(metavar="N", help="Keep the N most informative features.")] = None,
    pca: Annotated[int | None, typer.Option(metavar="N", help="Project to N principal components.")] = None,
    bandwidth: Annotated[float | None, typer.Option(metavar="X", help="Fix the kernel's bandwidth.")] = None,
    C: Annotated[float | None, typer.Option("--C", "-C", metavar="X", help="Fix the penalty C.")] = None,
    positive: tables.Positive = None,
    max_false_alarms: Annotated[float | None, typer.Option(metavar="RATE", help=_RATE)] = None,
    sql: tables.Sql = None,
    keep: tables.Keep = None,
    drop: tables.Drop = None,
    categorical: tables.Categorical = None,
    diagnose: Annotated[bool, typer.Option("--diagnose", help="Also measure the kernel itself.")] = False,
    shots: devices.Shots = None,
    backend: devices.Backend = None,
    ledger: devices.Ledger = devices.LEDGER,
    max_executions: devices.MaxExecutions = None,
    timeout: devices.Timeout = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Train a detector, score it on held-out rows, and save it."""
    from qsift.data.fetch import describe_sources
    from qsift.data.read import files_of, read_arguments
    from qsift.model.detector import Detector
    from qsift.report.detector_text import training_text

    detector = Detector(
        model, balance=balance, per_class=per_class, scaling=scaling, select=select, pca=pca, bandwidth=bandwidth,
        class_ratio=class_ratio, C=C, positive=positive, max_false_alarms=max_false_alarms, random_state=seed,
        shots=shots, backend=backend, ledger=ledger, timeout=timeout,
    )  # fmt: skip
    if not detector.training_plan().has_kernel and diagnose:  # a wrong setting is reported before any file is read
        raise InputError("only a kernel model has diagnostics; leave out --diagnose")
    devices.check_ledger(ledger, out)
    check_output(out, inputs := files_of(files))
    table = read_arguments(files, sql)
    detector.keep, detector.drop, detector.categorical = (
        tables.column_list(names, table.columns) for names in (keep, drop, categorical)
    )
    devices.with_consent(lambda n: detector.set_params(max_executions=n).fit(table, label), backend, max_executions)
    detector.report_ |= {"sources": describe_sources(inputs), "sql": sql}
    if diagnose:
        detector.report_["diagnostics"] = detector.diagnose(table)
    detector.save(out)
    show(detector.report_, as_json, training_text)
    notice(f"Saved {out}")


def threshold(
    model: tables.Model,
    files: tables.Files,
    max_false_alarms: Annotated[float, typer.Option(metavar="RATE", help=_RATE)],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model file to write; it may be MODEL itself.")],
    label: tables.Label = None,
    sql: tables.Sql = None,
    as_json: Json = False,
) -> None:
    """Reset a model's threshold from benign traffic, without retraining."""
    from qsift.data.read import files_of, read_arguments
    from qsift.model.detector import load_model
    from qsift.report.detector_text import promise_text

    detector = load_model(model)
    check_output(out, files_of(files))
    detector.set_threshold(read_arguments(files, sql), max_false_alarms, label).save(out)
    show({key: detector.report_[key] for key in ("threshold", "promise")}, as_json, promise_text)
    notice(f"Saved {out}")
