"""Device URLs, such as `qepro:COM3?baud=115200`, and the drivers that they name."""

import math
from dataclasses import dataclass, field, replace
from importlib.metadata import EntryPoint, entry_points
from typing import Any, cast

from ramanlive.acquisition.interfaces import (
    Camera,
    FocusDrive,
    Laser,
    Shutter,
    SpectrumSource,
    Stage,
)
from ramanlive.acquisition.shuttered import ShutteredLaser
from ramanlive.errors import InputError

# Each is a module of `drivers` with a `from_url`. Other packages register theirs as entry points.
_BUILT_IN = {
    "spectrometer": ("folder", "mm", "qepro", "replay", "scpi", "seabreeze", "wire"),
    "laser": ("cobolt", "ips"),
    "stage": ("mm", "ms2000", "wire"),
    "camera": ("mm", "wire"),
    "focus_drive": ("mm", "wire"),
    "shutter": ("mm",),
}


@dataclass(frozen=True)
class DeviceUrl:
    """`scheme:address?name=value&name=value`, with no escapes, so that paths are written as they are."""

    scheme: str
    address: str
    options: dict[str, str]
    # What the device is opened as, for a driver that serves several roles.
    role: str = field(default="", compare=False)

    @classmethod
    def parse(cls, url: str) -> "DeviceUrl":
        scheme, colon, rest = url.strip().partition(":")
        if not colon:
            raise InputError(f"{url!r} is not a device URL: write it as DRIVER:ADDRESS, such as qepro:COM3")
        address, mark, query = rest.rpartition("?")
        # A question mark may also be part of a path.
        if not mark or "=" not in query:
            return cls(scheme.lower(), rest, {})
        options: dict[str, str] = {}
        for item in query.split("&"):
            name, _, value = item.partition("=")
            if not value or name.lower() in options:
                raise InputError(f"{url}: give the option {name!r} once, as {name}=VALUE")
            options[name.lower()] = value
        return cls(scheme.lower(), address, options)

    def __str__(self) -> str:
        return f"{self.scheme}:{self.address}"

    def expect(self, example_address: str, *option_names: str) -> None:
        """Refuse a missing address, and any option but these."""
        if not self.address:
            raise InputError(f"{self} needs an address, as in {self.scheme}:{example_address}")
        if unknown := sorted(self.options.keys() - set(option_names)):
            known = f"use {', '.join(option_names)}" if option_names else "it takes none"
            raise InputError(f"{self} has no option {unknown[0]!r}: {known}")

    def number(self, name: str, low: float, high: float) -> float | None:
        if name not in self.options:
            return None
        try:
            value = float(self.options[name])
        except ValueError:
            value = math.nan
        if not low <= value <= high:
            raise InputError(
                f"{self}: {name} must be a number from {low:.10g} to {high:.10g}, not {self.options[name]!r}"
            )
        return value

    def flag(self, name: str, default: bool) -> bool:
        value = self.options.get(name, str(default)).lower()
        if value not in ("0", "1", "false", "true"):
            raise InputError(f"{self}: {name} must be 0 or 1, not {value!r}")
        return value in ("1", "true")

    def timeout_s(self, default_s: float) -> float:
        return self.number("timeout_s", 0.01, 600) or default_s


def open_spectrometer(url: str) -> SpectrumSource:
    """The driver that `url` names, not yet connected."""
    return cast(SpectrumSource, _open("spectrometer", url))


def open_laser(url: str | None, shutter_url: str | None = None) -> Laser:
    """The driver that `url` names, not yet connected. With a shutter, the two as one laser."""
    if shutter_url:
        return ShutteredLaser(open_shutter(shutter_url), open_laser(url) if url else None)
    return cast(Laser, _open("laser", url or ""))


def open_stage(url: str) -> Stage:
    """The driver that `url` names, not yet connected."""
    return cast(Stage, _open("stage", url))


def open_camera(url: str) -> Camera:
    """The driver that `url` names, not yet connected."""
    return cast(Camera, _open("camera", url))


def open_focus(url: str) -> FocusDrive:
    """The driver that `url` names, not yet connected."""
    return cast(FocusDrive, _open("focus_drive", url))


def open_shutter(url: str) -> Shutter:
    """The driver that `url` names, not yet connected."""
    return cast(Shutter, _open("shutter", url))


def _open(kind: str, text: str) -> Any:
    url = DeviceUrl.parse(text)
    group = f"ramanlive.{kind}s"
    drivers = {
        scheme: EntryPoint(scheme, f"ramanlive.acquisition.drivers.{scheme}:from_url", group)
        for scheme in _BUILT_IN[kind]
    }
    if url.scheme not in drivers:
        drivers |= {entry.name.lower(): entry for entry in entry_points(group=group)}
    if url.scheme not in drivers:
        known = ", ".join(f"{scheme}:" for scheme in sorted(drivers))
        raise InputError(f"there is no {kind} driver for {text!r}: start the URL with one of {known}")
    try:
        from_url = drivers[url.scheme].load()
    except ImportError as error:
        raise InputError(f"the {url.scheme}: driver cannot load ({error}): reinstall its package") from error
    return from_url(replace(url, role=kind))
