"""A progress line on standard error. Only the outermost task shows one."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_inside_task: ContextVar[bool] = ContextVar("inside_task", default=False)


class Progress:
    """Appears at the first update after `delay` seconds, so that quick work neither prints nor loads Rich."""

    def __init__(self, title: str, total: float | None, delay: float, always: bool) -> None:
        self._title, self._total, self._always = title, total, always
        self._start = time.monotonic()
        self._show_at = self._start + delay
        self._done = 0.0
        self._bar: Any = None
        self._lock = threading.Lock()

    def update(self, advance: float = 0, note: str = "", total: float | None = None) -> None:
        """Count work as done, say what is going on, or set a total that was not known at first."""
        with self._lock:
            self._done += advance
            self._total = total or self._total
            if time.monotonic() >= self._show_at:
                self._show_at = float("inf")
                self._open()
            if self._bar is not None:
                self._bar.update(self._bar.task_ids[0], completed=self._done, total=self._total, note=note)

    def _open(self) -> None:
        from rich import progress as columns
        from rich.console import Console

        console = Console(stderr=True)
        if not (self._always or console.is_terminal or console.is_jupyter):
            return
        self._bar = columns.Progress(
            columns.TextColumn("{task.description}", markup=False),
            columns.BarColumn(),
            columns.TaskProgressColumn(),
            columns.TimeElapsedColumn(),
            columns.TextColumn("{task.fields[note]}", markup=False),
            console=console,
            transient=not self._always,
            redirect_stdout=False,
            get_time=time.monotonic,
        )
        self._bar.add_task(self._title, total=self._total, note="")
        self._bar.tasks[0].start_time = self._start
        self._bar.start()

    def close(self) -> None:
        with self._lock:
            self._show_at = float("inf")
            if self._bar is not None:
                self._bar.stop()


@contextmanager
def progress(title: str, total: float | None = None, show: bool | None = None) -> Iterator[Progress]:
    """Track a task. `show=None` draws it on a terminal or in a notebook, once it has taken a second."""
    hidden = show is False or _inside_task.get()
    tracker = Progress(title, total, delay=float("inf") if hidden else 0 if show else 1, always=bool(show))
    token = _inside_task.set(True)
    try:
        tracker.update()
        yield tracker
    finally:
        _inside_task.reset(token)
        tracker.close()
