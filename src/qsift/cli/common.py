"""What several commands share. Results go to standard output, and notices to standard error."""

import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer

Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="The seed of all random choices.")]


def notice(message: str) -> None:
    """Tell the user something that is not the result."""
    print(message, file=sys.stderr)


def show(summary: dict[str, Any], as_json: bool, for_people: Callable[[dict[str, Any]], Any]) -> None:
    """Print a summary."""
    from rich.console import Console

    from qsift.report.text import to_json

    if as_json:
        sys.stdout.write(to_json(summary))
        return
    console = Console(markup=False, emoji=False, highlight=False)
    with console.capture() as capture:
        console.print(for_people(summary))
    sys.stdout.write(capture.get().encode(console.encoding, "replace").decode(console.encoding))
