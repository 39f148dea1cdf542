"""A station that is ready to scan with no hardware and no set-up."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ramanlive.errors import CalibrationError, InputError
from ramanlive.simulators import CLASSES
from ramanlive.station.bench.devices import SIMULATED_POWER_MW, SIMULATOR
from ramanlive.station.demo.cohort import STANDARD, simulate_cohort
from ramanlive.station.demo.kept import demo_alignment, demo_model
from ramanlive.station.requests import CalibrationRequest
from ramanlive.station.settings import Settings, Travel, load_settings
from ramanlive.station.station import Station
from ramanlive.station.store.database import FILE_NAME
from ramanlive.station.store.microscope import add_alignment
from ramanlive.station.tokens import STATION

__all__ = ["demo_settings", "demo_station", "simulate_cohort"]


def demo_settings(data_dir: Path, port: int | None = None) -> Settings:
    return load_settings(
        spectrometer=SIMULATOR,
        laser=SIMULATOR,
        stage=SIMULATOR,
        camera=SIMULATOR,
        focus_drive=SIMULATOR,
        max_power_mw=100,
        idle_timeout_s=math.inf,
        max_emission_s=math.inf,
        travel=Travel(x_um=(-1000, 1000), y_um=(-1000, 1000), z_um=(-100, 100)),
        data_dir=data_dir,
        port=port,
    )


@contextmanager
def demo_station(settings: Settings, say: Callable[[str], None]) -> Iterator[Station]:
    """Trained, aligned, armed, calibrated, and with a new patient's smear under the objective."""
    marker = settings.data_dir / "demo.marker"
    if (settings.data_dir / FILE_NAME).exists() and not marker.exists():
        raise InputError(f"{settings.data_dir} holds a station's record: give the demo a folder of its own")
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    marker.touch()
    # Ahead of the station, so that its kernels too are compiled while another core is at work.
    model = None if (settings.data_dir / FILE_NAME).exists() else demo_model(say)
    with Station(settings) as station:
        simulator = station.devices.simulator
        assert simulator
        if station.models.active is None:
            model_id = station.models.add(model or demo_model(say), "Simulated cohort", STATION)
            station.models.activate(model_id, STATION)
        if station.bench and station.bench.view.alignment is None:
            station.bench.view.alignment = demo_alignment()
            with station.store.transaction(STATION) as writer:
                add_alignment(writer, station.bench.aligned_devices, station.bench.view.alignment)
        station.arm(SIMULATED_POWER_MW, STATION)
        if station.bench and station.bench.calibration.refusal:
            say(f"Calibrating on simulated {STANDARD}")
            simulator.place(STANDARD)
            scan_id = station.submit(CalibrationRequest(standard=STANDARD, exposure_s=0.1), STATION)
            import scipy.signal  # noqa: F401  # Slow, so it is loaded while the detector exposes.

            station.scans.wait_until_ended(60)
            if error := station.scans.describe(scan_id)["error"]:
                raise CalibrationError(error)
        simulator.place(CLASSES[-1])
        yield station
