"""Optional dependencies."""

from importlib.util import find_spec

from qsift.runtime.errors import InputError


class MissingExtraError(InputError, ImportError):
    """A feature needs a package that is not installed."""


def require_extra(extra: str, *modules: str) -> None:
    """Name the extra to install, unless all its `modules` are there."""
    if missing := [name for name in modules if find_spec(name) is None]:
        raise MissingExtraError(
            f"this needs {missing[0].replace('_', '-')}; install the extra, in qsift's folder: pip install '.[{extra}]'"
        )
