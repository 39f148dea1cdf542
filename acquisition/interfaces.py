"""What the station needs from a device.

One thread uses a device at a time; only `cut` and `halt` may come from another. Every call
has a deadline and raises `DeviceError` on failure, after which the station calls `close`, then `connect`.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar, runtime_checkable

from ramanlive.arrays import Bools, Floats, Picture
from ramanlive.errors import DeviceError
from ramanlive.spectra import AxisUnit, Spectra


class ColdLaser(DeviceError):
    """Light would begin with a warm-up that was not allowed. The laser is left dark."""


@dataclass(frozen=True, kw_only=True)
class DeviceInfo:
    model: str
    serial: str
    simulated: bool = False


@dataclass(frozen=True, kw_only=True)
class SpectrometerInfo(DeviceInfo):
    """`axis` is the maker's own, ascending, one value per pixel. `full_scale` is in counts."""

    axis: Floats
    axis_unit: AxisUnit
    full_scale: float | None
    min_exposure_s: float
    max_exposure_s: float


@dataclass(frozen=True, kw_only=True)
class LaserInfo(DeviceInfo):
    """`has_watchdog`: the laser turns itself off if this process dies."""

    wavelength_nm: float | None
    max_power_mw: float | None
    has_watchdog: bool = False


@dataclass(frozen=True, kw_only=True)
class Frame:
    """One exposure. `saturated` is judged on raw counts, before the driver corrects them.

    `exposure_s` is read back from the device, and `frame_id` is its own count, where it has one.
    """

    counts: Floats
    saturated: Bools
    exposure_s: float
    frame_id: int


@dataclass(frozen=True, kw_only=True)
class LaserStatus:
    """As read from the device. `fault` is a sentence, such as "the interlock is open".

    So is `waiting_for`, which says why the light that was asked for is not there yet.
    """

    emitting: bool
    power_mw: float | None = None
    fault: str | None = None
    waiting_for: str | None = None


@dataclass(frozen=True, kw_only=True)
class Arrival:
    """One version of a file, which `sha256` names. It has `spectra`, in chunks, or an `error`."""

    name: str
    sha256: bytes
    content: bytes = b""
    spectra: Sequence[Spectra] = ()
    error: str | None = None
    is_skipped: bool = False


Info = TypeVar("Info", bound=DeviceInfo, covariant=True)


class Device(Protocol[Info]):
    def connect(self) -> Info: ...

    def close(self) -> None: ...


@runtime_checkable
class Spectrometer(Device[SpectrometerInfo], Protocol):
    def expose(self, exposure_s: float, cancel: threading.Event) -> Frame:
        """A frame whose exposure began after this call. Raises `Cancelled` soon after `cancel` is set."""

    def temperature_c(self) -> float | None: ...


@runtime_checkable
class TemplateSpectrometer(Device[SpectrometerInfo], Protocol):
    """Run by its maker's software, which owns the laser, the dark and the axis. Its info has no axis."""

    def measure(self, cancel: threading.Event) -> Spectra:
        """One new spectrum. On `cancel`, abort it and raise `Cancelled`."""

    def temperature_c(self) -> float | None: ...


@runtime_checkable
class Laser(Device[LaserInfo], Protocol):
    def turn_on(self, power_mw: float) -> None:
        """Set the power, read it back, then ask for light. `status` tells when there is some."""

    def turn_off(self) -> None: ...

    def cut(self) -> None:
        """Send "off" from any thread, waiting for neither a reply nor a call in progress.

        A `turn_on` in progress must not start emission afterwards. Later calls still get their own replies.
        """

    def clear_fault(self) -> None:
        """Called only when a person arms the laser. Never starts emission."""

    def status(self) -> LaserStatus: ...


@runtime_checkable
class WarmingLaser(Laser, Protocol):
    """When cold, it warms up at a power of its own. Unless that is allowed, `turn_on` raises `ColdLaser`."""

    def allow_warm_up(self) -> None:
        """The beam is blocked. This holds until the power is reached, or the laser is turned off."""


@runtime_checkable
class Stage(Device[DeviceInfo], Protocol):
    def move_to(self, x_um: float, y_um: float, cancel: threading.Event) -> None:
        """Return once the arrival is read back. On `cancel`, halt and raise `Cancelled`."""

    def position_um(self) -> tuple[float, float]: ...

    def halt(self) -> None: ...


@runtime_checkable
class Camera(Device[DeviceInfo], Protocol):
    def capture(self, cancel: threading.Event) -> Picture:
        """A picture whose exposure began after this call. Raises `Cancelled` if `cancel` is set."""


@runtime_checkable
class FocusDrive(Device[DeviceInfo], Protocol):
    def move_to(self, z_um: float, cancel: threading.Event) -> None:
        """Return once the arrival is read back. On `cancel`, halt and raise `Cancelled`."""

    def position_um(self) -> float: ...

    def halt(self) -> None: ...


@runtime_checkable
class Shutter(Device[DeviceInfo], Protocol):
    """In the laser's beam. The station drives it only as part of a `Laser`, under the same safety rules.

    `close` lets go of the device. It is `set_open(False)` that blocks the beam.
    """

    def set_open(self, is_open: bool) -> None: ...

    def is_open(self) -> bool:
        """As read from the device."""


@runtime_checkable
class Playback(Device[DeviceInfo], Protocol):
    """Spectra that are already measured, handed out one per diagnosis."""

    def upcoming(self) -> Spectra | None:
        """What `next_spectrum` would give. Any thread may ask, once it is connected."""

    def next_spectrum(self) -> Spectra:
        """Raises `DeviceError` when none is left."""


@runtime_checkable
class Inbox(Device[DeviceInfo], Protocol):
    """Spectra that other software saves, on its own schedule."""

    def arrivals(self, is_known: Callable[[str, bytes], bool], cancel: threading.Event) -> Iterator[Arrival]:
        """Each finished file whose name and hash are not known, old ones first, until `cancel` is set."""

    def holds(self, name: str) -> bool:
        """Whether the file was there when `arrivals` last looked."""

    def unread(self, name: str) -> bytes | None:
        """What a file holds, if `arrivals` has yet to deal with that version. Any thread may ask."""


SpectrumSource = Spectrometer | TemplateSpectrometer | Playback | Inbox
