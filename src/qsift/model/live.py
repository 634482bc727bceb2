"""A model file in use: loaded, warm, and replaced when the file is."""

import hashlib
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from qsift.model.container import read_file
from qsift.model.detector import Detector
from qsift.model.drift import Window
from qsift.model.pipeline import Scored
from qsift.runtime.errors import naming

_POLL_SECONDS = 0.2
_log = logging.getLogger("qsift")


class Loaded:
    """One version of the file, with the rows that it has scored lately."""

    def __init__(self, path: Path) -> None:
        with naming(str(path)):
            content = read_file(path)
            self.detector = Detector.from_bytes(content)
        self.pipeline, self.sha256 = self.detector.pipeline_, hashlib.sha256(content).hexdigest()
        self.labels, self.window = self.pipeline.classes.labels.tolist(), Window(self.pipeline)
        columns = self.pipeline.columns
        (usual,) = self.pipeline.profile.typical(columns, [0.5]).tolist()
        self.example = {
            c.name: c.levels[int(value)] if c.levels else value for c, value in zip(columns, usual, strict=True)
        }
        self.seconds_a_row = min(self._time_a_row() for _ in range(3))

    def _time_a_row(self) -> float:
        start = time.perf_counter()
        self.pipeline.score(self.pipeline.read_records([self.example]))
        return time.perf_counter() - start

    def score(self, raw: np.ndarray) -> Scored:
        self.window.add(raw)
        return self.pipeline.score(raw)


class LiveModel:
    """Take `current` once for a piece of work, and it stays the same for all of that."""

    def __init__(self, path: Path, prepare: Callable[[Loaded], None]) -> None:
        """`prepare` warms a new model further, or refuses it with an error."""
        self.path, self._prepare = path, prepare
        self.swaps = self.failed_swaps = 0
        self.trouble: str | None = None  # why the file on disk is not the one in use
        self._stamp = self._look()
        self.current = self._load()

    def _look(self) -> tuple | None:
        try:
            found = self.path.stat()
        except OSError:
            return None
        return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns

    def _load(self) -> Loaded:
        self._prepare(loaded := Loaded(self.path))
        return loaded

    def refresh(self) -> None:
        """Swap in a changed file, if it is a whole model."""
        if (stamp := self._look()) == self._stamp:
            return
        self._stamp = stamp
        try:
            loaded = self._load()
        except Exception as error:  # whatever is wrong with the new file, the old model must go on
            self.failed_swaps, self.trouble = self.failed_swaps + 1, str(error)
            _log.warning("Still using the model %s. %s", self.current.sha256[:12], error)
            return
        if loaded.sha256 != self.current.sha256:
            self.current, self.swaps = loaded, self.swaps + 1
            _log.warning("Now using the model %s.", loaded.sha256[:12])
        self.trouble = None

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Refresh on another thread meanwhile."""
        stop = threading.Event()

        def watch() -> None:
            while not stop.wait(_POLL_SECONDS):
                self.refresh()

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            stop.set()
