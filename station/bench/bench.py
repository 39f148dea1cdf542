"""A spectrometer with its laser and the other devices around it."""

import hashlib
import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import cast

from ramanlive.acquisition.interfaces import DeviceInfo, Spectrometer, TemplateSpectrometer
from ramanlive.errors import DeviceError, InputError
from ramanlive.processing.imaging.alignment import RUN_UP_UM
from ramanlive.station.bench.detector import Detector
from ramanlive.station.bench.devices import ROLES, SIMULATED_POWER_MW, Devices
from ramanlive.station.bench.laser_guard import LaserGuard
from ramanlive.station.bench.links import Link
from ramanlive.station.bench.manual_laser import ManualLaser
from ramanlive.station.bench.template_detector import TemplateDetector
from ramanlive.station.bench.view import View
from ramanlive.station.changes import Changes
from ramanlive.station.errors import NotReady
from ramanlive.station.measurement import Measurement, Setup
from ramanlive.station.replies import Document
from ramanlive.station.replies.bench import LiveFrame
from ramanlive.station.requests import Acquisition, Position
from ramanlive.station.settings import Settings
from ramanlive.station.store.calibrations import ActiveCalibration, Calibrations
from ramanlive.station.store.database import Store
from ramanlive.station.store.microscope import last_alignment
from ramanlive.station.tokens import STATION
from ramanlive.station.wording import in_bench_words

# A stage that is this near to where it was sent has not been moved by hand since.
_SAME_PLACE_UM = 0.3


class Bench:
    """`ask(prompt)` returns once a person has done it. `on_disarm(operator, reason)` must not block."""

    def __init__(
        self,
        devices: Devices,
        settings: Settings,
        store: Store,
        calibrations: Calibrations,
        changes: Changes,
        ask: Callable[[str], None],
        on_disarm: Callable[[str, str], None],
    ) -> None:
        self.devices = devices
        self.settings = settings
        self.calibrations = calibrations
        self.changes = changes
        self._ask = ask
        self.guard: LaserGuard | None = None
        if devices.laser:
            self.guard = LaserGuard(
                settings.laser or settings.shutter or "", devices.laser, settings, changes, on_disarm, ask
            )
        self.laser = self.guard or ManualLaser(self._switch_by_hand)
        detector = TemplateDetector if isinstance(devices.source, TemplateSpectrometer) else Detector
        self.detector = detector(cast(Spectrometer, devices.source), self.laser, store, settings, changes)
        # The laser's link is its guard's alone.
        self.accessories: dict[str, Link[DeviceInfo]] = {
            role: Link(getattr(settings, role) or "", device, changes)
            for role, device in devices.by_role().items()
            if role != "laser"
        }
        self.links = {"spectrometer": self.detector.link} | self.accessories
        if self.guard:
            self.links["laser"] = self.guard.link
        self.aligned_devices = f"{settings.camera} {settings.stage}"
        self.view = View(last_alignment(store, self.aligned_devices))
        self.live_frame = LiveFrame()
        self.live_watched_at = 0.0

    @property
    def laser_nm(self) -> float | None:
        info = self.guard.link.info if self.guard else None
        return self.settings.laser_nm or (info.wavelength_nm if info else None) or self.devices.laser_nm

    @property
    def instrument(self) -> str | None:
        """Names what a calibration depends on. None until the spectrometer has answered."""
        if (info := self.detector.link.info) is None:
            return None
        laser = self.guard and self.guard.link.identity()["serial"]
        identity = f"{info.model} {info.serial} {laser} {self.laser_nm}".encode() + info.axis.tobytes()
        return hashlib.sha256(identity).hexdigest()[:16]

    @property
    def calibration(self) -> ActiveCalibration:
        return self.calibrations.active(self.instrument or "")

    def in_words(self, error: object) -> str:
        """A device's message, with its role in place of its address."""
        failed_first = sorted(self.links.items(), key=lambda item: item[1].connected)
        return in_bench_words(str(error), {role: link.url for role, link in failed_first})

    def laser_status(self) -> Document:
        told = self.laser.describe().items()
        in_words = {name: self.in_words(value) if isinstance(value, str) else value for name, value in told}
        return in_words | {"wavelength_nm": self.laser_nm}

    def start(self) -> None:
        if self.guard:
            self.guard.start()
        elif self.devices.simulator:
            self._switch_by_hand(True)
        self.reconnect_idle_devices()

    def reconnect_idle_devices(self) -> None:
        """Between scans: reconnect what was lost, and read the temperature."""
        try:
            if self.detector.link.retry():
                self.detector.read_temperature()
        except DeviceError as fault:
            self.stop(self.in_words(fault), STATION)
        with self.view.lock:
            for link in self.accessories.values():
                link.retry()

    def stop(self, reason: str, operator: str) -> None:
        if self.guard:
            self.guard.disarm(reason, operator)
        self.view.stop_jog()
        for role, device in self.devices.by_role().items():
            if method := ROLES[role].get("on_stop"):
                with suppress(DeviceError):
                    getattr(device, method)()

    def close(self) -> bool:
        """True if the laser is confirmed off."""
        is_off = self.guard is None or self.guard.close()
        for link in (self.detector.link, *self.accessories.values()):
            link.close()
        return is_off

    @contextmanager
    def using(self, role: str) -> Iterator[None]:
        """Connects the device of `role`, and connects it afresh after a failure in the block."""
        self.accessories[role].connect()
        with self.accessories[role].watching():
            yield

    def require(self, purpose: str, *roles: str) -> None:
        for role in roles:
            if getattr(self.devices, role) is None:
                raise NotReady(f"{purpose} needs a {role.replace('_', ' ')}, and none is configured")
        if "stage" in roles and self.settings.travel is None:
            raise NotReady(f"{purpose} needs the stage's safe travel: set travel in station.toml")

    def check_travel(self, x_um: float, y_um: float) -> None:
        self.require("a map", "stage")
        if (travel := self.settings.travel) and not travel.allows(x_um, y_um):
            raise InputError(
                f"({x_um:g}, {y_um:g}) µm is outside the stage's travel, which is x from "
                f"{travel.x_um[0]:g} to {travel.x_um[1]:g} and y from {travel.y_um[0]:g} to "
                f"{travel.y_um[1]:g} µm: move the map, or make it smaller"
            )

    def move_to(self, position: Position, cancel: threading.Event) -> None:
        """A stage with backlash always arrives from the same side."""
        self.check_travel(*position)
        view, stage, travel = self.view, self.devices.stage, self.settings.travel
        assert stage
        assert travel
        if view.alignment and view.alignment.backlash_um > _SAME_PLACE_UM:
            with self.using("stage"):
                here = stage.position_um()
            settled = view.settled_um
            if settled is None or math.dist(here, settled) > _SAME_PLACE_UM:
                settled = (math.inf, math.inf)
            x_um, y_um = (
                max(wanted - RUN_UP_UM, limits[0]) if wanted < last else wanted
                for wanted, last, limits in zip(position, settled, (travel.x_um, travel.y_um), strict=True)
            )
            if (x_um, y_um) != position:
                self.move_straight_to((x_um, y_um), cancel)
        self.move_straight_to(position, cancel)
        view.settled_um = position

    def move_straight_to(self, position: Position, cancel: threading.Event) -> None:
        self.check_travel(*position)
        assert self.devices.stage
        self.view.settled_um = None
        with self.using("stage"):
            self.devices.stage.move_to(*position, cancel)
        self.view.position_um = position

    def setup(self, *, connect: bool = True) -> Setup:
        """Only the scan worker may `connect`. Others get the spectrometer as it last answered."""
        info = self.detector.link.connect() if connect else self.detector.link.info
        assert info
        return Setup(
            axis=info.axis,
            axis_unit=info.axis_unit,
            source="spectrometer",
            laser_nm=self.laser_nm,
            intensity_corrected=False,
            simulated=info.simulated,
            devices={role: link.identity() for role, link in self.links.items()},
        )

    def measure_sample(
        self, setup: Setup, request: Acquisition, exposure_s: float, cancel: threading.Event
    ) -> Measurement:
        """One spectrum of what is under the objective, with the calibration in force."""
        calibration = self.calibration
        refusal = calibration.refusal
        # Nobody should block the beam by hand for a spectrum that is bound to be refused.
        with_dark = refusal is None or self.guard is not None
        measurement = self.detector.measure(setup, request, exposure_s, cancel, with_dark=with_dark)
        measurement.refusal = refusal or measurement.refusal
        measurement.transfers = self.calibrations.archive.transfers(setup.spectrometer)
        return calibration.attach(measurement)

    def _switch_by_hand(self, lit: bool) -> None:
        if simulator := self.devices.simulator:
            simulator.laser.turn_on(SIMULATED_POWER_MW) if lit else simulator.laser.turn_off()
        else:
            self._ask(f"{'Unblock' if lit else 'Block'} the laser beam, then continue.")
