"""Serve a wire-level device on a loopback port or a pseudo-terminal."""

import os
import select
import socket
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Protocol, Self

from ramanlive.errors import Cancelled, InputError
from ramanlive.simulators.wire import control
from ramanlive.simulators.wire.device import WireDevice, WireReply

_POLL_S = 0.05


class _Channel(Protocol):
    def fileno(self) -> int: ...

    def recv(self, count: int, /) -> bytes: ...

    def sendall(self, data: bytes, /) -> None: ...


def _converse(device: WireDevice[Any], channel: _Channel) -> None:
    """Requests are acted on at once, but replies keep their order: a late one holds up the rest."""
    read = device.reader()
    outbox: deque[tuple[float, WireReply]] = deque()
    is_first = True
    with suppress(OSError, Cancelled):
        while not device.stopping.is_set():
            wait_s = min(_POLL_S, max(0.0, outbox[0][0] - time.monotonic())) if outbox else _POLL_S
            if select.select([channel], [], [], wait_s)[0]:
                if not (data := channel.recv(65_536)):
                    return
                if is_first and data.startswith(control.PREFIX):
                    channel.sendall(control.obey(device, data))
                    return
                is_first = False
                for request in read(data):
                    reply = device.handle(request)
                    outbox.append((time.monotonic() + reply.delay_s, reply))
            while outbox and outbox[0][0] <= time.monotonic():
                _, reply = outbox.popleft()
                channel.sendall(reply.data)
                if reply.hang_up:
                    return


class _Connection:
    def __init__(self, connection: socket.socket) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._connection = connection
        self.fileno = connection.fileno
        self.sendall = connection.sendall

    def recv(self, count: int) -> bytes:
        data = self._connection.recv(count)
        if sys.platform == "linux":
            # After a command without a reply, the client's next write would wait 40 ms for this ACK.
            self._connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        return data


class WireServer:
    """A device on 127.0.0.1, serving from now until `close`. Port 0 is any free one."""

    def __init__(self, device: WireDevice[Any], port: int = 0) -> None:
        try:
            self._listener = socket.create_server(("127.0.0.1", port))
        except (OSError, OverflowError) as error:
            raise InputError(f"cannot listen on port {port} ({error}): choose another") from error
        self.device = device
        self.faults = device.faults
        self.port: int = self._listener.getsockname()[1]
        self.url = device.url_template.format(port=self.port)
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self.device.stopping.set()
        # This wakes the waiting thread on Linux; elsewhere it ends with its next poll.
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._listener.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _accept(self) -> None:
        while not self.device.stopping.is_set():
            if select.select([self._listener], [], [], _POLL_S)[0]:
                with suppress(OSError):
                    connection, _ = self._listener.accept()
                    threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        with connection:
            _converse(self.device, _Connection(connection))


class _Terminal:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def fileno(self) -> int:
        return self._descriptor

    def recv(self, count: int) -> bytes:
        return os.read(self._descriptor, count)

    def sendall(self, data: bytes) -> None:
        while data:
            data = data[os.write(self._descriptor, data) :]


@contextmanager
def serve_on_pty(device: WireDevice[Any]) -> Iterator[str]:
    """Yield the path of a serial port that leads to `device`. POSIX only; a disconnect is for good."""
    if sys.platform == "win32":
        raise InputError("Windows has no pseudo-terminals: serve the device on a port")
    import tty

    far_end, near_end = os.openpty()
    tty.setraw(near_end)

    def serve() -> None:
        _converse(device, _Terminal(far_end))
        os.close(far_end)

    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    try:
        yield os.ttyname(near_end)
    finally:
        device.stopping.set()
        os.close(near_end)
        thread.join(1.0)
