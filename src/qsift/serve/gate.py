"""What every request passes before its body is read: who may ask, how much, and how many at once."""

import asyncio
import hmac
import re
import time
from dataclasses import dataclass
from typing import Any

import orjson
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from qsift.serve.metrics import Tally

PUBLIC = frozenset({"/", "/page.js", "/health"})
_LOCAL = re.compile(rb"(localhost|127(\.\d+){3}|\[::1\])(:\d+)?", re.IGNORECASE)
_BODIES_AT_ONCE = 4  # times the largest
_BODY_SECONDS = 60


@dataclass(frozen=True)
class Rules:
    token: str | None
    max_body: int
    max_requests: int


class Refusal(Exception):
    def __init__(self, status: int, detail: str, **more: Any) -> None:
        self.status, self.content = status, {"detail": detail, **more}

    def response(self) -> Response:
        headers = {401: {"www-authenticate": "Bearer"}, 503: {"retry-after": "1"}}.get(self.status)
        return Response(orjson.dumps(self.content), self.status, headers, "application/json")


class Gate:
    """An ASGI wrapper. It leaves the body in `scope["body"]`."""

    def __init__(self, app: ASGIApp, rules: Rules, tally: Tally) -> None:
        self._app, self._rules, self._tally = app, rules, tally
        self._requests = self._bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start, headers = time.perf_counter(), dict(scope["headers"])

        async def counted(message: Any) -> None:
            if "status" in message:
                self._tally.answered(message["status"], time.perf_counter() - start if "body" in scope else None)
            await send(message)

        try:
            self._admit(scope["path"], headers)
            if scope["method"] != "POST":  # health and metrics must answer under any load
                return await self._app(scope, receive, counted)
            held = [0]  # this request's bytes
            self._requests += 1
            try:
                self._hold(held, int(headers.get(b"content-length", 0)))
                scope["body"] = await self._read(receive, held)
                await self._app(scope, receive, counted)
            finally:
                self._requests, self._bytes = self._requests - 1, self._bytes - held[0]
        except Refusal as refusal:
            await refusal.response()(scope, receive, counted)

    def _admit(self, path: str, headers: dict[bytes, bytes]) -> None:
        if (token := self._rules.token) is not None:
            scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
            if path not in PUBLIC and not (scheme.lower() == b"bearer" and hmac.compare_digest(given, token.encode())):
                raise Refusal(401, "send the server's token as 'Authorization: Bearer TOKEN'")
        # Without a token, another site's page in the user's browser must not reach the server.
        elif not _LOCAL.fullmatch(host := headers.get(b"host", b"localhost")):
            raise Refusal(403, "without QSIFT_TOKEN, the server answers only as localhost")
        elif headers.get(b"origin", b"//" + host).partition(b"//")[2] != host:
            raise Refusal(403, "without QSIFT_TOKEN, the server answers no other site's page")

    def _hold(self, held: list[int], size: int) -> None:
        """Let a request's body have this size."""
        rules, total = self._rules, self._bytes - held[0] + size
        if size > rules.max_body:
            raise Refusal(413, f"the body is larger than the limit of {rules.max_body >> 20} MiB; send it in parts")
        if self._requests > rules.max_requests or total > _BODIES_AT_ONCE * rules.max_body:
            raise Refusal(503, "the server is busy; try again shortly")
        self._bytes, held[0] = total, size

    async def _read(self, receive: Receive, held: list[int]) -> bytes:
        parts, size = [], 0
        try:
            async with asyncio.timeout(_BODY_SECONDS):
                while True:
                    message = await receive()
                    if message["type"] == "http.disconnect":
                        raise Refusal(400, "the connection ended before the body did")
                    parts.append(message["body"])
                    if (size := size + len(parts[-1])) > held[0]:  # its length was not announced
                        self._hold(held, size)
                    if not message.get("more_body"):
                        return b"".join(parts)
        except TimeoutError:
            raise Refusal(408, f"the body did not arrive within {_BODY_SECONDS} seconds") from None
