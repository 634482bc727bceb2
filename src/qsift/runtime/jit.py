"""How qsift compiles: without the GIL, cached on disk, and with NumPy's rules for division."""

from collections.abc import Callable
from typing import Any

import numba

Compiled = Callable[..., Any]
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: Compiled) -> Compiled:
    """Compile a function that Python calls."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # Numba found no folder that it can write its cache to.
        return numba.njit(**_OPTIONS)(function)


def inlined(function: Compiled) -> Compiled:
    """Compile a small function into its compiled callers."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


def frozen(array: Any) -> Any:
    """A read-only view: Numba compiles a function anew for each mix of writable and read-only arguments."""
    view = array.view()
    view.flags.writeable = False
    return view
