"""The routes."""

import asyncio
import traceback
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from typing import Any

import orjson
from fastapi import FastAPI, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from qsift.model.live import LiveModel
from qsift.report.html import page
from qsift.runtime.errors import InputError, TooLargeError
from qsift.runtime.threads import thread_count
from qsift.serve.answers import MOST_REASONS, Wishes, full_answer, plain_answer, read_json
from qsift.serve.batching import Batcher
from qsift.serve.gate import Gate, Refusal, Rules
from qsift.serve.metrics import Tally
from qsift.serve.schema import describe, openapi

_JSON = "application/json"
_TABLES = ("text/", "application/csv", "application/x-ndjson", "application/jsonl", "application/octet-stream")
_SMALL_BODY, _QUICK_SECONDS = 1 << 14, 1e-3  # such work is done on the event loop, as a thread would cost more
_PLAIN = Wishes()
_PAGE_HEADERS = {"content-security-policy": "frame-ancestors 'none'", "x-content-type-options": "nosniff"}


def make_app(live: LiveModel, rules: Rules) -> Gate:
    """The ASGI application."""
    app, tally, batcher = FastAPI(openapi_url=None), Tally(live), Batcher()
    workers = ThreadPoolExecutor(thread_count(), "qsift-serve")
    html, script = page("serve.html"), files("qsift.report").joinpath("templates/serve.js").read_bytes()

    async def predict(request: Request) -> Response:
        model, body = live.current, request.scope["body"]
        try:
            is_json, wishes = _is_json(request), _wishes(request)
            if is_json and wishes is _PLAIN and len(body) <= _SMALL_BODY and model.seconds_a_row < _QUICK_SECONDS:
                predictions, scores = await batcher.score(model, read_json(model, body).raw)
                content = plain_answer(predictions, scores)
            else:  # a name for the future would tie its error, this frame and the body into a cycle
                run = asyncio.get_running_loop().run_in_executor
                content, predictions = await run(workers, full_answer, model, body, is_json, wishes)
        except InputError as error:
            _release_frames(error)
            place = {key: getattr(error, key, None) for key in ("row", "column")}
            return Refusal(413 if isinstance(error, TooLargeError) else 422, str(error), **place).response()
        except Refusal as refusal:
            return refusal.response()
        tally.predictions.update(predictions if wishes.is_traffic else ())
        return Response(content, media_type="text/csv" if wishes.as_csv else _JSON)

    # A plain route: the body's schema changes with the model, and FastAPI's own checking would triple the time.
    app.add_route("/predict", predict, ["POST"])

    @app.get("/health")
    async def health() -> Response:
        return _json({"status": "ok", "model": live.current.sha256, "file_is_in_use": live.trouble is None})

    @app.get("/model")
    async def model() -> Response:
        return _json(describe(live.current) | {"file": live.path.name, "swap_error": live.trouble})

    @app.get("/openapi.json")
    async def schema() -> Response:
        return _json(openapi(live.current, rules))

    @app.get("/metrics")
    def metrics() -> Response:
        return Response(generate_latest(tally.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/")
    async def index() -> Response:
        return Response(html, headers=_PAGE_HEADERS, media_type="text/html")

    @app.get("/page.js")
    async def page_script() -> Response:
        return Response(script, headers=_PAGE_HEADERS, media_type="text/javascript")

    return Gate(app, rules, tally)


def _release_frames(error: BaseException | None) -> None:
    """Frames that hold their own error would keep the body and a replaced model until a rare full collection."""
    while error:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__


def _json(content: Any) -> Response:
    return Response(orjson.dumps(content), media_type=_JSON)


def _is_json(request: Request) -> bool:
    """curl calls any body a form, so that counts as saying nothing."""
    kind = request.headers.get("content-type", "").lower()
    if request.headers.get("content-encoding", "identity") != "identity":
        raise Refusal(415, "send the body without compression")
    if kind.startswith(_TABLES):
        return False
    if kind.startswith(_JSON):
        return True
    if not kind or kind.startswith("application/x-www-form-urlencoded"):
        return request.scope["body"].lstrip().startswith(b"{")
    raise Refusal(415, "send the body itself, as application/json or text/csv")


def _wishes(request: Request) -> Wishes:
    as_csv = request.headers.get("accept", "").startswith("text/csv")
    if not as_csv and not request.scope["query_string"]:
        return _PLAIN
    count = request.query_params.get("reasons", "0")
    if count not in map(str, range(MOST_REASONS + 1)):
        raise InputError(f"reasons must be a whole number from 0 to {MOST_REASONS}")
    return Wishes(
        int(count),
        tuple(dict.fromkeys(request.query_params.getlist("id"))),
        as_csv,
        "trial" not in request.query_params,
    )
