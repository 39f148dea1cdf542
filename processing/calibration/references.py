"""Check that a lamp or a substrate blank is what it is said to be, before anything is built on it."""

import numpy as np

from ramanlive.errors import CalibrationError
from ramanlive.processing.calibration.bands.matching import at_points, cm1_per_point
from ramanlive.processing.calibration.bands.peaks import find_peaks
from ramanlive.processing.calibration.bands.positions import one_spectrum
from ramanlive.spectra import Spectra

# Cells show the CH₂ deformation with amide I or amide III, or else the two bands of carotenoids.
_CELL_BANDS_CM1 = (((1430, 1475), (1635, 1685)), ((1430, 1475), (1235, 1345)), ((1145, 1165), (1505, 1535)))
_WIDEST_CELL_BAND_CM1 = 80.0
# Glass has humps only, and a detector's fringes stay under this share of the counts.
_NARROWEST_HUMP_CM1 = 30.0
_FAINTEST_BAND = 0.02
_FILTER_EDGE_CM1 = 350.0


def check_blank(spectra: Spectra, substrate: str) -> None:
    """Raise `CalibrationError` for a cell's bands, and for any band at all if `substrate` is glass."""
    counts, shift_cm1 = one_spectrum(spectra, substrate), spectra.shift_cm1
    if np.ptp(counts) == 0:
        raise CalibrationError("the blank is flat: check the laser and the detector")
    peaks = find_peaks(counts / np.ptp(counts), np.zeros(counts.size, dtype=bool))
    peaks_cm1 = at_points(shift_cm1, peaks.position)
    widths_cm1 = peaks.width * cm1_per_point(shift_cm1, peaks.position)
    clear = peaks.prominence > _FAINTEST_BAND * at_points(peaks.counts, peaks.position)
    clear &= peaks_cm1 > _FILTER_EDGE_CM1

    def has_band(low_cm1: float, high_cm1: float) -> bool:
        inside = (low_cm1 < peaks_cm1) & (peaks_cm1 < high_cm1)
        return bool((clear & inside & (widths_cm1 < _WIDEST_CELL_BAND_CM1)).any())

    advice = f"Move to bare {substrate}, and measure the blank again"
    if any(has_band(*first) and has_band(*second) for first, second in _CELL_BANDS_CM1):
        raise CalibrationError(f"this is not bare {substrate}: it has the bands of a cell. {advice}")
    sharp_cm1 = peaks_cm1[clear & (widths_cm1 < _NARROWEST_HUMP_CM1)]
    if substrate.casefold() == "glass" and sharp_cm1.size:
        raise CalibrationError(f"this is not bare glass: it has a band at {sharp_cm1[0]:.0f} cm⁻¹. {advice}")
