"""A shutter and the laser behind it as one `Laser`, so that one set of safety rules covers both."""

import dataclasses
from contextlib import ExitStack

from ramanlive.acquisition.interfaces import Laser, LaserInfo, LaserStatus, Shutter
from ramanlive.errors import DeviceError


class ShutteredLaser:
    """Without `laser`, a person keeps the laser on and sets its power."""

    def __init__(self, shutter: Shutter, laser: Laser | None) -> None:
        self._shutter = shutter
        self._laser = laser
        self._cuts = 0

    def connect(self) -> LaserInfo:
        """Each is darkened even if the other cannot be reached."""
        try:
            laser_info = self._laser and self._laser.connect()
        finally:
            info = self._shutter.connect()
            self._shutter.set_open(False)
        return laser_info or LaserInfo(**dataclasses.asdict(info), wavelength_nm=None, max_power_mw=None)

    def turn_on(self, power_mw: float) -> None:
        cuts = self._cuts
        if self._laser:
            self._laser.turn_on(power_mw)
        if cuts == self._cuts:
            self._shutter.set_open(True)
        if cuts != self._cuts:
            self._shutter.set_open(False)
            raise DeviceError("the shutter was closed while it was opening")

    def turn_off(self) -> None:
        try:
            if self._laser:
                self._laser.turn_off()
        finally:
            self._shutter.set_open(False)

    def cut(self) -> None:
        self._cuts += 1
        try:
            if self._laser:
                self._laser.cut()
        finally:
            self._shutter.set_open(False)

    def clear_fault(self) -> None:
        if self._laser:
            self._laser.clear_fault()

    def status(self) -> LaserStatus:
        is_open = self._shutter.is_open()
        if self._laser is None:
            return LaserStatus(emitting=is_open)
        status = self._laser.status()
        if status.emitting and not is_open:
            return dataclasses.replace(status, fault=status.fault or "its shutter did not open")
        return status

    def close(self) -> None:
        with ExitStack() as closing:
            closing.callback(self._shutter.close)
            if self._laser:
                self._laser.close()
