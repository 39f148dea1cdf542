"""The small process that owns the laser's link, and turns the laser off when its lease runs out.

`LaserSwitch` starts it. Each line in is `[name, arguments...]`, for a method of `Laser` or for "renew" or
"ping". Each line out is `[kind, value]`. It imports the driver and little else, so that it starts fast.
"""

import json
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any, BinaryIO

from ramanlive.acquisition import open_laser
from ramanlive.acquisition.interfaces import ColdLaser, Laser
from ramanlive.errors import Cancelled, DeviceError
from ramanlive.station.signals import on_request_to_end

# With two commands to a Cobolt, 0.1 s apart, this leaves 0.2 s of the one second that is promised.
LEASE_S = 0.6
LAPSED = "the service stopped responding, so the laser was turned off"
_TICK_S = 0.02
# It must not keep the port from a service that is started again.
_KEEP_TRYING_S = 5.0


class _Keeper:
    """The main thread keeps the lease. It never writes to the service, so a frozen one cannot hold it up."""

    def __init__(self, laser: Laser, replies: BinaryIO) -> None:
        self.ending = False
        self._laser = laser
        self._replies = replies
        self._replying = threading.Lock()
        self._driver = ThreadPoolExecutor(1)
        self._lease_ends_at: float | None = None
        self._lapsed = self._may_be_lit = self._wanted = False
        self._cuts = 0

    def keep_lease(self) -> None:
        while not self.ending:
            time.sleep(_TICK_S)
            if (ends_at := self._lease_ends_at) is not None and time.monotonic() > ends_at:
                self._lease_ends_at, self._lapsed = None, self._lapsed or self._wanted
                self._cut()
                self._driver.submit(self._confirm_off)
        self._lapsed = True
        if self._may_be_lit:
            self._cut()
            with suppress(TimeoutError):
                self._driver.submit(self._confirm_off).result(_KEEP_TRYING_S)
        self._laser.close()

    def listen(self, requests: BinaryIO) -> None:
        try:
            for line in requests:
                name, *arguments = json.loads(line)
                if name in ("turn_on", "turn_off", "cut", "close"):
                    self._wanted = name == "turn_on"
                if name == "renew" and self._lease_ends_at is not None:
                    self._lease_ends_at = time.monotonic() + LEASE_S
                if name in ("renew", "ping"):
                    self._reply("alive")
                elif name == "cut":
                    self._cuts += 1
                    threading.Thread(target=self._cut, daemon=True).start()
                else:
                    if name == "turn_on":
                        self._lease_ends_at, self._may_be_lit = time.monotonic() + LEASE_S, True
                    self._driver.submit(self._answer, name, arguments, self._cuts)
        finally:
            self.ending = True

    def _answer(self, name: str, arguments: list[Any], cuts: int) -> None:
        try:
            result = self._call(name, arguments, cuts)
        except Cancelled as error:
            self._reply("cancelled", str(error))
        except ColdLaser as error:
            self._reply("cold", str(error))
        # A driver's bug must reach the service, not end the process that guards its laser.
        except Exception as error:
            self._reply("error", str(error) or repr(error))
        else:
            self._reply("result", result and asdict(result))

    def _call(self, name: str, arguments: list[Any], cuts: int) -> Any:
        if name == "turn_on" and (self._lapsed or cuts != self._cuts):
            raise Cancelled("the laser was stopped")
        try:
            result = getattr(self._laser, name)(*arguments)
        finally:
            if name == "turn_on" and (self._lapsed or cuts != self._cuts):
                self._cut()
        if name in ("connect", "turn_off"):
            self._lease_ends_at, self._may_be_lit = None, False
        if name == "status" and self._lapsed:
            return replace(result, fault=LAPSED)
        if name == "clear_fault":
            self._lapsed = self.ending
        return result

    def _cut(self) -> None:
        with suppress(DeviceError):
            self._laser.cut()

    def _confirm_off(self) -> None:
        """With nobody to tell, an "off" that was lost or ignored is this process's to send again."""
        give_up_at = time.monotonic() + _KEEP_TRYING_S
        while self._may_be_lit and time.monotonic() < give_up_at:
            try:
                self._laser.turn_off()
                self._may_be_lit = False
            except DeviceError:
                time.sleep(_TICK_S)
                with suppress(DeviceError):
                    self._laser.connect()

    def _reply(self, kind: str, value: object = None) -> None:
        with self._replying, suppress(OSError):
            self._replies.write(json.dumps([kind, value]).encode() + b"\n")


def main(urls: list[Any]) -> None:
    # A vendor's library may print.
    replies = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)
    keeper = _Keeper(open_laser(*urls), replies)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    on_request_to_end(lambda: setattr(keeper, "ending", True))
    threading.Thread(target=keeper.listen, args=(sys.stdin.buffer,), daemon=True).start()
    try:
        keeper.keep_lease()
    finally:
        # A driver that is stuck must not keep the port.
        os._exit(0)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
