"""Bound each request's body, and all large bodies together."""

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ramanlive.api.limits import LARGE_BODY_BYTES, MAX_BODY_BYTES, MAX_HELD_BODY_BYTES
from ramanlive.api.problems import problem


class BodyLimits:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._held_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        limit_bytes = LARGE_BODY_BYTES.get(scope["path"], MAX_BODY_BYTES)
        too_large = f"the body is too large: the limit here is {limit_bytes // 2**20} MiB"
        if int(Headers(scope=scope).get("content-length", 0)) > limit_bytes:
            return await problem(413, too_large)(scope, receive, send)
        received_bytes = 0

        async def receive_within_limits() -> Message:
            nonlocal received_bytes
            message = await receive()
            received_bytes += len(message.get("body", b""))
            self._held_bytes += len(message.get("body", b""))
            if received_bytes > limit_bytes:
                raise HTTPException(413, too_large)
            if received_bytes > MAX_BODY_BYTES and self._held_bytes > MAX_HELD_BODY_BYTES:
                raise HTTPException(429, "too many large uploads at once: try again", {"Retry-After": "1"})
            return message

        try:
            return await self._app(scope, receive_within_limits, send)
        finally:
            self._held_bytes -= received_bytes
