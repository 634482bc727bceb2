"""Every job sent, and its counts once they are in. `docs/devices.md` describes the format."""

import sqlite3
import zlib
from typing import NamedTuple

import numpy as np

from qsift.runtime.database import Format

FORMAT = Format(
    "device run",
    0x71736C67,  # "qslg"
    1,
    "CREATE TABLE jobs (tag TEXT PRIMARY KEY, context TEXT NOT NULL, job_id TEXT, keys BLOB NOT NULL, counts BLOB)",
    "FULL",
)


class Entry(NamedTuple):
    tag: str
    job_id: str | None
    keys: np.ndarray  # (circuits, 2)
    counts: np.ndarray | None  # (circuits, outcomes)


class Ledger:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def entries(self, context: str) -> list[Entry]:
        found = []
        query = "SELECT tag, job_id, keys, counts FROM jobs WHERE context = ? ORDER BY rowid"
        for tag, job_id, packed_keys, packed in self._database.execute(query, [context]):
            keys = np.frombuffer(packed_keys, "<u8").reshape(-1, 2)
            counts = packed and np.frombuffer(zlib.decompress(packed), "<u4").reshape(len(keys), -1)
            found.append(Entry(tag, job_id, keys, counts))
        return found

    def announce(self, tag: str, context: str, keys: np.ndarray) -> None:
        """Before the job is sent, so that it can be found by its tag whenever the process ends."""
        self._write("REPLACE INTO jobs VALUES (?, ?, NULL, ?, NULL)", tag, context, keys.astype("<u8").tobytes())

    def sent(self, tag: str, job_id: str) -> None:
        self._write("UPDATE jobs SET job_id = ? WHERE tag = ?", job_id, tag)

    def finished(self, tag: str, counts: np.ndarray) -> None:
        self._write("UPDATE jobs SET counts = ? WHERE tag = ?", zlib.compress(counts.astype("<u4").tobytes(), 1), tag)

    def forget(self, tag: str) -> None:
        self._write("DELETE FROM jobs WHERE tag = ?", tag)

    def _write(self, statement: str, *values: object) -> None:
        with self._database:
            self._database.execute(statement, values)
