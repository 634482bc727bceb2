"""`qsift fetch`."""

from pathlib import Path
from typing import Annotated

import typer

from qsift.cli.common import notice
from qsift.runtime.errors import InputError


def fetch(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The data set: unsw-nb15.")],
    mirror: Annotated[str | None, typer.Option(metavar="URL", help="Download from this folder instead.")] = None,
    cache: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the files here instead.")] = None,
) -> None:
    """Download a public data set, verify it, and print its files' paths."""
    for path in fetch_with_terms(name, mirror, cache):
        print(path)


def fetch_with_terms(name: str, mirror: str | None = None, cache: Path | None = None) -> list[Path]:
    """Show a data set's terms, then fetch it."""
    from qsift.data import fetch as downloads

    if (download := downloads.DOWNLOADS.get(name.lower())) is None:
        raise InputError(f"there is no data set {name!r}; choose {', '.join(downloads.DOWNLOADS)}")
    notice(download.terms)
    return downloads.fetch(download, mirror, cache)
