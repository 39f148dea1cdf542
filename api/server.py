"""Listen, and stop safely."""

import asyncio
import gc
import logging
import logging.handlers
import os
import queue
import signal
import socket
import ssl
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from types import FrameType

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from ramanlive.api.app import create_app
from ramanlive.api.connections import Connections
from ramanlive.api.limits import MAX_IDLE_S
from ramanlive.errors import InputError
from ramanlive.station.settings import LOOPBACK_HOSTS, Settings
from ramanlive.station.signals import on_request_to_end
from ramanlive.station.station import Station

GRACE_S = 3
BACKLOG = 2048
TICKS_PER_S = 10
# By default a busy thread keeps the others waiting for 5 ms: half of a short exposure.
THREAD_SWITCH_S = 0.0005


def reserve_port(settings: Settings) -> socket.socket:
    """Done early, so that a port in use is found before the record is touched."""
    try:
        if certificate := settings.tls_certificate:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, settings.tls_key)
    except OSError as error:
        raise InputError(f"cannot load tls_certificate and tls_key as PEM files: {error}") from None
    listener = socket.socket(
        socket.AF_INET6 if ":" in settings.host else socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP
    )
    if sys.platform != "win32":  # There it would let two services share the port.
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((settings.host, settings.port))
    except OSError as error:
        listener.close()
        raise InputError(
            f"cannot listen on port {settings.port} ({error.strerror}): try another --port"
        ) from None
    return listener


class Server(uvicorn.Server):
    """`on_ready(link)` gets the sign-in link once requests are being answered."""

    def __init__(self, station: Station, listener: socket.socket, on_ready: Callable[[str], None]) -> None:
        settings, app = station.settings, create_app(station)
        super().__init__(
            uvicorn.Config(
                app,
                log_config=None,
                access_log=False,
                proxy_headers=False,
                server_header=False,
                lifespan="off",
                ws="none",
                timeout_graceful_shutdown=GRACE_S,
                timeout_keep_alive=MAX_IDLE_S,
                ssl_certfile=settings.tls_certificate,
                ssl_keyfile=settings.tls_key,
            )
        )
        host = settings.host if settings.host in LOOPBACK_HOSTS else settings.allowed_hosts[0]
        scheme = "https" if settings.tls_certificate else "http"
        self.url = f"{scheme}://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        self._link = self.url if _prints_to_journal() else f"{self.url}/?token={app.state.sign_in_code.text}"
        self._connections: Connections = app.state.connections
        self._station = station
        self._listener = listener
        self._on_ready = on_ready

    def run_until_stopped(self) -> None:
        sys.setswitchinterval(THREAD_SWITCH_S)
        # A collection stops every thread, so it must be short: often, and sparing all that is loaded.
        gc.collect()
        gc.freeze()
        gc.set_threshold(2000)
        self.run()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup([])
        self._listener.setblocking(False)
        self._listener.listen(BACKLOG)
        protocol = partial(HttpToolsProtocol, self.config, self.server_state, self.lifespan.state)
        self._accepting = asyncio.create_task(
            self._connections.accept(self._listener, protocol, self.config.ssl)
        )
        threading.Thread(target=self._on_ready, args=(self._link,), daemon=True).start()

    async def on_tick(self, counter: int) -> bool:
        if counter % TICKS_PER_S == 0:
            self._connections.drop_idle()
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._accepting.cancel()
        await asyncio.wait([self._accepting])
        await super().shutdown([self._listener])

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """The laser goes off at the first signal, before any client is waited for."""
        # On a thread, since the interrupted code may hold a lock that stopping needs.
        threading.Thread(target=self._station.begin_closing).start()
        self.force_exit, self.should_exit = self.should_exit, True


def _prints_to_journal() -> bool:
    """Others may read systemd's journal. The variable is inherited, so it must name this very output."""
    with suppress(OSError):
        output = os.fstat(1)
        return os.environ.get("JOURNAL_STREAM") == f"{output.st_dev}:{output.st_ino}"
    return False


@contextmanager
def service_process() -> Iterator[None]:
    """Log without ever blocking, and treat every request to end as Ctrl-C, so that clean-up runs."""
    records: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
    logging.basicConfig(
        format="%(asctime)s %(levelname)s %(message)s", handlers=[logging.handlers.QueueHandler(records)]
    )
    logging.handlers.QueueListener(records, logging.StreamHandler()).start()

    signal.signal(signal.SIGINT, signal.default_int_handler)
    on_request_to_end(lambda: signal.raise_signal(signal.SIGINT))
    gc.freeze()  # The imported libraries are no garbage, and going over them would delay the start.
    yield
