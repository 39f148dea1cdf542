"""Cameras, stages, focus drives, shutters and spectroscopy cameras, through Micro-Manager's adapters."""

import itertools
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ramanlive.acquisition.checks import check_exposure, in_background, pause
from ramanlive.acquisition.interfaces import DeviceInfo, Frame, SpectrometerInfo
from ramanlive.acquisition.protocols.mm_core import Configuration
from ramanlive.acquisition.urls import DeviceUrl
from ramanlive.arrays import Picture
from ramanlive.errors import DeviceError

_POLL_S = 0.005
_ARRIVED_UM = 2.0


def from_url(url: DeviceUrl) -> "_Device":
    """Touches no hardware."""
    return _ROLES[url.role](url)


class _Device:
    role: str
    options: tuple[str, ...]

    def __init__(self, url: DeviceUrl) -> None:
        url.expect("scope.cfg", *self.options, "timeout_s")
        self._url = url
        self._timeout_s = url.timeout_s(30)
        self._asked = url.options.get(self.options[0])
        self._label = self._asked or self.options[0]
        # A shutter has a core of its own, so that the service's never loads it.
        load = Configuration if self.role == "Shutter" else Configuration.shared
        self._configuration = load(Path(url.address).expanduser())
        self._configuration.wanted.add((self.role, self._asked))
        self._halts = 0

    def connect(self) -> DeviceInfo:
        self._label, info = self._configuration.open(self, self.role, self._asked)
        return info

    def halt(self) -> None:
        """The thread that waits for the move sends the stop: a call from here could wait on the adapter."""
        self._halts += 1

    def close(self) -> None:
        self._configuration.release(self)

    def _call(self, method: str, *arguments: object) -> Any:
        with self._configuration.core(self._label) as core:
            return getattr(core, method)(self._label, *arguments)

    def _move(
        self, setter: str, target_um: tuple[float, ...], read: Callable[[], Any], cancel: threading.Event
    ) -> None:
        name = f"Micro-Manager's {self._label}"
        halts, deadline = self._halts, time.monotonic() + self._timeout_s
        if not all(map(math.isfinite, target_um)):
            raise DeviceError(f"{name} cannot move to {target_um} µm")
        pause(name, 0, cancel)
        self._call(setter, *target_um)
        while self._call("deviceBusy"):
            if cancel.wait(_POLL_S) or halts != self._halts or time.monotonic() > deadline:
                self._call("stop")
                pause(name, 0, cancel)
                raise DeviceError(f"{name} was halted, or took over {self._timeout_s:g} s")
        if math.dist(np.atleast_1d(read()), target_um) > _ARRIVED_UM:
            raise DeviceError(f"{name} stopped at {read()} µm, short of its target: check its limit switches")


class MmStage(_Device):
    role, options = "XYStage", ("stage",)

    def move_to(self, x_um: float, y_um: float, cancel: threading.Event) -> None:
        self._move("setXYPosition", (x_um, y_um), self.position_um, cancel)

    def position_um(self) -> tuple[float, float]:
        x_um, y_um = self._call("getXYPosition")
        return x_um, y_um


class MmFocusDrive(_Device):
    role, options = "Focus", ("focus",)

    def move_to(self, z_um: float, cancel: threading.Event) -> None:
        self._move("setPosition", (z_um,), self.position_um, cancel)

    def position_um(self) -> float:
        return float(self._call("getPosition"))


class MmShutter(_Device):
    role, options = "Shutter", ("shutter",)

    def set_open(self, is_open: bool) -> None:
        self._call("setShutterOpen", is_open)
        self._call("waitForDevice")

    def is_open(self) -> bool:
        return bool(self._call("getShutterOpen"))


class _Sensor(_Device):
    role = "Camera"

    def _snap(
        self, exposure_s: float | None, cancel: threading.Event, lamp: str | None = None
    ) -> NDArray[Any]:
        """Micro-Manager cannot interrupt a snap, so a cancelled one is left to end on its own thread."""

        def snap() -> Any:
            with self._configuration.snapping, self._configuration.core(self._label) as core:
                core.setCameraDevice(self._label)
                if exposure_s:
                    core.setExposure(1000 * exposure_s)
                core.setShutterDevice(lamp or "")
                core.setAutoShutter(bool(lamp))
                core.snapImage()
                return core.getImage()

        pause(self._label, 0, cancel)
        deadline = time.monotonic() + (exposure_s or 0) + self._timeout_s
        image = in_background(snap)
        while not wait([image], 0.05).done:
            pause(self._label, 0, cancel)
            if time.monotonic() > deadline:
                raise DeviceError(f"Micro-Manager's {self._label} gave no picture in time: check its cable")
        pixels: NDArray[Any] = image.result()
        return pixels if pixels.ndim == 2 else pixels.mean(axis=2).round().astype(pixels.dtype)


class MmCamera(_Sensor):
    options = ("camera", "lamp", "exposure_s")

    def __init__(self, url: DeviceUrl) -> None:
        super().__init__(url)
        self._exposure_s = url.number("exposure_s", 1e-6, 10)
        if lamp := url.options.get("lamp"):
            self._configuration.wanted.add(("Shutter", lamp))

    def capture(self, cancel: threading.Event) -> Picture:
        pixels = self._snap(self._exposure_s, cancel, self._url.options.get("lamp"))
        if pixels.dtype not in (np.uint8, np.uint16):
            raise DeviceError(f"Micro-Manager's {self._label} gives {pixels.dtype} pixels: set 8 or 16 bits")
        return pixels


class MmSpectrometer(_Sensor):
    """The mean of the sensor's rows, on a bare pixel axis."""

    options = ("camera", "first_row", "last_row", "reverse")

    def __init__(self, url: DeviceUrl) -> None:
        super().__init__(url)
        first, last = (url.number(name, 0, 100_000) for name in ("first_row", "last_row"))
        self._rows = slice(int(first or 0), None if last is None else int(last) + 1)
        self._direction = -1 if url.flag("reverse", False) else 1
        self._frame_ids = itertools.count(1)
        self._info: SpectrometerInfo | None = None

    def connect(self) -> SpectrometerInfo:
        identity = super().connect()
        with self._configuration.core(self._label) as core:
            core.setCameraDevice(self._label)
            width, height, bits = core.getImageWidth(), core.getImageHeight(), core.getImageBitDepth()
        if not range(height)[self._rows]:
            raise DeviceError(f"{self._url}: choose first_row and last_row from 0 to {height - 1}")
        limits_ms = 1.0, 3.6e6
        if self._call("hasProperty", "Exposure") and self._call("hasPropertyLimits", "Exposure"):
            limits_ms = (
                self._call("getPropertyLowerLimit", "Exposure"),
                self._call("getPropertyUpperLimit", "Exposure"),
            )
        self._info = SpectrometerInfo(
            **asdict(identity),
            axis=np.arange(width, dtype=np.float64),
            axis_unit="pixel",
            full_scale=2.0**bits - 1,
            min_exposure_s=max(limits_ms[0], 1) / 1000,
            max_exposure_s=limits_ms[1] / 1000,
        )
        return self._info

    def expose(self, exposure_s: float, cancel: threading.Event) -> Frame:
        info = check_exposure(f"Micro-Manager's {self._label}", self._info, exposure_s)
        pixels = self._snap(exposure_s, cancel)[self._rows, :: self._direction]
        return Frame(
            counts=pixels.mean(axis=0, dtype=np.float64),
            saturated=np.asarray(pixels.max(axis=0) >= info.full_scale),
            exposure_s=self._call("getExposure") / 1000,
            frame_id=next(self._frame_ids),
        )

    def temperature_c(self) -> float | None:
        if self._configuration.snapping.locked() or not self._call("hasProperty", "CCDTemperature"):
            return None
        with self._configuration.core(self._label) as core:
            return float(core.getProperty(self._label, "CCDTemperature"))


_ROLES: dict[str, type[_Device]] = {
    "spectrometer": MmSpectrometer,
    "stage": MmStage,
    "camera": MmCamera,
    "focus_drive": MmFocusDrive,
    "shutter": MmShutter,
}
