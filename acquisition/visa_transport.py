"""A VISA resource, through the installed VISA library or else pyvisa-py."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import cast

import filelock
import pyvisa
from pyvisa.constants import StatusCode
from pyvisa.resources import MessageBasedResource, SerialInstrument

from ramanlive.acquisition.recording import intercepted
from ramanlive.acquisition.transport import BITS_PER_BYTE, MAX_BAUD, MAX_LINE_BYTES, Transport
from ramanlive.acquisition.urls import DeviceUrl
from ramanlive.errors import DeviceError

_OPEN_TIMEOUT_MS = 3000
_WRITE_TIMEOUT_S = 0.5


def is_socket(resource: str) -> bool:
    return resource.upper().endswith("::SOCKET")


class VisaTransport:
    """VISA drops what it has read when time runs out, so a short read here is an empty one."""

    def __init__(self, name: str, resource: str, baud: int) -> None:
        self.name = name
        self._is_serial = resource.upper().startswith("ASRL")
        self.is_stream = is_socket(resource) or self._is_serial
        self._resource = resource
        self._baud = baud
        self._session: MessageBasedResource | None = None
        # pyvisa-py locks nothing, so a second copy of the service is kept out here.
        digest = hashlib.sha256(resource.upper().encode()).hexdigest()[:16]
        self._owner = filelock.FileLock(
            Path(tempfile.gettempdir(), f"ramanlive-{digest}.lock"), blocking=False, thread_local=False
        )

    @classmethod
    def from_url(cls, url: DeviceUrl, default_baud: int) -> Transport:
        return intercepted(cls(str(url), url.address, int(url.number("baud", 300, MAX_BAUD) or default_baud)))

    def open(self) -> None:
        self._hang_up()
        try:
            if not self._owner.is_locked:
                self._owner.acquire()
            manager = pyvisa.ResourceManager("@py" if is_socket(self._resource) else "")
            session = manager.open_resource(self._resource, open_timeout=_OPEN_TIMEOUT_MS)
            self._session = cast(MessageBasedResource, session)
            self._session.read_termination = "\n"
            if isinstance(session, SerialInstrument):
                session.baud_rate = self._baud
        except filelock.Timeout:
            raise DeviceError(f"{self.name} is in use by another ramanlive: stop that one first") from None
        # pyvisa-py raises bare Exceptions.
        except Exception as error:
            self.close()
            raise DeviceError(
                f"{self.name} cannot be opened ({error}): check the VISA resource name, that the device is "
                "plugged in and on, and that no other program is using it"
            ) from error

    def write(self, data: bytes) -> None:
        with self._using() as session:
            # Leave alone a longer timeout, on which another thread's read may depend.
            if session.timeout < 1000 * _WRITE_TIMEOUT_S:
                session.timeout = 1000 * _WRITE_TIMEOUT_S
            session.write_raw(data)

    def read(self, count: int, timeout_s: float) -> bytes:
        return self._read(count, timeout_s, to_line_end=False)

    def read_line(self, timeout_s: float) -> bytes:
        return self._read(MAX_LINE_BYTES, timeout_s, to_line_end=True)

    def transfer_s(self, count: int) -> float:
        return count * BITS_PER_BYTE / self._baud if self._is_serial else 0.0

    def _hang_up(self) -> None:
        """End the session, but keep the claim on the device."""
        session, self._session = self._session, None
        if session is not None:
            with suppress(OSError, pyvisa.Error):
                session.close()

    def close(self) -> None:
        self._hang_up()
        if self._owner.is_locked:
            with suppress(OSError):
                Path(self._owner.lock_file).unlink()
            self._owner.release()

    def _read(self, count: int, timeout_s: float, *, to_line_end: bool) -> bytes:
        with self._using() as session:
            session.timeout = max(1.0, 1000 * timeout_s)
            try:
                # One chunk, because each chunk would get the whole timeout again.
                return session.read_bytes(count, chunk_size=count, break_on_termchar=to_line_end)
            except pyvisa.VisaIOError as error:
                if error.error_code != StatusCode.error_timeout:
                    raise
                return b""

    @contextmanager
    def _using(self) -> Iterator[MessageBasedResource]:
        if (session := self._session) is None:
            raise DeviceError(f"{self.name} is not connected")
        try:
            yield session
        # Each backend lets its own library's errors through.
        except Exception as error:
            raise DeviceError(
                f"{self.name} cannot be reached ({error}): check its address, cable and power"
            ) from error
