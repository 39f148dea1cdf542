"""What drivers check alike, because a device's contents are not to be trusted."""

import math
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

import numpy as np
from numpy.polynomial import polynomial

from ramanlive.acquisition.interfaces import LaserStatus, SpectrometerInfo
from ramanlive.arrays import Floats
from ramanlive.errors import Cancelled, DeviceError
from ramanlive.limits import MAX_POINTS

# The wire-level simulators put this in their identity, so that their data is marked wherever it goes.
SIMULATED_MARK = "SIM-"

_POWER_TOLERANCE = 0.2
Value = TypeVar("Value")


def check_wavelengths(name: str, axis_nm: Floats) -> Floats:
    in_range = (axis_nm > 100) & (axis_nm < 30_000)
    if not (2 <= axis_nm.size <= MAX_POINTS and in_range.all() and (np.diff(axis_nm) > 0).all()):
        raise DeviceError(
            f"{name} holds no valid wavelength calibration (its axis must rise, within 100 to 30,000 nm): "
            "restore the maker's coefficients with the maker's software"
        )
    return axis_nm


def check_linearity(name: str, terms: Floats, full_scale: float) -> Floats:
    gain = polynomial.polyval(np.linspace(0, full_scale, 200), terms) if terms.size else np.zeros(1)
    if not ((gain > 0.5) & (gain < 1.5)).all():
        raise DeviceError(
            f"{name} holds no valid non-linearity coefficients: restore them with the maker's software, "
            "or add ?linearise=0 to its URL"
        )
    return terms


def linearise(counts: Floats, offset: float, terms: Floats) -> Floats:
    """Ocean's correction, which applies to the counts above the electrical dark level."""
    return np.asarray(offset + (counts - offset) / polynomial.polyval(counts - offset, terms))


def check_exposure(name: str, info: SpectrometerInfo | None, exposure_s: float) -> SpectrometerInfo:
    if info is None:
        raise DeviceError(f"{name} is not connected")
    if not info.min_exposure_s <= exposure_s <= info.max_exposure_s:
        raise DeviceError(
            f"{name} cannot expose for {exposure_s:g} s: "
            f"choose {info.min_exposure_s:g} to {info.max_exposure_s:g} s"
        )
    return info


def check_power(name: str, power_mw: float, max_power_mw: float | None) -> None:
    if not (math.isfinite(power_mw) and 0 < power_mw <= (max_power_mw or math.inf)):
        limit = f", up to {max_power_mw:g} mW" if max_power_mw else ""
        raise DeviceError(f"{name} cannot give {power_mw:g} mW: choose above 0{limit}")


def judge_laser(enabled: bool, power_mw: float, wanted_mw: float | None, fault: str | None) -> LaserStatus:
    """A laser that was asked for light emits once near that power; any other, as soon as it is enabled."""
    if not enabled or wanted_mw is None:
        return LaserStatus(emitting=enabled, power_mw=power_mw, fault=fault)
    if power_mw > (1 + _POWER_TOLERANCE) * wanted_mw:
        fault = fault or f"it gives {power_mw:g} mW, not the {wanted_mw:g} mW that were asked for"
    return LaserStatus(
        emitting=power_mw >= (1 - _POWER_TOLERANCE) * wanted_mw, power_mw=power_mw, fault=fault
    )


def pause(name: str, duration_s: float, cancel: threading.Event) -> None:
    if cancel.wait(duration_s):
        raise Cancelled(f"{name} was stopped")


def in_background(function: Callable[[], Value]) -> Future[Value]:
    """On a thread of its own, which does not hold up the exit: a vendor's call may never return."""
    result: Future[Value] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(function())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=run, name="device call", daemon=True).start()
    return result
