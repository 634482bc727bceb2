import hashlib
import socket
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from qsift.data import fetch


@pytest.fixture
def mirror(tmp_path, monkeypatch, flows, later_flows):
    """A server on loopback with two synthetic partitions, which stand in for the official ones."""
    served = tmp_path / "served"
    served.mkdir()
    for name, table in zip(fetch.UNSW_NB15.files, (flows, later_flows), strict=True):
        table.write_csv(served / name)
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served))
    threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
    files = {name: hashlib.sha256((served / name).read_bytes()).hexdigest() for name in fetch.UNSW_NB15.files}
    download = replace(fetch.UNSW_NB15, address=f"http://127.0.0.1:{server.server_port}", files=files)
    monkeypatch.setitem(fetch.DOWNLOADS, "unsw-nb15", download)
    monkeypatch.setenv("QSIFT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.delenv("QSIFT_MIRROR", raising=False)
    yield served
    server.shutdown()
    server.server_close()


def test_downloads_once_and_mends_a_damaged_cache(qsift, mirror, tmp_path):
    first = qsift("fetch", "unsw-nb15")
    assert "commercial use" in first.err and "100%" in first.err
    train, test = (tmp_path / "cache/unsw-nb15" / name for name in fetch.UNSW_NB15.files)
    assert first.out.split() == [str(train), str(test)]
    assert "GET" not in qsift("fetch", "unsw-nb15").err
    train.write_text("damaged")
    assert qsift("fetch", "unsw-nb15").err.count("GET") == 1
    assert train.read_bytes() == (mirror / train.name).read_bytes()


def test_a_wrong_checksum_leaves_nothing(qsift, mirror, tmp_path):
    (mirror / "UNSW_NB15_training-set.csv").write_text("something else")
    assert "checksum" in qsift("fetch", "unsw-nb15", status=2).err
    assert not list((tmp_path / "cache/unsw-nb15").iterdir())


def test_without_a_network_it_says_how_to_pass_files(qsift, mirror):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        refused = qsift("fetch", "unsw-nb15", "--mirror", f"http://127.0.0.1:{closed.getsockname()[1]}", status=2)
    assert "no connection" in refused.err and "--train" in refused.err


def test_paper_fetches_when_given_no_files(qsift, mirror, tmp_path):
    assert "UNSW_NB15_training-set.csv (1,500 rows)" in qsift("paper", "--runs", 1, "--out", tmp_path / "out").out
