"""Try the configured devices, and no others. The laser is never turned on, and the stage never moves."""

import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from ramanlive import __version__
from ramanlive.acquisition import DeviceUrl
from ramanlive.acquisition.interfaces import (
    Camera,
    FocusDrive,
    Laser,
    Spectrometer,
    SpectrumSource,
    Stage,
)
from ramanlive.acquisition.recording import Traffic, recording
from ramanlive.errors import DeviceError, InputError, RamanliveError
from ramanlive.files import replacing
from ramanlive.models import load_model
from ramanlive.station.bench.devices import ROLES, open_devices
from ramanlive.station.bench.laser_switch import LaserSwitch
from ramanlive.station.measurement import bench_mismatch
from ramanlive.station.settings import Settings
from ramanlive.station.store.database import lock_folder, require_space


@dataclass(frozen=True)
class Finding:
    part: str
    ok: bool
    message: str


class Recording(BaseModel):
    """What `doctor --record` saves. It holds no patient data, token or password."""

    format: Literal[1] = 1
    software: str = __version__
    settings: dict[str, Any]
    findings: list[Finding]
    traffic: Traffic

    def save(self, path: Path) -> None:
        with replacing(path) as scratch:
            scratch.write_bytes(self.model_dump_json(indent=1).encode())


class Doctor:
    def __init__(self, settings: Settings, *, record: bool = False) -> None:
        self._settings = settings
        self._traffic: Traffic = {}
        with recording(self._traffic) if record else nullcontext():
            self._devices = open_devices(settings)
        self._laser_nm = settings.laser_nm or self._devices.laser_nm
        self._simulated: bool | None = None

    def examine(self) -> Iterator[Finding]:
        """Refuses to run beside a service on the same data folder, whose scan it would disturb."""
        with lock_folder(self._settings.data_dir):
            yield finding_of("data folder", self._check_folder)
            for role, check in self.device_checks().items():
                yield finding_of(role, check)
            if self._settings.model:
                yield finding_of("model", self._check_model)

    def device_checks(self) -> dict[str, Callable[[], str]]:
        """By role. The laser comes first, so that it is off for the rest."""
        devices, checks = self._devices, dict[str, Callable[[], str]]()
        if laser := devices.laser.driver if isinstance(devices.laser, LaserSwitch) else devices.laser:
            checks["laser"] = partial(self._check_laser, laser)
        checks["spectrometer"] = partial(self._check_source, devices.source)
        for role, device in devices.by_role().items():
            checks.setdefault(role, partial(getattr(self, f"_check_{role}"), device))
        return checks

    def recorded(self, findings: list[Finding]) -> Recording:
        """Of the devices that are reached by bytes. Those behind a vendor's library are left out."""
        roles = {"spectrometer", *ROLES}
        settings = self._settings.model_dump(include=roles | {"laser_nm", "max_power_mw", "travel"})
        heard = {
            role for role in roles if settings[role] and str(DeviceUrl.parse(settings[role])) in self._traffic
        }
        return Recording(
            settings=settings,
            findings=[each for each in findings if each.part in heard],
            traffic=self._traffic,
        )

    def _check_folder(self) -> str:
        tempfile.TemporaryFile(dir=self._settings.data_dir).close()
        require_space(self._settings.data_dir, self._settings.min_free_disk_mb)
        return f"{self._settings.data_dir} is writable"

    def _check_laser(self, laser: Laser) -> str:
        with closing(laser):
            info = laser.connect()
            laser.turn_off()
            status = laser.status()
        self._laser_nm = self._settings.laser_nm or info.wavelength_nm
        if status.emitting:
            raise DeviceError("it still emits after being told off: turn its key off")
        if status.fault:
            raise DeviceError(f"{status.fault}: put that right, then arm the laser")
        if self._settings.max_power_mw is None:
            raise InputError("it cannot be armed without a limit: set max_power_mw")
        watchdog = "" if info.has_watchdog else ". It has no watchdog: if this PC dies in a scan, it stays on"
        return f"{info.model}, serial {info.serial}, confirmed off{watchdog}"

    def _check_source(self, source: SpectrumSource | None) -> str:
        if source is None:
            raise InputError("none is configured: set spectrometer, or run `ramanlive init`")
        with closing(source):
            if not isinstance(source, Spectrometer):
                self._simulated = source.connect().simulated
                return f"{self._settings.spectrometer} can be read"
            info = source.connect()
            self._simulated = info.simulated
            frame = source.expose(info.min_exposure_s, threading.Event())
            temperature_c = source.temperature_c()
        if frame.saturated.mean() > 0.5 or not frame.counts.any():
            raise DeviceError(
                "its shortest exposure is saturated or empty: check for stray light, and the detector"
            )
        if info.axis_unit == "nm" and self._laser_nm is None:
            raise InputError("its axis is in nm, and the laser's wavelength is unknown: set laser_nm")
        span = f"{info.axis.size} pixels from {info.axis[0]:.1f} to {info.axis[-1]:.1f} {info.axis_unit}"
        return f"{info.model}, serial {info.serial}, {span}" + (
            "" if temperature_c is None else f", {temperature_c:.1f} °C"
        )

    def _check_stage(self, stage: Stage) -> str:
        with closing(stage):
            info = stage.connect()
            x_um, y_um = stage.position_um()
        if self._settings.travel is None:
            raise InputError(f"it is at ({x_um:g}, {y_um:g}) µm, but maps need its safe range: set travel")
        return f"{info.model} at ({x_um:g}, {y_um:g}) µm"

    def _check_camera(self, camera: Camera) -> str:
        with closing(camera):
            info = camera.connect()
            picture = camera.capture(threading.Event())
        if picture.min() == picture.max():
            raise DeviceError("its picture is blank: check the lamp, the light path and the exposure")
        return f"{info.model}, {picture.shape[1]} x {picture.shape[0]} pixels"

    def _check_focus_drive(self, drive: FocusDrive) -> str:
        with closing(drive):
            info = drive.connect()
            z_um = drive.position_um()
        if not (self._settings.travel and self._settings.travel.z_um):
            raise InputError(
                f"it is at {z_um:g} µm, but focusing needs its safe range: set z_um under travel"
            )
        return f"{info.model} at {z_um:g} µm"

    def _check_model(self) -> str:
        model = load_model(self._settings.model or "")
        if mismatch := bench_mismatch(model, self._laser_nm, None, self._simulated):
            raise InputError(f"it does not fit this bench: {mismatch}")
        return f"{model.info.kind} of {', '.join(model.info.classes) or model.info.target}"


def finding_of(part: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(part, True, check())
    except (RamanliveError, OSError) as error:
        return Finding(part, False, str(error))
