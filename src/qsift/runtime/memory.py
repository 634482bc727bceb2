"""Refusing work that cannot fit in memory, before anything is allocated."""

import sys
from contextlib import suppress
from pathlib import Path

import psutil

from qsift.runtime.errors import TooLargeError

_ALWAYS_FITS = 1 << 26


def format_bytes(size: float) -> str:
    """Spell a size for people.

    >>> format_bytes(3 * 2**29)
    '1.5 GiB'
    """
    for unit in ("bytes", "KiB", "MiB", "GiB", "TiB"):
        if size < 1024:
            return f"{size:.4g} {unit}"
        size /= 1024
    return f"{size:.4g} PiB"


def available_bytes() -> int:
    """Memory that this process can still take, under the machine's, the container's and its own limit."""
    room = [psutil.virtual_memory().available]
    if sys.platform == "linux":
        process = psutil.Process()
        used = process.memory_info()
        address_space = process.rlimit(psutil.RLIMIT_AS)[0]
        if address_space != psutil.RLIM_INFINITY:
            room.append(address_space - used.vms)
        with suppress(OSError, ValueError):  # no control group, or its limit reads "max"
            room.append(int(Path("/sys/fs/cgroup/memory.max").read_text()) - used.rss)
    return max(0, min(room))


def require_memory(size: int, what: str, remedy: str) -> None:
    """Raise `TooLargeError` unless `size` more bytes fit."""
    if size > _ALWAYS_FITS and size > (free := available_bytes()):
        raise TooLargeError(
            f"{what} would take {format_bytes(size)}, but {format_bytes(free)} of memory is free; {remedy}"
        )
