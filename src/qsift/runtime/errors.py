"""Errors that the user can mend. The command line prints them without a traceback and exits with 2."""


class InputError(ValueError):
    """Data, a file or a setting is wrong. The message names the cause and the remedy."""


class TooLargeError(InputError, MemoryError):
    """A request was refused, before allocating, because it passes a limit or the free memory."""
