"""Wavenumber and intensity calibration, and transfer between instruments."""

from ramanlive.processing.calibration.bands.standards import STANDARDS, Standard, find_standard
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
from ramanlive.processing.calibration.references import check_blank
from ramanlive.processing.calibration.transfer import Transfer, fit_transfer
from ramanlive.processing.calibration.wavenumber import calibrate, check_lamp

__all__ = [
    "CERTIFICATES",
    "STANDARDS",
    "Calibration",
    "Certificate",
    "Drift",
    "IntensityCalibration",
    "PeakReport",
    "Standard",
    "Transfer",
    "calibrate",
    "calibrate_intensity",
    "check_blank",
    "check_drift",
    "check_lamp",
    "find_certificate",
    "find_standard",
    "fit_transfer",
    "load_calibration",
    "names_a_glass",
]
