"""`scpi:RESOURCE`: a spectrometer that speaks SCPI over VISA, as a TOML profile describes it."""

import itertools
import math
import threading
import time
from contextlib import suppress

import numpy as np

from ramanlive.acquisition import checks
from ramanlive.acquisition.interfaces import Frame, SpectrometerInfo
from ramanlive.acquisition.protocols.line import number
from ramanlive.acquisition.protocols.scpi import ScpiLink
from ramanlive.acquisition.protocols.scpi_profile import Profile, Setting, Sweep, load_profile
from ramanlive.acquisition.transport import Transport
from ramanlive.acquisition.urls import DeviceUrl
from ramanlive.acquisition.visa_transport import VisaTransport, is_socket
from ramanlive.arrays import Floats
from ramanlive.errors import Cancelled, DeviceError

_SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ns": 1e-9}
_NANOMETRES = {"nm": 1.0, "um": 1e3, "m": 1e9}
_FEMTOWATTS_PER_MW = 1e12
# What a device without an exposure setting reports, so that no other can be asked for in vain.
_NOMINAL_EXPOSURE_S = 1.0
_USUAL_POINTS = 4096
_TRIES = 3
_POLL_S = 0.02


class Scpi:
    def __init__(self, transport: Transport, profile: Profile, *, timeout_s: float = 2.0) -> None:
        self._link = ScpiLink(transport, profile, timeout_s)
        self._name = transport.name
        self._profile = profile
        self._info: SpectrometerInfo | None = None
        self._unit_s = 1.0
        self._asked_s = self._actual_s = math.nan
        self._busy_until = 0.0
        # The last spectrum that the device took, if we have seen it.
        self._previous: Floats | None = None
        self._frame_ids = itertools.count(1)

    def connect(self) -> SpectrometerInfo:
        link, profile = self._link, self._profile
        self._info, self._previous, self._asked_s = None, None, math.nan
        identity = [field.strip() for field in link.open().split(",")]
        if profile.abort:
            link.command(profile.abort)
        for setting in profile.settings:
            self._apply(setting)
        points, limits_s = _USUAL_POINTS, (_NOMINAL_EXPOSURE_S, _NOMINAL_EXPOSURE_S)
        if exposure := profile.exposure:
            self._unit_s = _SECONDS.get(exposure.unit) or link.query(exposure.unit, _seconds)
            low, high = (round(self._unit_s * self._number(end), 9) for end in (exposure.min, exposure.max))
            limits_s = low, high
        else:
            # A scanning analyser has no axis until it has swept.
            self._previous = self._measure(points, 0.0, threading.Event())
            points = self._previous.size
        serial = identity[2] if len(identity) > 2 else ""
        full_scale = profile.spectrum.full_scale
        self._info = SpectrometerInfo(
            model=" ".join(identity[:2]),
            serial=serial,
            simulated=serial.startswith(checks.SIMULATED_MARK),
            axis=checks.check_wavelengths(self._name, self._axis_nm(points)),
            axis_unit="nm",
            full_scale=None if full_scale is None else self._number(full_scale),
            min_exposure_s=limits_s[0],
            max_exposure_s=limits_s[1],
        )
        return self._info

    def expose(self, exposure_s: float, cancel: threading.Event) -> Frame:
        info = checks.check_exposure(self._name, self._info, exposure_s)
        checks.pause(self._name, max(0.0, self._busy_until - time.monotonic()), cancel)
        # An exposure under the old setting may still be running.
        wait_s = exposure_s + (self._actual_s if self._actual_s > 0 else 0.0)
        self._set_exposure(exposure_s)
        values = self._fresh_values(info.axis.size, wait_s, cancel)
        with self._link.until(cancel):
            same_axis = self._profile.exposure or np.array_equal(self._axis_nm(info.axis.size), info.axis)
        if values.size != info.axis.size or not same_axis:
            raise DeviceError(
                f"{self._name} sent {values.size} values that do not fit its axis of {info.axis.size}: "
                "check the profile's format and skip, and calibrate again if its span was changed"
            )
        saturated = values >= (info.full_scale or math.inf)
        if self._profile.spectrum.dbm:
            values = _FEMTOWATTS_PER_MW * 10 ** (values / 10)
        return Frame(
            counts=values, saturated=saturated, exposure_s=self._actual_s, frame_id=next(self._frame_ids)
        )

    def temperature_c(self) -> None:
        return None

    def close(self) -> None:
        self._info = None
        self._link.close()

    def _apply(self, setting: Setting) -> None:
        self._link.command(setting.set)
        actual = self._link.query(setting.query, str)
        if _comparable(actual) != _comparable(setting.expect):
            raise DeviceError(
                f"{self._name} reads back {actual[:40]!r} after {setting.set!r}, not {setting.expect!r}: "
                "check that the profile fits this model"
            )

    def _set_exposure(self, exposure_s: float) -> None:
        if (exposure := self._profile.exposure) is None:
            self._actual_s = exposure_s
        elif exposure_s != self._asked_s:
            self._asked_s = math.nan
            self._link.command(exposure.set.replace("{value}", f"{exposure_s / self._unit_s:.10g}"))
            self._actual_s = round(self._unit_s * self._link.query(exposure.query, number), 9)
            if not math.isclose(self._actual_s, exposure_s, rel_tol=0.01):
                raise DeviceError(
                    f"{self._name} reads back {self._actual_s:g} s after being set to {exposure_s:g} s: "
                    "choose an exposure that it supports"
                )
            self._asked_s = exposure_s

    def _fresh_values(self, points: int, wait_s: float, cancel: threading.Event) -> Floats:
        to_discard = max(self._profile.spectrum.discard, int(self._previous is None))
        for _ in range(to_discard + _TRIES):
            previous, self._previous = self._previous, None
            values = self._previous = self._measure(points, wait_s, cancel)
            # Noise never repeats, so an equal spectrum is the same one, unless it is flat.
            is_repeat = (
                previous is not None and np.array_equal(values, previous) and (values != values[:1]).any()
            )
            if not is_repeat and not to_discard:
                return values.copy()
            to_discard -= not is_repeat
        raise DeviceError(f"{self._name} keeps sending the same spectrum: check its trigger setting")

    def _measure(self, points: int, wait_s: float, cancel: threading.Event) -> Floats:
        due = time.monotonic() + wait_s
        try:
            checks.pause(self._name, 0, cancel)
            with self._link.until(cancel):
                if self._profile.sweep:
                    self._sweep(self._profile.sweep, wait_s, cancel)
                return self._link.values(self._profile.spectrum, points, 0 if self._profile.sweep else wait_s)
        except Cancelled:
            if self._profile.sweep and self._profile.abort:
                with suppress(DeviceError):
                    self._link.interrupt(self._profile.abort)
            else:
                self._busy_until = due
            raise

    def _sweep(self, sweep: Sweep, wait_s: float, cancel: threading.Event) -> None:
        self._link.command(sweep.start)
        deadline = time.monotonic() + wait_s + sweep.timeout_s
        while not self._link.query(sweep.done_query, int) & sweep.done_mask:
            if time.monotonic() > deadline:
                raise DeviceError(
                    f"{self._name} did not finish within {sweep.timeout_s:g} s: "
                    "choose a faster sweep, or raise the profile's timeout_s"
                )
            checks.pause(self._name, _POLL_S, cancel)

    def _axis_nm(self, points: int) -> Floats:
        return _NANOMETRES[self._profile.axis.unit] * self._link.values(self._profile.axis, points)

    def _number(self, value_or_query: float | str) -> float:
        return self._link.query(value_or_query, number) if isinstance(value_or_query, str) else value_or_query


def _seconds(reply: str) -> float:
    if (unit := reply.strip('"').lower()) not in _SECONDS:
        raise ValueError(reply)
    return _SECONDS[unit]


def _comparable(reply: str) -> float | str:
    try:
        return float(reply)
    except ValueError:
        return reply.strip('"').upper()


def from_url(url: DeviceUrl) -> Scpi:
    url.expect("TCPIP::192.168.0.20::5025::SOCKET", "profile", "baud", "timeout_s")
    profile = load_profile(url.options.get("profile", "spektralwerk"))
    if not is_socket(url.address):
        profile = profile.model_copy(update={"login": (), "reconnect_after_s": None})
    return Scpi(
        VisaTransport.from_url(url, profile.baud), profile, timeout_s=url.timeout_s(profile.timeout_s)
    )
