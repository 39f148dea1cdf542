"""A serial port, or anything else that pyserial opens."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import cast

import serial

from ramanlive.acquisition.recording import intercepted
from ramanlive.acquisition.transport import BITS_PER_BYTE, MAX_BAUD, MAX_LINE_BYTES, Transport
from ramanlive.acquisition.urls import DeviceUrl
from ramanlive.errors import DeviceError

SERIAL_OPTIONS = ("baud", "dtr", "rts", "timeout_s")

# Changing a port's timeout reprograms it, so longer waits are made of these.
_SLICE_S = 0.02
_LATE_S = 0.5
_WRITE_TIMEOUT_S = 0.5
_CLOSE_TIMEOUT_S = 2.0


class SerialTransport:
    def __init__(self, name: str, port: str, baud: int, *, dtr: bool = False, rts: bool = False) -> None:
        self.name = name
        self.is_stream = True
        self._address = port
        self._baud = baud
        self._lines = dtr, rts
        self._port: serial.SerialBase | None = None

    @classmethod
    def from_url(cls, url: DeviceUrl, default_baud: int) -> Transport:
        baud = int(
            url.number("baud", 300, MAX_BAUD) or (MAX_BAUD if _is_socket(url.address) else default_baud)
        )
        dtr, rts = url.flag("dtr", False), url.flag("rts", False)
        return intercepted(cls(str(url), url.address, baud, dtr=dtr, rts=rts))

    def open(self) -> None:
        self.close()
        try:
            port = serial.serial_for_url(
                self._address, self._baud, timeout=_SLICE_S, exclusive=True, do_not_open=True
            )
            # pyserial's RFC 2217 client refuses a write timeout; its socket has one of its own.
            if not self._address.lower().startswith("rfc2217://"):
                port.write_timeout = _WRITE_TIMEOUT_S
            # Set first, or opening raises both lines, which may be wired to a shutter or a reset.
            port.dtr, port.rts = self._lines
            port.open()
        # termios.error, which is no OSError, gets through pyserial.
        except Exception as error:
            raise DeviceError(
                f"{self.name} cannot be opened ({error}): check the address, that the device is "
                "plugged in and on, and that no other program is using it"
            ) from error
        self._port = port

    def write(self, data: bytes) -> None:
        with self._using() as port:
            port.write(data)

    def read(self, count: int, timeout_s: float) -> bytes:
        deadline = time.monotonic() + timeout_s
        with self._using() as port:
            data = port.read(count)
            while len(data) < count and time.monotonic() < deadline:
                data += port.read(count - len(data))
        return data

    def read_line(self, timeout_s: float) -> bytes:
        deadline = time.monotonic() + timeout_s
        with self._using() as port:
            line = port.read_until(b"\n", MAX_LINE_BYTES)
            # pyserial reads a byte at a time, so on a busy PC time can run out on a reply that has arrived.
            while not line.endswith(b"\n") and (
                time.monotonic() < deadline or (_has_input(port) and time.monotonic() < deadline + _LATE_S)
            ):
                line += port.read_until(b"\n", MAX_LINE_BYTES)
        return line

    def transfer_s(self, count: int) -> float:
        return count * BITS_PER_BYTE / self._baud

    def close(self) -> None:
        port, self._port = self._port, None
        if port is not None:
            # A stuck port blocks while it drains, and pyserial sleeps 0.3 s after closing a socket.
            closer = threading.Thread(target=_close_quietly, args=(port,), daemon=True)
            closer.start()
            closer.join(_SLICE_S if _is_socket(self._address) else _CLOSE_TIMEOUT_S)

    @contextmanager
    def _using(self) -> Iterator[serial.SerialBase]:
        if (port := self._port) is None:
            raise DeviceError(f"{self.name} is not connected")
        try:
            yield port
        # A port that another thread closes fails in many ways, not all of them OSErrors.
        except Exception as error:
            raise DeviceError(f"{self.name} lost its link ({error}): check its cable and power") from error


def _is_socket(address: str) -> bool:
    return address.lower().startswith("socket://")


def _close_quietly(port: serial.SerialBase) -> None:
    with suppress(OSError):
        port.close()


def _has_input(port: serial.SerialBase) -> bool:
    # Every kind of port has it, but pyserial's base class does not declare it.
    return bool(cast(serial.Serial, port).in_waiting)
