"""From what the user named to streams of bytes, and from bytes to blocks of whole UTF-8 lines."""

import codecs
import glob
import io
import os
import sys
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from charset_normalizer import from_bytes
from xopen import xopen

from qsift.runtime.errors import InputError, TooLargeError
from qsift.runtime.files import PathLike
from qsift.runtime.memory import require_memory

STDIN = "-"
BLOCK_BYTES = 1 << 23
MAX_LINE_BYTES = 1 << 24
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_UNPACKING_ERRORS = ("error", "IsalError", "LZMAError", "ZstdError", "BadZipFile")

Sources = PathLike | Iterable[PathLike]


def expand(sources: Sources) -> list[str]:
    """The files that paths and glob patterns name, in the order given; a pattern's matches are sorted."""
    files = []
    for source in [sources] if isinstance(sources, str | os.PathLike) else sources:
        name = os.fspath(source)
        path = Path(name).expanduser()
        if name != STDIN and path.is_dir():
            raise InputError(f"{name} is a folder; name its files, for example {str(path / '*.csv')!r}")
        if name == STDIN or path.exists():
            files.append(name if name == STDIN else str(path))
        elif matches := sorted(filter(os.path.isfile, glob.glob(str(path), recursive=True))):  # noqa: PTH207
            files += matches
        else:
            raise InputError(f"{name}: no such file")
    if not files:
        raise InputError("no input file was given")
    return files


@contextmanager
def open_bytes(name: str) -> Iterator[io.BufferedReader]:
    """A file's content, unpacked if it is gzip, bzip2, xz, Zstandard, or a zip archive of one file."""
    with ExitStack() as stack:
        raw: IO[bytes] = sys.stdin.buffer if name == STDIN else stack.enter_context(Path(name).open("rb"))
        try:
            stream = _peekable(stack.enter_context(xopen(raw, "rb", threads=0)))
            if stream.peek(4).startswith(b"PK\x03\x04"):
                stream = _unzip(stream if raw.seekable() else io.BytesIO(stream.read()), stack)
            yield stream
        except Exception as error:  # each unpacking library has errors of its own
            if not isinstance(error, EOFError | OSError) and type(error).__name__ not in _UNPACKING_ERRORS:
                raise
            raise InputError(f"it is damaged or cut short ({error}); copy it again") from error


def _peekable(stream: Any) -> io.BufferedReader:
    return stream if isinstance(stream, io.BufferedReader) else io.BufferedReader(stream)


def _unzip(stream: IO[bytes], stack: ExitStack) -> io.BufferedReader:
    archive = stack.enter_context(zipfile.ZipFile(stream))
    members = [m for m in archive.infolist() if not m.is_dir() and not m.filename.startswith("__MACOSX/")]
    if {"[Content_Types].xml", "mimetype"} & {member.filename for member in members}:  # a workbook
        require_memory(4 * sum(member.file_size for member in members), "this workbook", "save it as CSV")
        stream.seek(0)
        return _peekable(stream)
    if len(members) != 1:
        raise InputError(f"it is an archive of {len(members)} files; unpack it and name the ones to read")
    if members[0].flag_bits & 1:
        raise InputError("it is an encrypted archive; unpack it first")
    return _peekable(archive.open(members[0]))


def line_blocks(stream: IO[bytes]) -> Iterator[bytes]:
    """The stream as UTF-8 with plain line feeds, in blocks that end where a line does."""
    rest = b""
    for block in _utf8_blocks(stream):
        block = rest + block
        held = b"\r" if block.endswith(b"\r") else b""  # its line feed may open the next block
        if b"\r" in block:
            block = block.removesuffix(held).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        end = block.rfind(b"\n") + 1
        rest = block[end:] + held
        if len(rest) > MAX_LINE_BYTES:
            raise TooLargeError(f"a line is longer than the limit of {MAX_LINE_BYTES >> 20} MiB; is it a table?")
        if end:
            yield block[:end]
    if rest := rest.rstrip(b"\r\x1a"):
        yield rest + b"\n"


def _utf8_blocks(stream: IO[bytes]) -> Iterator[bytes]:
    # ASCII reads the same in every encoding, so the library is asked at the first block that is not.
    decoder = None
    while block := stream.read(BLOCK_BYTES):
        if decoder is None and block.isascii() and b"\0" not in block:
            yield block
            continue
        if decoder is None:
            end = block.rfind(b"\n") if len(block) == BLOCK_BYTES else len(block)  # not within a character
            matches = from_bytes(block[: end + end % 2], cp_isolation=_ENCODINGS, threshold=100)
            # On a short file the library may rank another reading above valid UTF-8.
            match = min(matches, key=lambda each: each.encoding != "utf_8" or "\0" in str(each), default=None)
            if match is None or "\0" in str(match):
                raise InputError("it is not text in UTF-8, UTF-16 or Windows-1252, nor Parquet, nor a workbook")
            decoder = codecs.getincrementaldecoder(match.encoding)()
        try:
            yield decoder.decode(block).replace("\ufeff", "").encode()
        except UnicodeDecodeError as error:
            raise InputError(f"it mixes {error.encoding} with another encoding; save it as UTF-8") from error
