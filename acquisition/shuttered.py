"""A shutter and the laser behind it as one `Laser`, so that one set of safety rules covers both."""

import dataclasses
from contextlib import ExitStack

from ramanlive.acquisition.interfaces import Laser, LaserInfo, LaserStatus, Shutter, WarmingLaser


class ShutteredLaser:
    """Without `laser`, a person keeps the laser on and sets its power."""

    def __init__(self, shutter: Shutter, laser: Laser | None) -> None:
        self._shutter = shutter
        self._laser = laser
        self._cuts = 0
        self._opened = False
        # While the shutter is yet to open: how many cuts there had been when light was asked for.
        self._opens_unless_cut: int | None = None

    def connect(self) -> LaserInfo:
        """Each is darkened even if the other cannot be reached."""
        self._opens_unless_cut = None
        try:
            laser_info = self._laser and self._laser.connect()
        finally:
            info = self._shutter.connect()
            self._shutter.set_open(False)
        return laser_info or LaserInfo(**dataclasses.asdict(info), wavelength_nm=None, max_power_mw=None)

    def allow_warm_up(self) -> None:
        if isinstance(self._laser, WarmingLaser):
            self._laser.allow_warm_up()

    def turn_on(self, power_mw: float) -> None:
        self._opens_unless_cut = self._cuts
        if not self._shutter.is_open():
            self.allow_warm_up()
        if self._laser:
            self._laser.turn_on(power_mw)
        self.status()

    def turn_off(self) -> None:
        self._opens_unless_cut, self._opened = None, False
        try:
            if self._laser:
                self._laser.turn_off()
        finally:
            self._shutter.set_open(False)

    def cut(self) -> None:
        self._cuts += 1
        self._opened = False
        try:
            if self._laser:
                self._laser.cut()
        finally:
            self._shutter.set_open(False)

    def clear_fault(self) -> None:
        if self._laser:
            self._laser.clear_fault()

    def status(self) -> LaserStatus:
        """A laser may warm up at full power, so the shutter opens only once it gives what was asked for."""
        status = self._laser.status() if self._laser else None
        if self._opens_unless_cut is not None and (status is None or (status.emitting and not status.fault)):
            self._open()
        is_open = self._shutter.is_open()
        if status is None:
            return LaserStatus(emitting=is_open)
        if self._opened and status.emitting and not is_open:
            return dataclasses.replace(status, fault=status.fault or "its shutter did not open")
        return status

    def close(self) -> None:
        with ExitStack() as closing:
            closing.callback(self._shutter.close)
            if self._laser:
                self._laser.close()

    def _open(self) -> None:
        cuts, self._opens_unless_cut = self._opens_unless_cut, None
        if cuts == self._cuts:
            self._opened = True
            self._shutter.set_open(True)
            if cuts != self._cuts:
                self._shutter.set_open(False)
