"""The whole lines of a log as they are written, through any rotation."""

import glob
import os
import select
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

from qsift.data.sources import MAX_LINE_BYTES, STDIN
from qsift.runtime.errors import InputError

_CHUNK_BYTES = 1 << 20
_POLL_SECONDS = 0.01
_LINGER_SECONDS = 30.0  # a writer may go on with a renamed file until it is told to reopen
_REMEMBERED_BYTES = 4096
_PACKED = (b"\x1f\x8b", b"PK\x03\x04", b"PAR1", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"\xff\xfe", b"\xfe\xff")
_TOO_LONG = f"it is longer than the limit of {MAX_LINE_BYTES >> 20} MiB"
_generations = count()


class Lines(NamedTuple):
    generation: int  # each file that has had the name gets its own
    first: int  # the number of the first line in that file
    lines: list[bytes | str]  # a line, or as text the reason why it is skipped


class _Splitter:
    """Holds back a half-written line."""

    def __init__(self) -> None:
        self._generation, self._next = next(_generations), 1
        self._rest: bytes | None = b""

    def feed(self, chunk: bytes) -> Lines:
        if self._next == 1 and self._rest == b"" and chunk.startswith(_PACKED):
            raise InputError("only plain text in UTF-8 can be followed; score this file without --follow")
        parts: list = (chunk.lstrip(b"\0") if self._rest == b"" else chunk).split(b"\n")  # truncation can leave a hole
        parts[0] = None if self._rest is None else self._rest + parts[0]
        *lines, self._rest = (None if part is None or len(part) > MAX_LINE_BYTES else part for part in parts)
        self._next += len(lines)
        return Lines(self._generation, self._next - len(lines), [_TOO_LONG if each is None else each for each in lines])

    def end(self) -> Lines:
        return self.feed(b"" if self._rest == b"" else b"\n")

    def abandon(self) -> Lines:
        return Lines(self._generation, self._next, [] if self._rest == b"" else ["its end had not been written yet"])


class _Tail:
    """One open file."""

    def __init__(self, path: Path) -> None:
        self._path, self.file = path, path.open("rb", buffering=0)
        self.identity, self.last_heard = os.fstat(self.file.fileno()), time.monotonic()
        self._restart()

    def _restart(self) -> None:
        self.splitter, self._position, self._last, self._written = _Splitter(), 0, b"", 0

    def _after_last(self, descriptor: int) -> bytes | None:
        """What follows the bytes last read, or `None` if they are no longer in their place."""
        found = os.pread(descriptor, len(self._last) + _CHUNK_BYTES, self._position - len(self._last))
        return found[len(self._last) :] if found.startswith(self._last) else None

    def _take(self, chunk: bytes) -> Lines:
        self._position, self._last = self._position + len(chunk), (self._last + chunk)[-_REMEMBERED_BYTES:]
        self.last_heard = time.monotonic()
        return self.splitter.feed(chunk)

    def read(self) -> Iterator[Lines]:
        while True:
            written = os.fstat(self.file.fileno()).st_mtime_ns
            if (chunk := self._after_last(self.file.fileno())) == b"":
                return
            if chunk is None:
                yield from self._finish_from_copy()
                self._restart()
            else:
                self._written = written
                yield self._take(chunk)

    def _finish_from_copy(self) -> Iterator[Lines]:
        """The file was cut to nothing. What was still unread is in a copy beside it, if logrotate made one."""
        with suppress(OSError):
            copies = [
                each for each in self._path.parent.glob(glob.escape(self._path.name) + "[-._]*") if each.is_file()
            ]
            newest = max(copies, key=lambda each: each.stat().st_mtime_ns, default=None)
            if newest and newest.stat().st_mtime_ns >= self._written:  # an older one may well start alike
                with newest.open("rb") as copy:
                    while chunk := self._after_last(copy.fileno()):
                        yield self._take(chunk)
        yield self.splitter.end()


def follow(name: str, stop: threading.Event) -> Iterator[Lines]:
    """A file from its start until `stop` is set and all is read, or a pipe until it ends."""
    path = Path(name).expanduser()
    if name != STDIN and path.is_file():
        return _follow_file(path, stop)
    return _follow_pipe(sys.stdin.fileno() if name == STDIN else os.open(path, os.O_RDONLY), stop)


def _follow_pipe(descriptor: int, stop: threading.Event) -> Iterator[Lines]:
    splitter = _Splitter()
    while not stop.is_set():
        if select.select([descriptor], [], [], 0.1)[0]:
            if not (chunk := os.read(descriptor, _CHUNK_BYTES)):
                yield splitter.end()
                return
            yield splitter.feed(chunk)
    yield splitter.abandon()


def _follow_file(path: Path, stop: threading.Event) -> Iterator[Lines]:
    tails, opened, done = [_Tail(path)], SimpleQueue[_Tail](), threading.Event()

    def watch(newest: _Tail) -> None:
        """On its own thread, so that no file is rotated away unseen while another is being scored."""
        while True:
            last_look = done.wait(_POLL_SECONDS) or stop.is_set()
            with suppress(OSError):  # between the rename and the new file
                if not os.path.samestat(path.stat(), newest.identity):
                    opened.put(newest := _Tail(path))
            if last_look:
                return

    (watcher := threading.Thread(target=watch, args=tails[:], daemon=True)).start()
    try:
        while True:
            last_round = not watcher.is_alive()
            while not opened.empty():
                tails[-1].last_heard = time.monotonic()
                tails.append(opened.get())
            for tail in tails[:]:
                yield from tail.read()
                if tail is not tails[-1] and (last_round or time.monotonic() > tail.last_heard + _LINGER_SECONDS):
                    yield tail.splitter.end()
                    tails.remove(tail)
                    tail.file.close()
            if last_round:
                yield tails[-1].splitter.abandon()
                return
            time.sleep(_POLL_SECONDS)
    finally:
        done.set()
        for tail in tails:
            tail.file.close()
