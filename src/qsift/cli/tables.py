"""The options of the commands that read a user's tables."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

Files = Annotated[list[str], typer.Argument(metavar="FILE...", help="Tables, glob patterns, or - for standard input.")]
Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file from qsift train.")]
Sql = Annotated[
    str | None,
    typer.Option(metavar="QUERY", help="Use this query's result. Name a table with NAME=FILE, or by the file's stem."),
]
Label = Annotated[str | None, typer.Option(metavar="COLUMN", help="The label: a name, a position from 1, or last.")]
Positive = Annotated[str | None, typer.Option(metavar="CLASS", help="Of two classes, the one to detect.")]
Keep = Annotated[list[str] | None, typer.Option(metavar="COLUMNS", help="Use these although they would be left out.")]
Drop = Annotated[list[str] | None, typer.Option(metavar="COLUMNS", help="Leave these out.")]
Categorical = Annotated[list[str] | None, typer.Option(metavar="COLUMNS", help="Read these as categories.")]


def column_list(values: list[str] | None, columns: Iterable[str] = ()) -> list[str] | None:
    """An option may repeat, or list names with commas between them."""
    return values and [name for value in values for name in ([value] if value in columns else value.split(","))]
