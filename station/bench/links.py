"""Keep a device connected: back off between tries, and accept only the unit that was there before."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Generic

from ramanlive.acquisition.interfaces import Device, Info
from ramanlive.errors import DeviceError
from ramanlive.station.changes import Changes
from ramanlive.station.replies.bench import DeviceStatus
from ramanlive.station.wording import in_bench_words

FIRST_RETRY_S = 0.1


class Link(Generic[Info]):
    """Used by the thread that owns the device; others only read `status`."""

    def __init__(self, url: str, device: Device[Info], changes: Changes, longest_retry_s: float = 10) -> None:
        self.url = url
        self.info: Info | None = None
        self.connected = False
        self.connections = 0
        self.error: str | None = "not connected yet"
        self._device = device
        self._changes = changes
        self._retry_s = FIRST_RETRY_S
        self._longest_retry_s = longest_retry_s
        self._retry_at = 0.0

    def connect(self) -> Info:
        """Try now, whatever the back-off says."""
        if self.info is None or not self.connected:
            with self.watching():
                info = self._device.connect()
                if self.info is not None and info.serial != self.info.serial:
                    raise DeviceError(
                        f"{self.url} is now serial number {info.serial}, not {self.info.serial}: "
                        "check the cables, or restart the service to use the new unit"
                    )
            self.info, self.connected, self.error, self._retry_s = info, True, None, FIRST_RETRY_S
            self.connections += 1
            self._changes.announce()
        return self.info

    def retry(self) -> bool:
        """Try if the back-off has passed. True if the device is connected."""
        if not self.connected and time.monotonic() >= self._retry_at:
            with suppress(DeviceError):
                self.connect()
        return self.connected

    @contextmanager
    def watching(self) -> Iterator[None]:
        """After a failure the device's state is unknown, so it is connected afresh."""
        try:
            yield
        except DeviceError as error:
            self.error = str(error)
            self.close()
            self._retry_at = time.monotonic() + self._retry_s
            self._retry_s = min(2 * self._retry_s, self._longest_retry_s)
            self._changes.announce()
            raise

    def close(self) -> None:
        self.connected = False
        with suppress(DeviceError):
            self._device.close()

    def identity(self) -> dict[str, Any]:
        return {"model": self.info and self.info.model, "serial": self.info and self.info.serial}

    def status(self, role: str) -> DeviceStatus:
        error = self.error and in_bench_words(self.error, {role: self.url})
        return DeviceStatus(url=self.url, connected=self.connected, error=error, **self.identity())
