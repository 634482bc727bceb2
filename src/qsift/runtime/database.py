"""An SQLite file that one process at a time may use."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from qsift.runtime.errors import InputError
from qsift.runtime.files import make_folder


class Format(NamedTuple):
    user: str  # what works on such a file
    application: int
    version: int
    tables: str
    synchronous: str  # NORMAL survives a kill; FULL a power cut too


@contextmanager
def open_database(path: Path | None, form: Format) -> Iterator[sqlite3.Connection]:
    """Open or create the file; without a path, a database in memory. A file of any other kind is left alone."""
    if path is not None:
        make_folder(path.parent)
    try:
        with closing(sqlite3.connect(path or ":memory:", timeout=0.5, check_same_thread=False)) as database:
            # The lock is the system's, so it ends with the process, however that ends.
            database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;")
            application, version, changes = (
                database.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("application_id", "user_version", "schema_version")
            )
            if changes and application != form.application:
                raise InputError(f"{path} is not qsift's file for a {form.user}; choose another place")
            if version > form.version:
                raise InputError(
                    f"{path} has format version {version}, and this qsift reads {form.version}; upgrade qsift"
                )
            database.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = {form.synchronous};")
            if not changes:
                marks = f"PRAGMA application_id = {form.application}; PRAGMA user_version = {form.version};"
                database.executescript(f"BEGIN; {form.tables}; {marks} COMMIT;")
            yield database
    except (sqlite3.DatabaseError, zlib.error) as error:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
        if code == sqlite3.SQLITE_BUSY:
            raise InputError(
                f"another {form.user} is running on {path}; wait for it, or choose another place"
            ) from error
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise InputError(f"{path} is damaged ({error}); move it away to start again") from error
        raise InputError(
            f"cannot write {path} ({error}); if the disk is full, make room and run the same command to resume"
        ) from error
