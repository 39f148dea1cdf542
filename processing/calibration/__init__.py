"""Wavenumber and intensity calibration."""

from ramanlive.processing.calibration.certificates import (
    CERTIFICATES,
    Certificate,
    find_certificate,
    names_a_glass,
)
from ramanlive.processing.calibration.drift import Drift, check_drift
from ramanlive.processing.calibration.file import Calibration, PeakReport
from ramanlive.processing.calibration.intensity import IntensityCalibration, calibrate_intensity
from ramanlive.processing.calibration.loading import load_calibration
from ramanlive.processing.calibration.standards import STANDARDS, Standard, find_standard
from ramanlive.processing.calibration.wavenumber import calibrate

__all__ = [
    "CERTIFICATES",
    "STANDARDS",
    "Calibration",
    "Certificate",
    "Drift",
    "IntensityCalibration",
    "PeakReport",
    "Standard",
    "calibrate",
    "calibrate_intensity",
    "check_drift",
    "find_certificate",
    "find_standard",
    "load_calibration",
    "names_a_glass",
]
