"""Errors that the user can mend. The command line prints them without a traceback and exits with 2."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Data, a file or a setting is wrong. The message names the cause and the remedy."""


class TooLargeError(InputError, MemoryError):
    """A request was refused, before allocating, because it passes a limit or the free memory."""


@contextmanager
def naming(source: str) -> Iterator[None]:
    """Put the name of a file in front of any `InputError` about its content."""
    try:
        yield
    except InputError as error:
        error.args = (f"{source}: {error}",)
        raise
