"""Check a calibration against a fresh spectrum of a standard."""

import numpy as np

from ramanlive.frozen import Frozen
from ramanlive.processing.calibration.bands.positions import measure_bands, peaks_of
from ramanlive.processing.calibration.bands.recognition import recognise_near
from ramanlive.processing.calibration.bands.standards import Standard, find_standard
from ramanlive.processing.calibration.file import Calibration
from ramanlive.processing.calibration.wavenumber import check_tolerance
from ramanlive.spectra import Spectra


class DriftPeak(Frozen):
    reference_cm1: float
    measured_cm1: float
    counted: bool


class Drift(Frozen):
    """`offset_cm1` is the median of measured minus reference; `error_cm1` is its mean size."""

    standard: str
    offset_cm1: float
    error_cm1: float
    tolerance_cm1: float
    passed: bool
    peaks: tuple[DriftPeak, ...]


def check_drift(
    spectra: Spectra,
    standard: str | Standard,
    calibration: Calibration,
    *,
    tolerance_cm1: float | None = None,
) -> Drift:
    """Where the standard's bands read now. The tolerance is the calibration's unless given.

    Raises `CalibrationError` if the spectrum is not that standard, which says nothing about drift.
    """
    material = find_standard(standard)
    check_tolerance(tolerance_cm1)
    shift_cm1 = calibration.shifts_for(spectra)
    peaks = peaks_of(spectra, material.name)
    seen = measure_bands(peaks, material, recognise_near(peaks, material, shift_cm1), shift_cm1)
    low, high = calibration.valid_range_cm1
    counted = np.ones(len(seen), dtype=bool)
    # Sharp bands inside the valid range count, as far as there are any.
    for wanted in ([band.sharp for band in seen], [low <= band.reference_cm1 <= high for band in seen]):
        if (counted & wanted).any():
            counted &= wanted
    errors = np.array([band.position - band.reference_cm1 for band in seen])[counted]
    error_cm1, limit_cm1 = float(np.abs(errors).mean()), tolerance_cm1 or calibration.tolerance_cm1
    return Drift(
        standard=material.name,
        offset_cm1=float(np.median(errors)),
        error_cm1=error_cm1,
        tolerance_cm1=limit_cm1,
        passed=error_cm1 <= limit_cm1,
        peaks=tuple(
            DriftPeak(reference_cm1=band.reference_cm1, measured_cm1=band.position, counted=bool(counts))
            for band, counts in zip(seen, counted, strict=True)
        ),
    )
