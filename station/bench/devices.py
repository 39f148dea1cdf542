"""The devices that the settings name."""

from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

from ramanlive.acquisition import open_camera, open_focus, open_spectrometer, open_stage
from ramanlive.acquisition.interfaces import (
    Camera,
    FocusDrive,
    Laser,
    Spectrometer,
    SpectrumSource,
    Stage,
    TemplateSpectrometer,
)
from ramanlive.acquisition.shuttered import ShutteredLaser
from ramanlive.errors import InputError
from ramanlive.station.bench.laser_switch import LaserSwitch
from ramanlive.station.settings import Settings

if TYPE_CHECKING:
    from ramanlive.simulators import SimulatedBench

SIMULATOR = "sim:"
SIMULATED_POWER_MW = 50.0


@dataclass(frozen=True, kw_only=True)
class Devices:
    """Not yet connected. `simulator` is set when the in-process bench supplies the spectra.

    A field with metadata is a role beside the spectrometer. Its setting, and its part of the simulator,
    have the same name. `open` makes its driver from a URL, and Stop calls the method named by `on_stop`.
    """

    source: SpectrumSource | None = None
    simulator: "SimulatedBench | None" = None
    laser_nm: float | None = None

    laser: Laser | None = field(default=None, metadata={"open": LaserSwitch})
    stage: Stage | None = field(default=None, metadata={"open": open_stage, "on_stop": "halt"})
    camera: Camera | None = field(default=None, metadata={"open": open_camera})
    focus_drive: FocusDrive | None = field(default=None, metadata={"open": open_focus, "on_stop": "halt"})

    def by_role(self) -> dict[str, Any]:
        return {role: device for role in ROLES if (device := getattr(self, role))}


ROLES = {role.name: role.metadata for role in fields(Devices) if role.metadata}


def open_devices(settings: Settings, simulator: "SimulatedBench | None" = None) -> Devices:
    """A shutter becomes part of the laser, or stands for one that a person keeps on."""
    urls = {role: url for role in (*ROLES, "shutter") if (url := getattr(settings, role))}
    for role, url in urls.items():
        if (url == SIMULATOR) != (settings.spectrometer == SIMULATOR):
            raise InputError(f"the sim: spectrometer and the sim: {role} work only with each other")
    if settings.spectrometer == SIMULATOR:
        from ramanlive.simulators import LASER_NM, SimulatedBench

        bench = simulator or SimulatedBench()
        parts = {role: getattr(bench, role) for role in urls}
        if shutter := parts.pop("shutter", None):
            if not settings.laser:
                bench.laser.turn_on(SIMULATED_POWER_MW)
            parts["laser"] = ShutteredLaser(shutter, parts.get("laser"))
        return Devices(source=bench.spectrometer, simulator=bench, laser_nm=LASER_NM, **parts)
    source = open_spectrometer(settings.spectrometer) if settings.spectrometer else None
    if urls and not isinstance(source, Spectrometer | TemplateSpectrometer):
        raise InputError(f"a {' or a '.join(urls)} needs a spectrometer, not files")
    if isinstance(source, TemplateSpectrometer) and (settings.laser or settings.shutter):
        raise InputError("this spectrometer's software owns its laser: leave laser and shutter out")
    parts = {"laser": LaserSwitch(urls.pop("laser", None), urls.pop("shutter"))} if settings.shutter else {}
    return Devices(source=source, **parts, **{role: ROLES[role]["open"](url) for role, url in urls.items()})
