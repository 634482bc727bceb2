"""`qsift serve`."""

import os
from typing import Annotated

import typer

from qsift.cli import tables
from qsift.cli.common import notice
from qsift.runtime.extras import require_extra


def serve(
    model: tables.Model,
    host: Annotated[str, typer.Option(help="Any address but loopback needs a token in QSIFT_TOKEN.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    max_body: Annotated[int, typer.Option(min=1, max=1024, metavar="MIB", help="Refuse larger requests.")] = 32,
    max_requests: Annotated[int, typer.Option(min=1, metavar="N", help="Answer 503 beyond this many at once.")] = 256,
) -> None:
    """Score rows over HTTP, with a page at /. Replacing the model file swaps it in."""
    require_extra("serve", "fastapi", "uvicorn", "prometheus_client")
    from qsift.serve.gate import Rules
    from qsift.serve.server import run_server

    rules = Rules(os.environ.get("QSIFT_TOKEN", "").strip() or None, max_body << 20, max_requests)
    run_server(model, host, port, rules, lambda address: notice(f"Serving {model} at {address}"))
