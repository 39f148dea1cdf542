"""End a long poll when its client leaves, which the web server does not do."""

import asyncio

from starlette.types import ASGIApp, Receive, Scope, Send


class Departures:
    """Else a client that retries sooner than its `wait` would take every waiting place."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] != "GET" or b"wait=" not in scope["query_string"]:
            return await self._app(scope, receive, send)
        try:
            async with asyncio.timeout(None) as stay:

                async def watch() -> None:
                    while (await receive())["type"] != "http.disconnect":
                        pass
                    stay.reschedule(0)

                watcher = asyncio.create_task(watch())
                try:
                    await self._app(scope, receive, send)
                finally:
                    watcher.cancel()
        except TimeoutError:
            if not stay.expired():
                raise
