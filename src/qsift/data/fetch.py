"""Downloading public data sets into a cache, with their checksums verified."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pooch

from qsift.runtime.errors import InputError
from qsift.runtime.files import make_folder
from qsift.runtime.progress import Progress, progress


@dataclass(frozen=True)
class Download:
    """A data set that can be fetched."""

    name: str
    terms: str
    address: str
    files: Mapping[str, str]  # name -> SHA-256


UNSW_NB15 = Download(
    name="unsw-nb15",
    terms=(
        "UNSW-NB15 is by Nour Moustafa and Jill Slay. It is free for academic research; commercial use needs "
        "the authors' agreement. Cite \"UNSW-NB15: a comprehensive data set for network intrusion detection "
        'systems", MilCIS 2015. Terms: https://research.unsw.edu.au/projects/unsw-nb15-dataset'
    ),
    address=(
        "https://raw.githubusercontent.com/Nir-J/ML-Projects/44bbd02b9e70f74dd915218d5eb702f125341ffc/"
        "UNSW-Network_Packet_Classification/"
    ),
    files={
        "UNSW_NB15_training-set.csv": "bec7dd5ec88dc2a0ccc7a07879d338395ed7421750f675fd0339e07dfe0648fa",
        "UNSW_NB15_testing-set.csv": "734fe6642edf758f7c94d7d9149426b49d202fe8e7bf0bef47392489c3c0a559",
    },
)
DOWNLOADS = {UNSW_NB15.name: UNSW_NB15}


def sha256(path: str | Path) -> str:
    """A file's checksum."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fetch(download: Download, mirror: str | None = None, cache: Path | None = None) -> list[Path]:
    """The paths of the data set's files, downloading those that the cache lacks or holds damaged."""
    folder = Path(cache or os.environ.get("QSIFT_CACHE") or pooch.os_cache("qsift")).expanduser() / download.name
    address = (mirror or os.environ.get("QSIFT_MIRROR") or download.address).rstrip("/")
    if not address.startswith(("http://", "https://")):
        raise InputError(f"the mirror {address!r} must start with http:// or https://")
    pooch.get_logger().setLevel("WARNING")
    for name, checksum in download.files.items():
        if not (folder / name).is_file() or sha256(folder / name) != checksum:
            make_folder(folder)
            _download(f"{address}/{name}", checksum, folder / name)
    return [folder / name for name in download.files]


def _download(url: str, checksum: str, path: Path) -> None:
    instead = (
        "Get the two partitions another way and pass them instead: "
        "qsift paper --train UNSW_NB15_training-set.csv --test UNSW_NB15_testing-set.csv --out DIR"
    )
    try:
        with progress(path.name, show=True) as bar:
            downloader = pooch.HTTPDownloader(progressbar=_Bar(bar), chunk_size=1 << 16, timeout=(10, 30))
            pooch.retrieve(url, f"sha256:{checksum}", path.name, path.parent, downloader=downloader)
    except OSError as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        reason = (
            f"the server answered {status}" if status else error.strerror or f"no connection: {type(error).__name__}"
        )
        raise InputError(f"could not download {url} ({reason}). {instead}") from error
    except ValueError as error:
        raise InputError(f"{url} does not have the published checksum, so it was discarded. {instead}") from error


class _Bar:
    """The part of tqdm's interface that pooch uses."""

    total = 0

    def __init__(self, bar: Progress) -> None:
        self._bar = bar

    def update(self, n_bytes: int) -> None:
        self._bar.update(n_bytes, total=self.total)

    def reset(self) -> None:
        """Pooch resets the bar only to fill it, which overshooting does too."""

    def close(self) -> None:
        """The bar is closed by its owner."""


def describe_sources(files: list[str]) -> list[dict[str, str | None]]:
    """Each file's name and checksum, for the record. A pipe has no checksum."""
    return [{"name": Path(name).name, "sha256": sha256(name) if Path(name).is_file() else None} for name in files]
