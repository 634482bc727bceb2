import os
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from qsift import synthetic_flows
from qsift.cli import main
from qsift.study.paper.data import Partition, prepare


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("QSIFT_TEST_DATA", Path(__file__).parents[2] / "shared/data")).resolve()
    if not folder.is_dir():
        pytest.skip(f"the real data is not at {folder}; set QSIFT_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def unsw_files(real_data):
    return real_data / "unsw-nb15/training-sample.csv", real_data / "unsw-nb15/UNSW_NB15_testing-set.csv"


@pytest.fixture(scope="session")
def unsw(unsw_files):
    """The paper's features of the real partitions, by number of classes."""
    partitions = [Partition.read(path) for path in unsw_files]
    return {n_classes: prepare(*partitions, "proto", n_classes) for n_classes in (2, 10)}


@pytest.fixture(scope="session")
def flows():
    return synthetic_flows(1500, seed=1)


@pytest.fixture(scope="session")
def later_flows():
    return synthetic_flows(1000, seed=2)


class Finished(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def qsift(capsys):
    """Runs a command in this process, and checks its exit status."""

    def run(*arguments, status=0):
        capsys.readouterr()
        finished = Finished(main([str(argument) for argument in arguments]), *capsys.readouterr())
        assert finished.status == status, finished.err
        return finished

    return run


@pytest.fixture
def open_page():
    """Opens a file or our own server in Chromium. Any console error, dialog or other request fails the test."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    faults = []
    quiet = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=quiet)

        def visit(place, width=1000):
            address = place if isinstance(place, str) else place.as_uri()
            own = (address, "data:", "blob:")
            page = browser.new_page(viewport={"width": width, "height": 900})
            page.on("console", lambda message: "status of 4" in message.text or faults.append(message.text))
            page.on("pageerror", faults.append)
            page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
            page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
            page.goto(address)
            assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            return page

        yield visit
        browser.close()
    assert not faults
