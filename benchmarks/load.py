"""Servers on loopback, and load for them. The tests use this too."""

import asyncio
import os
import re
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager

import uvloop
from distributed import Client


@contextmanager
def running(*arguments, **environment):
    """A Python module that says its address on standard error. Yields the process and its port."""
    command = [sys.executable, "-m", *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | environment) as process:
        try:
            said = ""
            while not (found := re.search(r"://127\.0\.0\.1:(\d+)", said)):
                line = process.stderr.readline()
                assert line, said
                said += line
            yield process, int(found[1])
        finally:
            process.terminate()


@contextmanager
def cluster(n_workers, folder, **environment):
    """A Dask scheduler and one-thread workers, which start in `folder`. Yields its address and their processes."""
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:
        scheduler, port = stack.enter_context(running("dask", "scheduler", "--port", 0, *local))
        threading.Thread(target=scheduler.stderr.read, daemon=True).start()
        command = [sys.executable, "-m", "dask", "worker", address := f"tcp://127.0.0.1:{port}", *local]
        workers, as_under_a_nanny = [], {"OMP_NUM_THREADS": "1", "MALLOC_TRIM_THRESHOLD_": "65536"}
        for _ in range(n_workers):
            options = {"cwd": folder, "env": os.environ | as_under_a_nanny | environment, "stderr": subprocess.DEVNULL}
            workers.append(
                stack.enter_context(subprocess.Popen([*command, "--nthreads", "1", "--no-nanny"], **options))
            )
            stack.callback(workers[-1].kill)
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(n_workers, timeout=60)
        yield address, workers


def post(body, kind="application/json"):
    head = f"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n"
    return head.encode() + body


class _Client(asyncio.Protocol):
    def __init__(self, pending, hear, done):
        self.pending, self.hear, self.done, self.received = pending, hear, done, b""

    def connection_made(self, transport):
        self.transport = transport
        self.send()

    def send(self):
        self.key, request = next(self.pending, (None, None))
        self.transport.write(request) if request else self.transport.close()

    def data_received(self, data):
        self.received += data
        head, gap, body = self.received.partition(b"\r\n\r\n")
        if gap and len(body) == int(head.partition(b"content-length: ")[2].partition(b"\r")[0]):
            self.received = b""
            self.hear(self.key, int(head[9:12]), body)
            self.send()

    def connection_lost(self, error):
        self.done.set_result(self.key)


def send_all(port, requests, connections, hear):
    """Send pairs of a key and a request over kept-alive connections. `hear` gets each key, status and body."""

    async def main():
        loop, pending = asyncio.get_running_loop(), iter(requests)
        ends = [loop.create_future() for _ in range(connections)]
        for end in ends:
            await loop.create_connection(lambda end=end: _Client(pending, hear, end), "127.0.0.1", port)
        assert await asyncio.gather(*ends) == [None] * connections, "a connection ended before its answer"

    uvloop.run(main())
