"""`qsift paper` and `qsift demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from qsift.cli.common import Json, Seed, notice, show
from qsift.cli.fetch import fetch_with_terms
from qsift.runtime.errors import InputError
from qsift.runtime.files import write_all

if TYPE_CHECKING:
    from qsift.study.paper.data import PaperData

Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder for the report, figures and results.")]
Runs = Annotated[int, typer.Option(min=1, metavar="N", help="Runs of each experiment.")]
Categorical = Annotated[Literal["proto", "service", "state"], typer.Option(help="The categorical column to keep.")]
Classes = Annotated[int, typer.Option(metavar="2|10", help="Normal against attack, or the ten categories.")]


def paper(
    out: Out,
    train: Annotated[str | None, typer.Option(metavar="FILE", help="UNSW-NB15's training partition.")] = None,
    test: Annotated[str | None, typer.Option(metavar="FILE", help="UNSW-NB15's test partition.")] = None,
    runs: Runs = 10,
    seed: Seed = 0,
    categorical: Categorical = "proto",
    classes: Classes = 2,
    as_json: Json = False,
) -> None:
    """Repeat the paper's study on UNSW-NB15, and judge its claims.

    Without --train and --test, the official partitions are fetched.
    """
    if (train is None) != (test is None):
        raise InputError("give both --train and --test, or neither to fetch the official partitions")
    sources = (train, test) if train is not None and test is not None else fetch_with_terms("unsw-nb15")
    from qsift.study.paper.data import Partition, prepare

    first, second = map(Partition.read, sources)
    _study(prepare(first, second, categorical, classes), out, as_json, runs=runs, seed=seed)


def demo(
    out: Out = Path("demo"),
    rows: Annotated[int, typer.Option(min=1000, metavar="N", help="Synthetic training rows.")] = 12_000,
    runs: Runs = 10,
    seed: Seed = 0,
    categorical: Categorical = "proto",
    classes: Classes = 2,
    as_json: Json = False,
) -> None:
    """Run the paper's study and a quick study on synthetic flows, and save a model. Nothing is downloaded."""
    from qsift.data.synthetic import synthetic_flows
    from qsift.study.paper.data import Partition, prepare
    from qsift.workflow import Study

    train = Partition("synthetic training flows", synthetic_flows(rows, 2 * seed))
    test = Partition("synthetic test flows", synthetic_flows(rows // 2, 2 * seed + 1))
    _study(prepare(train, test, categorical, classes), out, as_json, runs=runs, seed=seed, synthetic=True)
    files = {"synthetic-flows.csv": train.table, "synthetic-later.csv": test.table}
    write_all(out, {name: table.write_csv().encode() for name, table in files.items()})
    flows, later = (out / name for name in files)
    label = "label" if classes == 2 else "attack_cat"
    result = Study(flows, label, test=later, out=out / "study", quick=True, seed=seed).run(True, synthetic=True)
    result.model.save(out / "model.qsift")
    notice(f"Study: {out / 'study/report.html'}\nTry its model: qsift predict {out / 'model.qsift'} {later}")


def _study(data: "PaperData", out: Path, as_json: bool, **settings: Any) -> None:
    from qsift.report.paper import verdicts_for_terminal, write_paper
    from qsift.study.paper.run import run_paper
    from qsift.study.store import open_store

    with open_store(out) as store:
        result = run_paper(data, store, show_progress=True, **settings)
        write_paper(result, out)
    show(result.summary, as_json, verdicts_for_terminal)
    notice(f"Report: {out / 'report.html'}")
