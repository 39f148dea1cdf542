"""From frames of a standard to the measured place of each certified band."""

from dataclasses import dataclass

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.errors import CalibrationError
from ramanlive.processing.calibration.bands.matching import Match, at_points, cm1_per_point
from ramanlive.processing.calibration.bands.peaks import Peaks, find_peaks, fit_centre
from ramanlive.processing.calibration.bands.standards import Standard
from ramanlive.processing.frames import combine_frames
from ramanlive.spectra import Spectra

_MIN_POINTS = 32
# How far a band's top may lie from its table value for reasons other than the axis. Certified
# polystyrene has a standard uncertainty near 0.55 (Itoh and Hanari, Anal. Sci. 37, 1533, 2021).
_TABLE_SIGMA_CM1 = {"sharp": 0.5, "broad": 2.0}


@dataclass(frozen=True, slots=True)
class MeasuredBand:
    """A certified band, seen at `position` on the spectrum's own axis."""

    reference_cm1: float
    position: float
    sigma_cm1: float
    point_cm1: float
    width_cm1: float
    sharp: bool


def one_spectrum(spectra: Spectra, name: str) -> Floats:
    """Repeated frames as one. Single frames are not despiked: a line can be as narrow as a spike."""
    if not len(spectra) or spectra.axis.size < _MIN_POINTS:
        raise CalibrationError(f"the {name} spectrum needs at least {_MIN_POINTS} points")
    if not np.isfinite(spectra.intensity).all():
        raise CalibrationError(f"the {name} spectrum holds NaN or infinity: measure it again")
    return combine_frames(spectra.intensity, None).counts


def peaks_of(spectra: Spectra, name: str) -> Peaks:
    counts = one_spectrum(spectra, name)
    saturated = np.zeros(counts.size, dtype=bool)
    if spectra.saturated is not None:
        saturated |= spectra.saturated.any(axis=0)
    if np.ptp(counts) > 0 and len(peaks := find_peaks(counts / np.ptp(counts), saturated)):
        return peaks
    raise CalibrationError(
        f"the {name} spectrum is blank: no peak rises above the noise. Check the light, sample and focus"
    )


def measure_bands(peaks: Peaks, standard: Standard, match: Match, axis: Floats) -> list[MeasuredBand]:
    """Each matched certified band, lowest shift first."""
    point_cm1 = cm1_per_point(match.shift_cm1, peaks.position)
    unseen = [band for index, band in enumerate(standard.bands) if index not in match.band]
    measured = []
    for index, peak in sorted(zip(match.band.tolist(), match.peak.tolist(), strict=True)):
        band, step_cm1 = standard.bands[index], float(point_cm1[peak])
        if band.kind == "uncertified":
            continue
        centre, error = fit_centre(peaks, peak)
        width_cm1 = peaks.width[peak] * step_cm1
        # A neighbour that the instrument cannot separate pulls the top towards itself.
        pull_cm1 = sum(
            (other.shift_cm1 - band.shift_cm1) * other.strength / (other.strength + band.strength)
            for other in unseen
            if abs(other.shift_cm1 - band.shift_cm1) < 0.8 * width_cm1
        )
        doubts_cm1 = [_TABLE_SIGMA_CM1[band.kind], error * step_cm1, 0.02 * width_cm1, pull_cm1]
        sigma_cm1 = float(np.linalg.norm(doubts_cm1))
        measured.append(
            MeasuredBand(
                reference_cm1=band.shift_cm1,
                position=float(at_points(axis, np.array(centre))),
                sigma_cm1=sigma_cm1,
                point_cm1=step_cm1,
                width_cm1=width_cm1,
                sharp=band.kind == "sharp" and sigma_cm1 < max(1.5, 0.4 * step_cm1),
            )
        )
    return measured
