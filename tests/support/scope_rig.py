"""A simulated station with a camera and a focus drive, and a log of what its spectra really hit."""

from contextlib import contextmanager
from typing import NamedTuple

from rig import finish, sim_station

from ramanlive.station.requests import AlignmentRequest, FocusRequest

TRAVEL = {"x_um": (-1000, 1000), "y_um": (-1000, 1000), "z_um": (-100, 100)}
MICROSCOPE = {"camera": "sim:", "focus_drive": "sim:", "travel": TRAVEL}


class Hit(NamedTuple):
    name: str
    defocus_um: float
    lit: bool
    exposure_s: float


def align(station):
    station.devices.simulator.place("scattered healthy", 0)
    assert finish(station, FocusRequest())["error"] is None
    assert finish(station, AlignmentRequest())["error"] is None


def log_exposures(bench):
    """A list that gains a `Hit` at each exposure."""
    hits, expose = [], bench.spectrometer.expose

    def logged(exposure_s, cancel):
        hits.append(Hit(bench.truth.under_laser, bench.truth.defocus_um, bench.truth.emitting, exposure_s))
        return expose(exposure_s, cancel)

    bench.spectrometer.expose = logged
    return hits


@contextmanager
def microscope_station(folder, *, aligned=True, **settings):
    with sim_station(folder, **MICROSCOPE | settings) as station:
        if aligned:
            align(station)
        yield station
