"""What routes share: the station, the caller, waiting, and JSON replies."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, TypeVar

import orjson
from fastapi import Depends, Path, Query, Request, Response
from pydantic import AfterValidator

from ramanlive.api.limits import MAX_PAGE_ITEMS, MAX_WAIT_S, MAX_WAITING_CLIENTS
from ramanlive.station.errors import Busy
from ramanlive.station.station import Station

Result = TypeVar("Result")


class Context:
    def __init__(self, station: Station) -> None:
        self.station = station
        self.open_streams = 0
        # Parsing takes many times a body's size, so large ones take turns.
        self.parsing = asyncio.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._changed = asyncio.Event()
        self._waiting = self._waiting_streams = 0
        self._wake_pending = False
        station.changes.listen(self._on_change)

    async def until(self, look: Callable[[], Result], timeout_s: float) -> Result:
        """What `look` gives, once it is true, time is up, or the service is stopping."""
        if (result := look()) or timeout_s <= 0:
            return result
        if self._waiting - self._waiting_streams >= MAX_WAITING_CLIENTS:
            raise Busy(f"{MAX_WAITING_CLIENTS} clients are already waiting: try again, or ask without wait")
        return await self._wait(look, timeout_s)

    async def _wait(self, look: Callable[[], Result], timeout_s: float) -> Result:
        self._loop = asyncio.get_running_loop()
        self._waiting += 1
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(timeout_s):
                    while not (result := look()) and not self.station.closing.is_set():
                        await self._changed.wait()
        finally:
            self._waiting -= 1
        return result

    async def changed_since(self, count: int, timeout_s: float) -> None:
        """Always lets other requests run, so a stream that is catching up starves nobody."""
        await asyncio.sleep(0)
        self._waiting_streams += 1
        try:
            await self._wait(lambda: self.station.changes.count != count, timeout_s)
        finally:
            self._waiting_streams -= 1

    def _on_change(self) -> None:
        if self._loop and self._waiting and not self._wake_pending:
            self._wake_pending = True
            with suppress(RuntimeError):  # The loop has closed.
                self._loop.call_soon_threadsafe(self._wake)

    def _wake(self) -> None:
        self._wake_pending = False
        changed, self._changed = self._changed, asyncio.Event()
        changed.set()


def reply(document: Any, status_code: int = 200, **headers: str) -> Response:
    """NaN becomes null, so a reply is always valid JSON."""
    content = orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(content, status_code, headers, "application/json")


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


async def _station(request: Request) -> Station:
    return (await _context(request)).station


async def _operator(request: Request) -> str:
    return str(request.state.operator.name)


TheContext = Annotated[Context, Depends(_context)]
TheStation = Annotated[Station, Depends(_station)]
OperatorName = Annotated[str, Depends(_operator)]
Id = Annotated[int, Path(ge=0, lt=2**53)]
After = Annotated[int, Query(ge=0, lt=2**53, description="The last id seen. 0 starts at the first.")]
OptionalId = Annotated[int | None, Query(ge=0, lt=2**53)]
Limit = Annotated[
    int,
    Query(ge=1, description=f"A page never holds more than {MAX_PAGE_ITEMS}."),
    AfterValidator(lambda limit: min(limit, MAX_PAGE_ITEMS)),
]
Wait = Annotated[float, Query(ge=0, le=MAX_WAIT_S, description="Seconds to wait for news.")]
