"""The command line. Each command imports its heavy modules when it runs, so that `--help` is instant."""

import atexit
import gc
import logging
import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

import qsift
from qsift.cli import devices, evaluate, fetch, inspect, paper, predict, serve, study, train
from qsift.runtime.errors import InputError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    paper.demo,
    study.study,
    paper.paper,
    fetch.fetch,
    inspect.inspect,
    train.train,
    evaluate.evaluate,
    predict.predict,
    train.threshold,
    serve.serve,
):
    app.command()(command)
app.command(context_settings={"ignore_unknown_options": True})(devices.cost)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"qsift {qsift.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Quantum-kernel classification of imbalanced data. Start with: qsift demo"""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status: 2 for a mistake that the user can mend, 130 for Ctrl-C."""
    if arguments is None:  # the process is ours, and collecting garbage while libraries load costs half a second
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    notices = logging.StreamHandler()
    logging.getLogger("qsift").addHandler(notices)
    try:
        app(arguments, prog_name="qsift")
    except SystemExit as stop:
        return int(stop.code or 0)
    except InputError as error:
        return _fail(str(error))
    except MemoryError:
        return _fail("the machine ran out of memory; use fewer rows or fewer qubits")
    except OSError as error:
        return _fail(f"{os.fsdecode(error.filename)}: {error.strerror}" if error.filename else str(error))
    finally:
        logging.getLogger("qsift").removeHandler(notices)
    return 0


def _fail(message: str) -> int:
    print(f"Error: {message}", file=sys.stderr)
    return 2
