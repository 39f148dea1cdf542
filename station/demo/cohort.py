"""A simulated cohort."""

import math
import threading

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.processing import combine_frames
from ramanlive.processing.calibration import calibrate
from ramanlive.simulators import CLASSES, LASER_NM, SimulatedBench
from ramanlive.spectra import Spectra
from ramanlive.station.bench.devices import SIMULATED_POWER_MW
from ramanlive.station.measurement import Measurement, Row, Setup, as_spectra
from ramanlive.station.requests import ScanRequest

STANDARD = "paracetamol"


def simulate_cohort(patients: int = 10, cells: int = 12, seed: int = 0) -> Spectra:
    """`patients` of each class, measured as the station would: dark, two frames, calibration."""
    bench, never = SimulatedBench(seed, time_scale=math.inf), threading.Event()
    info, usual = bench.spectrometer.connect(), ScanRequest(sample="cohort")
    setup = Setup(
        axis=info.axis,
        axis_unit=info.axis_unit,
        source="spectrometer",
        laser_nm=LASER_NM,
        intensity_corrected=False,
        simulated=True,
    )

    def frames(count: int) -> Floats:
        return np.array(
            [bench.spectrometer.expose(float(usual.exposure_s), never).counts for _ in range(count)]
        )

    dark = Row(0, combine_frames(frames(4), None).counts)
    bench.laser.connect()
    bench.laser.turn_on(SIMULATED_POWER_MW)
    bench.place(STANDARD)
    calibration = Row(
        0, calibrate(as_spectra([Measurement(setup=setup, frames=frames(8), dark=dark)]), STANDARD)
    )
    measurements, labels, groups = [], [], []
    for label in CLASSES:
        for patient in range(patients):
            bench.place(label, patient)
            for _ in range(cells):
                bench.next_cell()
                measurements.append(
                    Measurement(
                        setup=setup, frames=frames(usual.accumulations), dark=dark, wavenumber=calibration
                    )
                )
                labels.append(label)
                groups.append(f"{label} {seed}-{patient + 1}")
    return as_spectra(measurements).replace(columns={"label": labels, "group": groups})
