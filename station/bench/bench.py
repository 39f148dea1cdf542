"""A spectrometer with its laser and stage, and what each kind of request makes them do."""

import hashlib
import itertools
import time
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from ramanlive.acquisition.interfaces import DeviceInfo, Spectrometer, SpectrometerInfo
from ramanlive.errors import DeviceError, InputError
from ramanlive.station.bench.detector import Detector
from ramanlive.station.bench.devices import Devices
from ramanlive.station.bench.laser_guard import LaserGuard
from ramanlive.station.bench.links import Link
from ramanlive.station.bench.manual_laser import ManualLaser
from ramanlive.station.changes import Changes
from ramanlive.station.errors import NotReady
from ramanlive.station.measurement import Measurement, Setup, as_spectra
from ramanlive.station.requests import Acquisition, BenchRequest, LampRequest, LiveRequest, ScanRequest
from ramanlive.station.scans.queue import Scan, Scans
from ramanlive.station.scans.recorder import Document, Recorder
from ramanlive.station.settings import Settings
from ramanlive.station.store.calibrations import ActiveCalibration, Calibrations
from ramanlive.station.store.database import Store
from ramanlive.station.tokens import STATION

SIMULATED_POWER_MW = 50.0
UNWATCHED_LIVE_VIEW_S = 10.0


class Bench:
    def __init__(
        self,
        spectrometer: Spectrometer,
        devices: Devices,
        settings: Settings,
        store: Store,
        scans: Scans,
        recorder: Recorder,
        calibrations: Calibrations,
        changes: Changes,
    ) -> None:
        self._devices = devices
        self._settings = settings
        self._scans = scans
        self._recorder = recorder
        self._calibrations = calibrations
        self._changes = changes
        self.guard: LaserGuard | None = None
        if devices.laser:
            self.guard = LaserGuard(settings.laser or "", devices.laser, settings, changes, self._disarmed)
        self.laser = self.guard or ManualLaser(self._switch_by_hand)
        self.detector = Detector(spectrometer, self.laser, store, settings, changes)
        self.stage = Link(settings.stage or "", devices.stage, changes) if devices.stage else None
        self.live_frame: Document = {"number": 0}
        self.live_watched_at = 0.0

    @property
    def laser_nm(self) -> float | None:
        info = self.guard.link.info if self.guard else None
        return self._settings.laser_nm or (info.wavelength_nm if info else None) or self._devices.laser_nm

    @property
    def instrument(self) -> str | None:
        """Names what a calibration depends on. None until the spectrometer has answered."""
        if (info := self.detector.link.info) is None:
            return None
        laser = self.guard and self.guard.link.identity()["serial"]
        identity = f"{info.model} {info.serial} {laser} {self.laser_nm}".encode() + info.axis.tobytes()
        return hashlib.sha256(identity).hexdigest()[:16]

    def in_force(self) -> ActiveCalibration:
        return self._calibrations.in_force(self.instrument or "")

    def links(self) -> dict[str, Link[DeviceInfo]]:
        links = {
            "spectrometer": self.detector.link,
            "laser": self.guard and self.guard.link,
            "stage": self.stage,
        }
        return {role: link for role, link in links.items() if link}

    def start(self) -> None:
        if self.guard:
            self.guard.start()
        elif self._devices.simulator:
            self._switch_by_hand(True)
        self.reconnect_idle_devices()

    def reconnect_idle_devices(self) -> None:
        """Between scans: reconnect what was lost, and read the temperature."""
        try:
            if self.detector.link.retry():
                self.detector.read_temperature()
        except DeviceError as fault:
            self.stop(str(fault), STATION)
        if self.stage:
            self.stage.retry()

    def admit(self, request: BenchRequest) -> None:
        """Raise if `request` could not be carried out safely."""
        if request.exposure_s != "auto":
            self.detector.check_exposure(request.exposure_s)
        if isinstance(request, ScanRequest):
            self._check_travel(request)
            planned_s = (
                0
                if request.exposure_s == "auto"
                else request.exposure_s * request.accumulations * request.total
            )
            if self.guard and planned_s > self._settings.max_emission_s:
                raise InputError(
                    f"this scan needs {planned_s:g} s of laser light, and max_emission_s allows "
                    f"{self._settings.max_emission_s:g}: split it, or raise the limit"
                )
        if self.guard:
            (self.guard.require_known if isinstance(request, LampRequest) else self.guard.require_armed)()

    def stop(self, reason: str, operator: str) -> None:
        if self.guard:
            self.guard.disarm(reason, operator)
        if self._devices.stage:
            with suppress(DeviceError):
                self._devices.stage.halt()

    def measurements(self, scan: Scan, request: ScanRequest) -> Iterator[Measurement]:
        setup, instrument = self._setup(), self.instrument or ""
        exposure_s = None
        for position in request.positions():
            if position and self.stage and self._devices.stage:
                self.stage.connect()
                with self.stage.watching():
                    self._devices.stage.move_to(*position, scan.cancel)
            for _ in range(request.count):
                if self._devices.simulator:
                    self._devices.simulator.next_cell()
                exposure_s = exposure_s or self.detector.choose_exposure(request, scan.cancel)
                in_force = self._calibrations.in_force(instrument)
                objection = self._calibrations.standing(in_force)[1]
                # Nobody should block the beam by hand for a spectrum that is bound to be refused.
                with_dark = objection is None or self.guard is not None
                measurement = self.detector.measure(
                    setup, request, exposure_s, scan.cancel, with_dark=with_dark
                )
                measurement.wavenumber, measurement.intensity = in_force.wavenumber, in_force.intensity
                measurement.objection = objection or measurement.objection
                if position:
                    measurement.details |= {"x_um": position[0], "y_um": position[1]}
                yield measurement

    def measure_reference(self, scan: Scan, request: Acquisition) -> Measurement:
        """A lamp needs no laser, and would shine into its own dark."""
        setup, lit = self._setup(), not isinstance(request, LampRequest)
        exposure_s = self.detector.choose_exposure(request, scan.cancel, lit=lit)
        measurement = self.detector.measure(setup, request, exposure_s, scan.cancel, with_dark=lit, lit=lit)
        if measurement.objection:
            raise InputError(measurement.objection.message)
        return measurement

    def show_live(self, scan: Scan, request: LiveRequest) -> None:
        """Frames for focusing, which are not stored. It gives way to any scan, and ends when nobody looks."""
        setup = self._setup()
        self.live_watched_at = time.monotonic()
        for number in itertools.count(self.live_frame["number"] + 1):
            if self._scans.queued or time.monotonic() - self.live_watched_at > UNWATCHED_LIVE_VIEW_S:
                return
            frame = self.detector.frame(request.exposure_s, scan.cancel)
            counts = np.asarray(frame.counts, dtype=np.float64)
            spectra = as_spectra(
                [Measurement(setup=setup, frames=counts[None], wavenumber=self.in_force().wavenumber)]
            )
            self.live_frame = {
                "number": number,
                "axis": spectra.axis,
                "axis_unit": spectra.axis_unit,
                "counts": spectra.intensity[0],
                "saturated": bool(frame.saturated.any()),
            }
            self._changes.announce()

    def close(self) -> None:
        is_off = self.guard is None or self.guard.close()
        for link in filter(None, (self.detector.link, self.stage)):
            link.close()
        if not is_off:
            self._recorder.log(STATION, "laser.unconfirmed")
            raise DeviceError(
                "the laser did not confirm that it is off, and MAY STILL BE ON: turn its key off"
            )

    def _setup(self) -> Setup:
        info: SpectrometerInfo = self.detector.link.connect()
        return Setup(
            axis=info.axis,
            axis_unit=info.axis_unit,
            source="spectrometer",
            laser_nm=self.laser_nm,
            intensity_corrected=False,
            simulated=info.simulated,
            devices={role: link.identity() for role, link in self.links().items()},
        )

    def _check_travel(self, request: ScanRequest) -> None:
        for x_um, y_um in request.extremes():
            if self.stage is None:
                raise NotReady("a map needs a stage, and none is configured")
            if self._settings.travel is None:
                raise NotReady("a map needs the stage's safe travel: set travel in station.toml")
            if not self._settings.travel.allows(x_um, y_um):
                raise InputError(
                    f"({x_um:g}, {y_um:g}) µm is outside the stage's travel: {self._settings.travel}"
                )

    def _disarmed(self, operator: str, reason: str) -> None:
        self._scans.interrupt_all(f"the laser was disarmed: {reason}")
        self._recorder.log(operator, "laser.disarm", {"reason": reason})

    def _switch_by_hand(self, lit: bool) -> None:
        if simulator := self._devices.simulator:
            simulator.laser.turn_on(SIMULATED_POWER_MW) if lit else simulator.laser.turn_off()
        elif scan := self._scans.running:
            self._scans.ask(
                scan,
                "Unblock the laser beam, then continue." if lit else "Block the laser beam, then continue.",
            )
