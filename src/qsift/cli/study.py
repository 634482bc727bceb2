"""`qsift study`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from qsift.cli import devices, tables
from qsift.cli.common import Json, notice, show
from qsift.runtime.errors import InputError

CRITERION_UNMET = 3


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


def study(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Tables, or one study.toml.")],
    out: Annotated[Path | None, _option("DIR", "The folder for the report and the models; by default study.")] = None,
    label: tables.Label = None,
    test: Annotated[list[str] | None, _option("FILE", "Test on this table; by default on a fifth of the rows.")] = None,
    criterion: Annotated[
        str | None, _option("TEXT", "Good enough: 'macro_f1 >= 0.85', or 'recall >= 0.9 at false_alarm_rate 0.01'.")
    ] = None,
    metric: Annotated[str | None, _option("SCORE", "Choose by this score; by default balanced_accuracy.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Fewer models, settings and rows.")] = False,
    group: Annotated[str | None, _option("COLUMN", "Keep rows with the same value on one side of a split.")] = None,
    time: Annotated[str | None, _option("COLUMN", "Validate and test on later rows.")] = None,
    classical: Annotated[list[str] | None, _option("MODELS", "The classical loop's models.")] = None,
    quantum: Annotated[list[str] | None, _option("MODELS", "The quantum loop's models.")] = None,
    budget: Annotated[int | None, _option("N", "Further settings to try for each leading model.")] = None,
    search_rows: Annotated[int | None, _option("N", "Search on at most this many distinct rows.")] = None,
    positive: tables.Positive = None,
    sql: tables.Sql = None,
    keep: tables.Keep = None,
    drop: tables.Drop = None,
    categorical: tables.Categorical = None,
    scheduler: Annotated[str | None, _option("ADDRESS", "Run the trials on this Dask cluster.")] = None,
    shots: devices.Shots = None,
    backend: devices.Backend = None,
    max_executions: devices.MaxExecutions = None,
    seed: Annotated[int | None, _option("N", "The seed of all random choices.")] = None,
    as_json: Json = False,
) -> None:
    """Find the best balancing, size and model, say whether a quantum kernel helps, and save the winner.

    The same command resumes an interrupted study. The exit status is 3 if the criterion is not met.
    """
    from qsift.report.study import study_text
    from qsift.workflow import Study

    lists = {"classical": classical, "quantum": quantum, "keep": keep, "drop": drop, "categorical": categorical}
    given: dict[str, Any] = {
        "label": label, "test": test or None, "criterion": criterion, "metric": metric, "quick": quick or None,
        "group": group, "time": time, "budget": budget, "search_rows": search_rows, "positive": positive, "sql": sql,
        "seed": seed, "shots": shots, "backend": backend, "max_executions": max_executions,
        **{key: tables.column_list(names) or None for key, names in lists.items()},
    }  # fmt: skip
    if not any(name.lower().endswith(".toml") for name in files):
        planned = Study(files, out=out or "study", **given)
    elif len(files) == 1:
        planned = Study.from_file(files[0], out=out, **given)
    else:
        raise InputError("give either tables or one settings file; a settings file names its tables as data")
    settings, folder = planned.settings, Path(planned.settings.out or "")

    def run(allowed: int | None) -> Any:
        planned.settings = settings.model_copy(update={"max_executions": allowed})
        return planned.run(scheduler=scheduler)

    result = devices.with_consent(run, settings.backend, settings.max_executions)
    show(result.summary, as_json, study_text)
    notice(f"Computed {result.computed:,} trials, and reused {result.reused:,}.")
    notice(f"Report: {folder / 'report.html'}\nModel: {folder / 'model.qsift'}")
    if result.criterion_met is False:
        raise typer.Exit(CRITERION_UNMET)
