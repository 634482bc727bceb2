"""Binding, warming up, and running until a signal."""

import gc
import ipaddress
import signal
import socket
from collections.abc import Callable
from pathlib import Path

import uvicorn

from qsift.model.live import LiveModel
from qsift.runtime.errors import InputError
from qsift.serve.answers import warm_up
from qsift.serve.app import make_app
from qsift.serve.gate import Rules

_SHORTEST_TOKEN = 16
_SHUTDOWN_SECONDS = 30


def run_server(model: Path, host: str, port: int, rules: Rules, announce: Callable[[str], None]) -> None:
    """The port opens only once the model is warm. On a signal, requests that have begun are finished."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    except (socket.gaierror, UnicodeError) as error:
        raise InputError(f"--host {host!r} is no address of this machine") from error
    if rules.token is None and not ipaddress.ip_address(address[0]).is_loopback:
        raise InputError(f"others could reach {host}, so it needs a token; set QSIFT_TOKEN to a long random text")
    if rules.token is not None and len(rules.token) < _SHORTEST_TOKEN:
        raise InputError(f"QSIFT_TOKEN must have at least {_SHORTEST_TOKEN} characters")
    live = LiveModel(model, warm_up)
    config = uvicorn.Config(
        make_app(live, rules),
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        ws="none",
        lifespan="off",
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    try:
        listener = socket.create_server(address, family=family, backlog=config.backlog)
    except OSError as error:
        raise InputError(f"cannot listen on {host} port {port} ({error.strerror}); choose another") from error
    with listener, live.watched():
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = uvicorn.Server(config)
        for each in (signal.SIGINT, signal.SIGTERM):  # uvicorn raises the signal again when it has shut down
            signal.signal(each, server.handle_exit)
        gc.freeze()
        announce(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
        server.run([listener])
