"""The devices that the settings name."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ramanlive.acquisition import open_laser, open_spectrometer, open_stage
from ramanlive.acquisition.interfaces import Inbox, Laser, Playback, Spectrometer, Stage
from ramanlive.errors import InputError
from ramanlive.station.settings import Settings

if TYPE_CHECKING:
    from ramanlive.simulators import SimulatedBench

SIMULATOR = "sim:"


@dataclass(frozen=True, kw_only=True)
class Devices:
    """Not yet connected. `simulator` is set when the in-process bench supplies the spectra."""

    source: Spectrometer | Playback | Inbox | None = None
    laser: Laser | None = None
    stage: Stage | None = None
    simulator: "SimulatedBench | None" = None
    laser_nm: float | None = None


def open_devices(settings: Settings, simulator: "SimulatedBench | None" = None) -> Devices:
    if settings.spectrometer == SIMULATOR:
        from ramanlive.simulators import LASER_NM, SimulatedBench

        if {settings.laser, settings.stage} - {None, SIMULATOR}:
            raise InputError("the sim: spectrometer works only with the sim: laser and stage")
        bench = simulator or SimulatedBench()
        return Devices(
            source=bench.spectrometer,
            laser=bench.laser if settings.laser else None,
            stage=bench.stage if settings.stage else None,
            simulator=bench,
            laser_nm=LASER_NM,
        )
    if SIMULATOR in (settings.laser, settings.stage):
        raise InputError("the sim: laser and stage need the sim: spectrometer")
    source = open_spectrometer(settings.spectrometer) if settings.spectrometer else None
    if (settings.laser or settings.stage) and not isinstance(source, Spectrometer):
        raise InputError("a laser or a stage needs a spectrometer, not files")
    return Devices(
        source=source,
        laser=open_laser(settings.laser) if settings.laser else None,
        stage=open_stage(settings.stage) if settings.stage else None,
    )
