"""Finished trials in an SQLite file. `docs/study-files.md` describes the format."""

import io
import json
import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from qsift.runtime.errors import InputError
from qsift.runtime.files import make_folder, remove_drafts

FILE_NAME, VERSION = "trials.sqlite", 1
_APPLICATION = 0x71736674  # "qsft"
_PART_BYTES = 1 << 26  # SQLite's longest value is 1 GB, which a forest can pass
_TABLES = f"""
    BEGIN;
    CREATE TABLE trials (key TEXT PRIMARY KEY, trial TEXT NOT NULL, outcome TEXT NOT NULL);
    CREATE TABLE arrays (key TEXT, part INTEGER, content BLOB NOT NULL, PRIMARY KEY (key, part));
    PRAGMA application_id = {_APPLICATION};
    PRAGMA user_version = {VERSION};
    COMMIT;
"""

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
    if folder is not None:
        make_folder(folder)
    path = ":memory:" if folder is None else folder / FILE_NAME
    try:
        with closing(sqlite3.connect(path, timeout=0.5, check_same_thread=False)) as database:
            # The lock is the system's, so it ends with the process, however that ends.
            database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;")
            application, version, changes = (
                database.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("application_id", "user_version", "schema_version")
            )
            if changes and application != _APPLICATION:
                raise InputError(f"{path} is not qsift's; move it away, or choose another folder")
            if version > VERSION:
                raise InputError(f"{path} has format version {version}, and this qsift reads {VERSION}; upgrade qsift")
            database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;" + _TABLES * (not changes))
            if folder is not None:
                remove_drafts(folder)
            yield Store(database)
    except (sqlite3.DatabaseError, zlib.error) as error:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
        if code == sqlite3.SQLITE_BUSY:
            raise InputError(f"another study is running in {folder}; wait for it, or choose another folder") from error
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise InputError(f"{path} is damaged ({error}); delete it to start again") from error
        raise InputError(
            f"cannot write {path} ({error}); if the disk is full, make room and run the same command to resume"
        ) from error
