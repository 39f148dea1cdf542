"""`seabreeze:SERIAL`: Ocean's USB spectrometers, through the optional seabreeze package."""

import functools
import itertools
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import closing, suppress
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any, TypeVar

import numpy as np

from ramanlive.acquisition import checks
from ramanlive.acquisition.interfaces import Frame, SpectrometerInfo
from ramanlive.acquisition.protocols import ocean_binary
from ramanlive.acquisition.urls import DeviceUrl
from ramanlive.arrays import Floats
from ramanlive.errors import DeviceError, InputError

Value = TypeVar("Value")

_FREE_RUN = 0
_POLL_S = 0.02
_NEVER = threading.Event()


@dataclass(eq=False)
class SeaBreeze:
    """`open_device` returns a `seabreeze.spectrometers.Spectrometer`.

    Its calls have no timeout and no abort, so each runs on a thread that can be left behind.
    """

    _name: str
    open_device: Callable[[], Any]
    timeout_s: float = 5.0
    cooling_c: float | None = None
    linearise: bool = True

    def __post_init__(self) -> None:
        self._device: Any = None
        self._info: SpectrometerInfo | None = None
        self._linearity: Floats = np.ones(1)
        self._dark_pixels: list[int] = []
        self._is_qepro = False
        self._exposure_s = 0.0
        self._call_in_progress: tuple[Future[Any], float] | None = None
        self._frame_ids = itertools.count(1)

    def connect(self) -> SpectrometerInfo:
        self._info = None
        self._info = self._call("opening", self._open)
        return self._info

    def expose(self, exposure_s: float, cancel: threading.Event) -> Frame:
        info = checks.check_exposure(self._name, self._info, exposure_s)
        device, exposure_us = self._device, round(exposure_s * 1e6)
        wait_s, self._exposure_s = exposure_s + self._exposure_s, exposure_s
        self._call("setting the exposure", lambda: device.integration_time_micros(exposure_us), cancel=cancel)
        # The detector runs freely: drop the exposure in progress and, without a buffer to clear, a held one.
        if buffer := device.f.data_buffer:
            self._call("clearing its buffer", buffer.clear, cancel=cancel)
        for _ in range(2 if buffer else 3):
            raw = self._call("an exposure", device.intensities, wait_s, cancel)
        if self._is_qepro:
            raw = raw % (ocean_binary.PIXEL_MASK + 1)
        active = raw[ocean_binary.ACTIVE_PIXELS] if self._is_qepro else raw
        offset = raw[self._dark_pixels].mean() if self._dark_pixels else 0.0
        return Frame(
            counts=checks.linearise(active, offset, self._linearity),
            saturated=active >= info.full_scale,
            exposure_s=exposure_us / 1e6,
            frame_id=next(self._frame_ids),
        )

    def temperature_c(self) -> float | None:
        """None without a cooler, and while an abandoned exposure still holds the device."""
        if self._info is None or self._is_busy() or not (cooler := self._device.f.thermo_electric):
            return None
        return float(self._call("reading the temperature", cooler.read_temperature_degrees_celsius))

    def close(self) -> None:
        """A device that is still in a call is closed by the next `connect` instead."""
        self._info = None
        if not self._is_busy():
            with suppress(DeviceError):
                self._call("closing", self._close)

    def _close(self) -> None:
        device, self._device = self._device, None
        if device is not None:
            device.close()

    def _open(self) -> SpectrometerInfo:
        self._close()
        device = self._device = self.open_device()
        self._is_qepro = device.model.replace("-", "").upper() == "QEPRO"
        if self._is_qepro and not device.f.data_buffer:
            raise DeviceError(
                f"{self._name} has a buffer of old spectra that seabreeze's Python backend cannot clear: "
                "install a seabreeze wheel with the C++ backend, or use qepro: over RS-232"
            )
        device.trigger_mode(_FREE_RUN)
        if processing := device.f.spectrum_processing:
            processing.set_scans_to_average(1)
            processing.set_boxcar_width(0)
        if self.cooling_c is not None:
            self._cool(device.f.thermo_electric, self.cooling_c)
        # seabreeze reports 2**18 - 1 for the QE Pro, whose counts stop lower.
        full_scale = ocean_binary.FULL_SCALE if self._is_qepro else float(device.max_intensity)
        self._dark_pixels = list(device.f.spectrometer.get_electric_dark_pixel_indices())
        if self.linearise and (stored := device.f.nonlinearity_coefficients):
            terms = np.array(stored.get_nonlinearity_coefficients())
            self._linearity = checks.check_linearity(self._name, terms, full_scale)
        axis_nm = device.wavelengths()[ocean_binary.ACTIVE_PIXELS if self._is_qepro else slice(None)]
        min_us, max_us = device.integration_time_micros_limits
        return SpectrometerInfo(
            model=f"Ocean {device.model}",
            serial=device.serial_number,
            simulated=device.serial_number.startswith(checks.SIMULATED_MARK),
            axis=checks.check_wavelengths(self._name, axis_nm),
            axis_unit="nm",
            full_scale=full_scale,
            min_exposure_s=min_us / 1e6,
            # The Python backend refuses the upper limit itself.
            max_exposure_s=(max_us - 1) / 1e6,
        )

    def _cool(self, cooler: Any, cooling_c: float) -> None:
        low_c, high_c = ocean_binary.COOLING_RANGE_C
        if not cooler:
            raise DeviceError(f"{self._name} has no cooler that seabreeze can set: remove ?cooling_c=")
        if self._is_qepro and not low_c <= cooling_c <= high_c:
            raise DeviceError(f"{self._name} holds only {low_c:g} to {high_c:g} °C: change ?cooling_c=")
        cooler.set_temperature_setpoint_degrees_celsius(cooling_c)
        cooler.enable_tec(True)

    def _is_busy(self) -> bool:
        return self._call_in_progress is not None and not self._call_in_progress[0].done()

    def _call(
        self, task: str, function: Callable[[], Value], wait_s: float = 0.0, cancel: threading.Event = _NEVER
    ) -> Value:
        self._wait(task, cancel)
        checks.pause(self._name, 0, cancel)
        result = checks.in_background(function)
        self._call_in_progress = result, time.monotonic() + wait_s + self.timeout_s
        self._wait(task, cancel)
        if (error := result.exception()) and not isinstance(error, DeviceError):
            raise DeviceError(
                f"{self._name} failed during {task} ({error}): check its USB cable and serial number, that "
                "no other program is using it, and that seabreeze_os_setup was run"
            ) from error
        return result.result()

    def _wait(self, task: str, cancel: threading.Event) -> None:
        while self._call_in_progress and wait([self._call_in_progress[0]], _POLL_S).not_done:
            checks.pause(self._name, 0, cancel)
            if time.monotonic() > self._call_in_progress[1]:
                raise DeviceError(
                    f"{self._name} stopped answering during {task}: unplug it and plug it in again"
                )


def _cpp_devices(backend: Any) -> list[Any]:
    return list(_api(backend).list_devices())


def _python_devices(backend: Any) -> list[Any]:
    """USB only: the backend's own listing resets every Ocean device, and asks the network for more."""
    import libusb_package
    from seabreeze.pyseabreeze.transport import USBTransport

    # pyusb keeps the first libusb that it loads, and Windows has none of its own.
    libusb_package.get_libusb1_backend()
    return [backend.SeaBreezeDevice(handle) for handle in USBTransport.list_devices()]


@functools.cache
def _api(backend: Any) -> Any:
    """One for the process, since its devices end with it."""
    return backend.SeaBreezeAPI()


def open_by_serial(serial: str) -> Any:
    """Only the C++ backend can clear a QE Pro's buffer. Only the Python one knows HDX, HR2/4/6, SR and ST."""
    from seabreeze.spectrometers import Spectrometer

    seen = []
    for name, devices in (("cseabreeze", _cpp_devices), ("pyseabreeze", _python_devices)):
        try:
            backend = import_module(f"seabreeze.{name}")
            for device in devices(backend):
                # `seabreeze.use` would fix one backend for the life of the process.
                if (found := _serial_of(device)) == serial:
                    return type("Spectrometer", (Spectrometer,), {"_backend": backend})(device)
                seen.append(found)
        except ImportError as error:
            seen.append(f"nothing through {name} ({error})")
    raise LookupError(f"found {', '.join(dict.fromkeys(seen)) or 'no spectrometer'}")


def _serial_of(device: Any) -> str:
    try:
        device.open()
        with closing(device):
            return str(device.serial_number).strip("\0 ")
    # The Python backend lets its transports' errors through.
    except Exception:
        return "one that is in use"


def from_url(url: DeviceUrl) -> SeaBreeze:
    url.expect("QEP01234", "timeout_s", "cooling_c", "linearise")
    if find_spec("seabreeze") is None:
        raise InputError(f"{url} needs the seabreeze package: pip install '.[seabreeze]' in the clone")
    return SeaBreeze(
        str(url),
        lambda: open_by_serial(url.address),
        timeout_s=url.timeout_s(5.0),
        cooling_c=url.number("cooling_c", -40, 40),
        linearise=url.flag("linearise", True),
    )
