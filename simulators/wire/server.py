"""Serve a wire-level device on a loopback port or a pseudo-terminal."""

import os
import select
import socket
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from typing import Any

from ramanlive.errors import Cancelled, InputError
from ramanlive.simulators.wire import control
from ramanlive.simulators.wire.device import WireDevice, WireReply

_POLL_S = 0.05


def _converse(
    device: WireDevice[Any], descriptor: int, receive: Callable[[int], bytes], send: Callable[[bytes], None]
) -> None:
    """Requests are acted on at once, but replies keep their order: a late one holds up the rest."""
    read = device.reader()
    outbox: deque[tuple[float, WireReply]] = deque()
    is_first = True
    with suppress(OSError, Cancelled):
        while not device.stopping.is_set():
            wait_s = min(_POLL_S, max(0.0, outbox[0][0] - time.monotonic())) if outbox else _POLL_S
            if select.select([descriptor], [], [], wait_s)[0]:
                if not (data := receive(65_536)):
                    return
                if is_first and data.startswith(control.PREFIX):
                    send(control.obey(device, data))
                    return
                is_first = False
                for request in read(data):
                    reply = device.handle(request)
                    outbox.append((time.monotonic() + reply.delay_s, reply))
            while outbox and outbox[0][0] <= time.monotonic():
                _, reply = outbox.popleft()
                send(reply.data)
                if reply.hang_up:
                    return


class WireServer(AbstractContextManager["WireServer"]):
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

    def __exit__(self, *_: object) -> None:
        self.close()

    def _accept(self) -> None:
        while not self.device.stopping.is_set():
            if select.select([self._listener], [], [], _POLL_S)[0]:
                with suppress(OSError):
                    connection, _ = self._listener.accept()
                    threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        def receive(count: int) -> bytes:
            data = connection.recv(count)
            if sys.platform == "linux":
                # After a command without a reply, the client's next write would wait 40 ms for this ACK.
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
            return data

        with connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            _converse(self.device, connection.fileno(), receive, connection.sendall)


@contextmanager
def serve_on_pty(device: WireDevice[Any]) -> Iterator[str]:
    """Yield the path of a serial port that leads to `device`. POSIX only; a disconnect is for good."""
    if sys.platform == "win32":
        raise InputError("Windows has no pseudo-terminals: serve the device on a port")
    import tty

    far_end, near_end = os.openpty()
    tty.setraw(near_end)

    def send(data: bytes) -> None:
        while data:
            data = data[os.write(far_end, data) :]

    def serve() -> None:
        _converse(device, far_end, partial(os.read, far_end), send)
        os.close(far_end)

    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    try:
        yield os.ttyname(near_end)
    finally:
        device.stopping.set()
        os.close(near_end)
        thread.join(1.0)
