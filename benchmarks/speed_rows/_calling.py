"""Start a service on loopback, and call it with a client light enough not to be what is timed."""

import os
import re
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson

RAMANLIVE = Path(sys.executable).with_name("ramanlive")
TOKEN = "benchmark"


@contextmanager
def running(*command: object) -> Iterator[int]:
    """Yields the port that the service prints."""
    environment = os.environ | {"RAMANLIVE_TOKEN": TOKEN, "PYTHONPATH": str(Path(__file__).parents[1])}
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, text=True, env=environment
    ) as process:
        try:
            yield next(int(found[1]) for line in process.stdout if (found := re.search(r":(\d+)/\?", line)))
        finally:
            process.terminate()


class Connection:
    def __init__(self, port: int) -> None:
        self._socket = socket.create_connection(("127.0.0.1", port))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.replies = self._socket.makefile("rb")

    def send(self, path: str, body: bytes | None = None) -> None:
        head = (
            f"{'GET' if body is None else 'POST'} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
            f"Authorization: Bearer {TOKEN}\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(body or b'')}\r\n\r\n"
        )
        self._socket.sendall(head.encode() + (body or b""))

    def receive(self) -> bytes:
        status, length = self.replies.readline(), 0
        while (line := self.replies.readline()).strip():
            if line.lower().startswith(b"content-length"):
                length = int(line.partition(b":")[2])
        body = self.replies.read(length)
        assert status.split()[1].startswith(b"2"), (status, body)
        return body

    def call(self, path: str, document: object = None) -> Any:
        self.send(path, None if document is None else orjson.dumps(document))
        return orjson.loads(self.receive())
