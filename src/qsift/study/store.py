"""Finished trials in an SQLite file. `docs/study-files.md` describes the format."""

import io
import json
import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from qsift.runtime.database import Format, open_database
from qsift.runtime.files import remove_drafts

FILE_NAME = "trials.sqlite"
FORMAT = Format(
    "study",
    0x71736674,  # "qsft"
    1,
    """CREATE TABLE trials (key TEXT PRIMARY KEY, trial TEXT NOT NULL, outcome TEXT NOT NULL);
    CREATE TABLE arrays (key TEXT, part INTEGER, content BLOB NOT NULL, PRIMARY KEY (key, part))""",
    "NORMAL",
)
_PART_BYTES = 1 << 26  # SQLite's longest value is 1 GB, which a forest can pass

Outcome = dict[str, Any]  # its values are arrays, or what JSON can hold


class Store:
    """Outcomes by key. Each is written whole or not at all."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self._lock = database, threading.Lock()

    def get(self, key: str) -> Outcome | None:
        with self._lock:
            found = self._database.execute("SELECT outcome FROM trials WHERE key = ?", [key]).fetchone()
            parts = self._database.execute("SELECT content FROM arrays WHERE key = ? ORDER BY part", [key]).fetchall()
        arrays = np.load(io.BytesIO(zlib.decompress(b"".join(part for (part,) in parts)))) if parts else {}
        return found and json.loads(found[0]) | dict(arrays)

    def put(self, key: str, trial: str, outcome: Outcome) -> None:
        arrays = {name: value for name, value in outcome.items() if isinstance(value, np.ndarray)}
        text = json.dumps({name: value for name, value in outcome.items() if name not in arrays}, default=_listed)
        packed = b""
        if arrays:
            np.savez(buffer := io.BytesIO(), allow_pickle=False, **arrays)
            packed = zlib.compress(buffer.getbuffer(), 1)
        parts = [(key, start, packed[start : start + _PART_BYTES]) for start in range(0, len(packed), _PART_BYTES)]
        with self._lock, self._database:
            self._database.execute("INSERT INTO trials VALUES (?, ?, ?)", [key, trial, text])
            self._database.executemany("INSERT INTO arrays VALUES (?, ?, ?)", parts)


def _listed(value: Any) -> Any:
    return value.tolist()


@contextmanager
def open_store(folder: Path | None) -> Iterator[Store]:
    """The store of a folder, which no other process can use meanwhile; without a folder, one in memory."""
    with open_database(folder and folder / FILE_NAME, FORMAT) as database:
        if folder is not None:
            remove_drafts(folder)
        yield Store(database)
