"""The model file's envelope: a zip archive of one JSON document and plain arrays, closed by a checksum."""

import hashlib
import io
import json
import math
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from qsift.runtime.errors import InputError, TooLargeError
from qsift.runtime.files import PathLike
from qsift.runtime.memory import format_bytes, require_memory

FORMAT, VERSION = "qsift-model", 1
MAX_BYTES = 1 << 31
_DOCUMENT = "model.json"
_DIGITS = 64
_STORED = {"f": "<f8", "i": "<i8", "u": "<u8", "c": "<c16"}


def pack(document: dict[str, Any], arrays: dict[str, np.ndarray]) -> bytes:
    """The archive's comment, which is the file's last 64 bytes, is the SHA-256 of all before it."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.comment = bytes(_DIGITS)
        archive.writestr(
            zipfile.ZipInfo(_DOCUMENT),
            json.dumps({"format": FORMAT, "version": VERSION, **document}, indent=1, allow_nan=False),
        )
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.ascontiguousarray(array, _STORED[array.dtype.kind]), (1, 0))
    body = buffer.getbuffer()[:-_DIGITS]
    _check_size(len(body) + _DIGITS, "the model")
    return b"".join([body, hashlib.sha256(body).hexdigest().encode()])


def read_file(path: PathLike) -> bytes:
    """The content of a model file that is within the limits."""
    if not Path(path).is_file():
        raise InputError("it is a folder, not a model file" if Path(path).is_dir() else "no such file")
    _check_size(size := Path(path).stat().st_size, "it")
    require_memory(3 * size, "loading it", "use a machine with more memory")
    return Path(path).read_bytes()


def unpack(content: bytes) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The document and arrays of a file that is whole, unaltered, and of a known version."""
    if _DOCUMENT.encode() not in content[:200]:
        raise InputError("it is not a qsift model file; make one with qsift train")
    whole = hashlib.sha256(memoryview(content)[:-_DIGITS]).hexdigest().encode() == content[-_DIGITS:]
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        if sum(member.file_size for member in archive.infolist()) > len(content):
            raise ValueError("its parts are compressed or overlap")
        document = json.loads(archive.read(_DOCUMENT))
        newer = document["format"] == FORMAT and document["version"] > VERSION
        arrays = (
            {}
            if newer or not whole
            else {
                name.removesuffix(".npy"): _read_array(archive.read(name))
                for name in archive.namelist()
                if name != _DOCUMENT
            }
        )
    except Exception as error:  # zipfile alone raises six kinds on a damaged archive
        raise InputError(f"it is cut short or damaged ({error}); copy it again, or train again") from error
    if newer:
        raise InputError(
            f"it has format version {document['version']}, and this qsift reads up to {VERSION}; upgrade qsift"
        )
    if not whole:
        raise InputError("its checksum does not match, so it was altered or damaged; copy it again, or train again")
    return document, arrays


def _check_size(size: int, what: str) -> None:
    if size > MAX_BYTES:
        raise TooLargeError(
            f"{what} is too large: {format_bytes(size)}, and the limit for a model file is {format_bytes(MAX_BYTES)}"
        )


def _read_array(content: bytes) -> np.ndarray:
    """Unlike `np.load`, this allocates what the file holds and not what its header claims."""
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, by_column, dtype = np.lib.format.read_array_header_1_0(stream)
    if (
        by_column
        or dtype.str not in _STORED.values()
        or len(content) - stream.tell() != dtype.itemsize * math.prod(shape)
    ):
        raise ValueError("an array has the wrong type or length")
    return np.frombuffer(content, dtype, offset=stream.tell()).reshape(shape).astype(dtype.newbyteorder("="))
