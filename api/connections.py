"""Accept connections, and always have room for one more: it may be bringing a Stop."""

import asyncio
import errno
import socket
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from ramanlive.api import limits

Peer = tuple[str, int]

_RETRY_S = 0.02


@dataclass
class _Connection:
    socket: socket.socket
    # Ends once TLS, if any, is agreed.
    opening: asyncio.Task[tuple[asyncio.Transport, asyncio.Protocol]]
    used_at: float = field(default_factory=time.monotonic)
    # With a request that has a valid token.
    busy: bool = False

    def drop(self) -> None:
        if not self.opening.cancel() and not self.opening.cancelled() and not self.opening.exception():
            self.opening.result()[0].abort()


class Connections:
    """Used on the event loop alone.

    asyncio's own server will not do. It accepts until the process has no open files left, and on Windows it
    stops listening after one failed accept.
    """

    def __init__(self) -> None:
        # The least recently used first.
        self._open: dict[Peer, _Connection] = {}

    async def accept(
        self, listener: socket.socket, protocol: Callable[[], asyncio.Protocol], tls: ssl.SSLContext | None
    ) -> None:
        loop = asyncio.get_running_loop()
        while True:
            try:
                accepted, peer = await loop.sock_accept(listener)
            except OSError as error:
                # Any other error is about one client, which has left.
                if error.errno in (errno.EMFILE, errno.ENFILE):
                    for peer in self._spare():
                        self._open.pop(peer).drop()
                await asyncio.sleep(_RETRY_S)
                continue
            if len(self._open) >= limits.MAX_CONNECTIONS:
                self.drop_idle()
            if len(self._open) >= limits.MAX_CONNECTIONS:
                self._open.pop(next(iter(self._spare() or self._open))).drop()
            # On Windows asyncio does not, and a reply's body would wait for the receipt of its head.
            with suppress(OSError):
                accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            opening = loop.create_task(loop.connect_accepted_socket(protocol, accepted, ssl=tls))
            opening.add_done_callback(lambda task: task.cancelled() or task.exception())
            self._open.pop(peer[:2], None)
            self._open[peer[:2]] = _Connection(accepted, opening)
            await asyncio.sleep(0)

    @contextmanager
    def serving(self, peer: Peer, *, has_token: bool) -> Iterator[None]:
        self._use(peer, busy=has_token)
        try:
            yield
        finally:
            self._use(peer, busy=False)

    def drop_idle(self) -> None:
        """Also those that never sent a whole request, which the web server would keep for ever."""
        since = time.monotonic() - limits.MAX_IDLE_S
        for peer, connection in list(self._open.items()):
            if connection.socket.fileno() < 0 or (not connection.busy and connection.used_at < since):
                self._open.pop(peer).drop()

    def _use(self, peer: Peer, *, busy: bool) -> None:
        if connection := self._open.pop(peer, None):
            connection.used_at, connection.busy = time.monotonic(), busy
            self._open[peer] = connection

    def _spare(self) -> list[Peer]:
        """The idle ones but the newest, since a new connection is idle until its request has come."""
        return [peer for peer, each in self._open.items() if not each.busy][: -limits.MIN_NEW_CONNECTIONS]
