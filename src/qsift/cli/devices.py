"""The options for shots and backends, the question before paying, and `qsift cost`."""

import os
import sys
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from qsift.cli.common import Json, notice, show
from qsift.runtime.errors import InputError

Result = TypeVar("Result")
LEDGER = Path("qsift-ledger.sqlite")


def _not_blank(name: str | None) -> str | None:
    if name is not None and not name.strip():
        raise InputError("--backend is empty; name one, such as aer or fake_manila")
    return name


def check_ledger(ledger: Path, out: Path | None) -> None:
    if out is not None and ledger.resolve() == out.resolve():
        raise InputError(f"{out} is the ledger, and its results would be lost; write to another file")


Shots = Annotated[int | None, typer.Option(metavar="N", help="Estimate the quantum kernel with this many shots.")]
Backend = Annotated[
    str | None,
    typer.Option(metavar="NAME", callback=_not_blank, help="aer, a fake such as fake_manila, or a device at IBM."),
]
Ledger = Annotated[Path, typer.Option(metavar="FILE", help="With --backend, the record of its jobs and results.")]
MaxExecutions = Annotated[
    int | None, typer.Option(min=0, metavar="N", help="Send at most this many circuits times shots, without asking.")
]
Timeout = Annotated[float | None, typer.Option(metavar="SECONDS", help="Stop waiting; a rerun collects IBM's jobs.")]

_only_the_cost = ContextVar("only_the_cost", default=False)


def with_consent(work: Callable[[int | None], Result], backend: str | None, allowed: int | None) -> Result:
    """Call `work` with the executions allowed. If a real device has none, ask on the terminal, and call it again."""
    if backend is None and not _only_the_cost.get():
        return work(None)
    from qsift.devices.connection import ONLY_THE_COST
    from qsift.devices.cost import OverBudgetError

    if backend is None:
        raise InputError("the cost depends on the device; name one with --backend, such as fake_manila")
    budget = ONLY_THE_COST if _only_the_cost.get() else allowed
    while True:
        try:
            return work(budget)
        except OverBudgetError as error:
            if _only_the_cost.get() or allowed is not None or not sys.stdin.isatty():
                raise
            if not typer.confirm(f"This takes {error.cost}. Send it?", err=True):
                raise InputError("it was not sent") from None
            budget = error.cost.executions


def cost(
    context: typer.Context,
    arguments: Annotated[list[str], typer.Argument(metavar="train|predict ARGUMENTS...")],
    as_json: Json = False,
) -> None:
    """Say what a train or predict command would cost on its --backend. Nothing is sent or written.

    For example: qsift cost train flows.csv --model qra-4 --balance herding --per-class 50 --backend fake_manila
    """
    from dataclasses import asdict

    from qsift.devices.cost import OverBudgetError
    from qsift.report.cost import cost_text

    if arguments[0] == "study":
        raise InputError("a study's cost depends on its search; run it with --max-executions 0, and it will say")
    if arguments[0] not in ("train", "predict"):
        arguments = ["predict" if arguments[0].lower().endswith(".qsift") else "train", *arguments]
    group: Any = context.find_root().command
    token = _only_the_cost.set(True)
    try:
        group.main([arguments[0], *arguments[1:], "--out", os.devnull], "qsift")
    except OverBudgetError as error:
        found = error.cost
        show(asdict(found), as_json, lambda _: cost_text(found))
        notice("Nothing was sent.")
    finally:
        _only_the_cost.reset(token)
