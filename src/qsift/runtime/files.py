"""Atomic writes: a file is either complete or as it was before."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from qsift.runtime.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """A stream whose content replaces `path` once the block has ended without an error."""
    given = Path(path)
    if given.is_dir():
        raise InputError(f"cannot write {given}: it is a folder; give a file name")
    if given.exists() and not given.is_file():  # a pipe or a device, which must not be replaced
        with given.open("wb") as stream:
            yield stream
        return
    target = given.resolve()
    make_folder(target.parent)
    draft = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = str(given)
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_all(folder: PathLike, files: Mapping[str, bytes]) -> None:
    """Write several files, replacing none until all are on disk."""
    with ExitStack() as stack:
        for name, content in files.items():
            stream = stack.enter_context(atomic_write(Path(folder, name)))
            stream.write(content)
            stream.flush()


def make_folder(folder: PathLike) -> None:
    """Create a folder for output, or say why that cannot be done."""
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        reason = "a file has that name" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"cannot make the folder {folder}: {reason}; choose another place") from error
    if not os.access(folder, os.W_OK):
        raise InputError(f"cannot write to the folder {folder}: permission denied; choose another place")


def check_output(out: Path, inputs: Iterable[str | Path]) -> None:
    """Refuse, before any work, an output that cannot be written or would replace an input."""
    if out.is_dir():
        raise InputError(f"cannot write {out}: it is a folder; give a file name")
    if out.is_file() and any(Path(each).exists() and out.samefile(each) for each in inputs):
        raise InputError(f"{out} is an input of this command, and would be lost; write to another file")
    if not out.exists():
        make_folder(out.parent)


def remove_drafts(folder: Path) -> None:
    """Delete what a killed process left of its atomic writes in a study's folder."""
    for pattern in ("", "figures/"):
        for draft in folder.glob(f"{pattern}.*.{'[0-9a-f]' * 8}.part"):
            draft.unlink()
