"""Frames with the dark that belongs to them."""

import math
import threading
import time
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from ramanlive.acquisition.interfaces import Frame, Spectrometer, SpectrometerInfo
from ramanlive.arrays import Floats
from ramanlive.errors import Cancelled, DeviceError, InputError
from ramanlive.processing import combine_frames
from ramanlive.station.bench.exposure import find_exposure, signal_to_noise
from ramanlive.station.bench.frame_checks import BAD_DARK, frame_fault
from ramanlive.station.bench.laser_guard import LaserGuard
from ramanlive.station.bench.links import Link
from ramanlive.station.bench.manual_laser import ManualLaser
from ramanlive.station.changes import Changes
from ramanlive.station.measurement import Measurement, Row, Setup
from ramanlive.station.requests import Acquisition
from ramanlive.station.settings import Settings
from ramanlive.station.store.database import Store
from ramanlive.station.store.measurements import save_dark
from ramanlive.station.tokens import STATION

# Dark current doubles every 6 °C or so: one degree moves it by a tenth.
DARK_TEMPERATURE_TOLERANCE_C = 1.0
TEMPERATURE_EVERY_S = 5.0
DARKS_KEPT = 64


@dataclass
class _Dark:
    stored: Row[Floats]
    taken_at: float
    temperature_c: float | None
    connection: int
    checked: bool = False


@dataclass(eq=False)
class Detector:
    """Used by the scan worker alone."""

    _spectrometer: Spectrometer
    _laser: LaserGuard | ManualLaser
    _store: Store
    _settings: Settings
    _changes: Changes

    def __post_init__(self) -> None:
        self.link: Link[SpectrometerInfo] = Link(
            self._settings.spectrometer or "", self._spectrometer, self._changes
        )
        self.temperature_c: float | None = None
        self._darks: dict[float, _Dark] = {}
        self._temperature_at = -math.inf

    def check_exposure(self, exposure_s: float) -> None:
        if (info := self.link.info) and not info.min_exposure_s <= exposure_s <= info.max_exposure_s:
            raise InputError(
                f"exposure_s must be from {info.min_exposure_s:g} to {info.max_exposure_s:g} "
                "on this spectrometer"
            )

    def read_temperature(self) -> None:
        """Also shows that an idle spectrometer is still there."""
        if time.monotonic() - self._temperature_at > TEMPERATURE_EVERY_S:
            self.temperature_c = None
            with self.link.watching():
                self.temperature_c = self._spectrometer.temperature_c()
            self._temperature_at = time.monotonic()
            self._changes.announce()

    def choose_exposure(self, request: Acquisition, cancel: threading.Event, *, lit: bool = True) -> float:
        if request.exposure_s != "auto":
            return request.exposure_s
        return find_exposure(
            lambda exposure_s: self.frame(exposure_s, cancel, lit=lit),
            self.link.connect(),
            request.target_fill,
            request.max_exposure_s,
        )

    def frame(self, exposure_s: float, cancel: threading.Event, *, lit: bool = True) -> Frame:
        self._laser.light(cancel, exposure_s) if lit else self._laser.darken(cancel)
        with self.link.watching():
            frame = self._spectrometer.expose(exposure_s, cancel)
            if not math.isclose(frame.exposure_s, exposure_s, rel_tol=0.02, abs_tol=1e-3):
                raise DeviceError(f"{self.link.url} exposed for {frame.exposure_s:g} s, not {exposure_s:g} s")
        # A frame during which the laser tripped or was stopped is not the frame that was asked for.
        if cancel.is_set():
            raise Cancelled
        if isinstance(self._laser, LaserGuard):
            (self._laser.require_lit if lit else self._laser.require_known)()
        return frame

    def bleach(self, duration_s: float, cancel: threading.Event) -> None:
        """Frames that are thrown away, so that the laser is watched as in any exposure."""
        info = self.link.connect()
        frames = max(math.ceil(duration_s / min(info.max_exposure_s, 10)), 1)
        for _ in range(frames):
            self.frame(max(duration_s / frames, info.min_exposure_s), cancel)

    def measure(
        self,
        setup: Setup,
        request: Acquisition,
        exposure_s: float,
        cancel: threading.Event,
        *,
        with_dark: bool = True,
        lit: bool = True,
    ) -> Measurement:
        self.read_temperature()
        dark = self._dark(exposure_s, cancel) if with_dark else None
        started = time.monotonic()
        frames = [self.frame(exposure_s, cancel, lit=lit) for _ in range(request.accumulations)]
        while more := _frames_missing(frames, dark, request):
            frames += [self.frame(exposure_s, cancel, lit=lit) for _ in range(more)]
        ended = datetime.now(UTC)
        counts, fault = np.array([frame.counts for frame in frames], dtype=np.float64), None
        if dark:
            on_trust = isinstance(self._laser, ManualLaser) and not self._darks[exposure_s].checked
            fault = frame_fault(counts, dark.value, dark_on_trust=on_trust)
            self._darks[exposure_s].checked = True
            if fault is BAD_DARK:
                del self._darks[exposure_s]
        return Measurement(
            setup=setup,
            frames=counts,
            refusal=fault,
            saturated=np.logical_or.reduce([frame.saturated for frame in frames]),
            dark=dark,
            details={
                "measured_at": ended.isoformat(),
                "elapsed_s": time.monotonic() - started,
                "exposure_s": frames[0].exposure_s,
                "frame_ids": [frame.frame_id for frame in frames],
                "power_mw": self._laser.power_mw if lit else None,
                "temperature_c": self.temperature_c,
            },
        )

    def _dark(self, exposure_s: float, cancel: threading.Event) -> Row[Floats]:
        dark = self._darks.pop(exposure_s, None)
        if dark is None or self._is_stale(dark):
            dark = self._take_dark(exposure_s, cancel)
        self._darks[exposure_s] = dark
        if len(self._darks) > DARKS_KEPT:
            del self._darks[next(iter(self._darks))]
        return dark.stored

    def _is_stale(self, dark: _Dark) -> bool:
        warming_c = (self.temperature_c or 0) - (dark.temperature_c or 0)
        return (
            time.monotonic() - dark.taken_at > self._settings.dark_max_age_s
            or dark.connection != self.link.connections
            or abs(warming_c) > DARK_TEMPERATURE_TOLERANCE_C
        )

    def _take_dark(self, exposure_s: float, cancel: threading.Event) -> _Dark:
        frames = [self.frame(exposure_s, cancel, lit=False) for _ in range(self._settings.dark_frames)]
        if np.all([frame.saturated for frame in frames], axis=0).mean() > 0.01:
            raise DeviceError("the dark frame is saturated: shut out room light, or shorten the exposure")
        counts = combine_frames(np.array([frame.counts for frame in frames], dtype=np.float64), None).counts
        with self._store.transaction(STATION) as writer:
            dark_id = save_dark(
                writer,
                counts,
                exposure_s=frames[0].exposure_s,
                frames=len(frames),
                temperature_c=self.temperature_c,
            )
        return _Dark(Row(dark_id, counts), time.monotonic(), self.temperature_c, self.link.connections)


def _frames_missing(frames: list[Frame], dark: Row[Floats] | None, request: Acquisition) -> int:
    """Noise falls with the root of the number of frames. Take half of what that predicts, then look again."""
    if request.target_snr is None or any(frame.saturated.all() for frame in frames):
        return 0
    raw = np.array([frame.counts for frame in frames], dtype=np.float64)
    reached = signal_to_noise(combine_frames(raw, dark.value if dark else None).counts)
    if reached >= request.target_snr:
        return 0
    predicted = len(frames) * (min(request.target_snr / max(reached, 1e-3), 100) ** 2 - 1)
    return max(min(math.ceil(predicted / 2), request.max_accumulations - len(frames)), 0)
