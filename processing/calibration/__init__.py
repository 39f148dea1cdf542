"""Wavenumber and intensity calibration."""

from ramanlive.processing.calibration.drift import Drift, check_drift
from ramanlive.processing.calibration.record import Calibration, PeakReport
from ramanlive.processing.calibration.standards import STANDARDS, Standard
from ramanlive.processing.calibration.wavenumber import calibrate

__all__ = ["STANDARDS", "Calibration", "Drift", "PeakReport", "Standard", "calibrate", "check_drift"]
