"""Judge whether a spectrum is the standard that it is said to be."""

from collections.abc import Iterable

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.errors import CalibrationError
from ramanlive.processing.calibration.bands.matching import (
    Match,
    at_points,
    cm1_per_point,
    matches_anywhere,
    matches_near,
)
from ramanlive.processing.calibration.bands.peaks import Peaks
from ramanlive.processing.calibration.bands.standards import Standard

_MIN_LIKENESS = 0.85
_EVIDENCE_NEAR = 12.0
_EVIDENCE_ANYWHERE = 18.0
# Lamps differ more than materials do, and the standard that goes with one checks it a second time.
_MIN_LIKENESS_LAMP = 0.72
_EVIDENCE_ANYWHERE_LAMP = 10.0
# Below this lie the laser line and the filter's edge.
_FILTER_EDGE_CM1 = 250.0
# Above this a detector may have lost nearly all of its response.
_FADING_CM1 = 2000.0
_BACKGROUND_CM1 = 90.0
# The share of a spectrum's peak heights that a list of its strongest bands is expected to hold.
_LISTED_SHARE = 0.5


def recognise_near(
    peaks: Peaks, standard: Standard, shift_cm1: Floats, lone_offset_cm1: float = 20.0
) -> Match:
    """The standard's bands among the peaks, on an axis that is roughly right.

    One or two peaks make no pattern, so they are believed only within `lone_offset_cm1` of their bands.
    """
    match = _best(peaks, standard, matches_near(peaks, standard, shift_cm1))
    if _certified_count(standard, match) < min(2, len(standard.peaks_cm1)):
        raise CalibrationError(
            f"only one band of {standard.name} was found, too few to be sure of the sample"
        )
    offset_cm1 = np.abs(at_points(match.shift_cm1 - shift_cm1, peaks.position[match.peak])).max()
    if match.evidence < _EVIDENCE_NEAR and offset_cm1 > lone_offset_cm1:
        raise CalibrationError(
            f"this may not be {standard.name}: its few peaks lie {offset_cm1:.0f} cm⁻¹ from the bands. "
            "If the axis is that far off, use a standard with more bands"
        )
    return match


def recognise_anywhere(peaks: Peaks, standard: Standard, laser_nm: float) -> Match:
    """The standard's bands among the peaks, on bare pixels."""
    match = _best(peaks, standard, matches_anywhere(peaks, standard, laser_nm))
    needed = _EVIDENCE_ANYWHERE_LAMP if standard.is_lamp else _EVIDENCE_ANYWHERE
    # Positions alone must be convincing, unless the heights agree closely too.
    credit = 80 * max(0, likeness(peaks, standard, match) - _MIN_LIKENESS)
    if match.evidence + credit < needed or _certified_count(standard, match) < 5:
        raise CalibrationError(
            f"too few bands of {standard.name} were found to calibrate bare pixels: measure for longer"
            + ("" if standard.is_lamp else ", use a standard with more bands, or add a neon lamp")
        )
    return match


def _certified_count(standard: Standard, match: Match) -> int:
    return sum(standard.bands[index].kind != "uncertified" for index in match.band)


def _best(peaks: Peaks, standard: Standard, candidates: Iterable[Match]) -> Match:
    """The best of the candidates, if the spectrum as a whole looks like the standard under it."""
    scored = [(match, likeness(peaks, standard, match)) for match in candidates if match.evidence > -np.inf]
    if not any(alike for _, alike in scored):
        raise CalibrationError(
            f"none of the bands of {standard.name} is there: check the light, sample and focus"
        )
    match, best = max(scored, key=lambda item: item[0].evidence + 20 * np.log(item[1] + 1e-9))
    needed = _MIN_LIKENESS_LAMP if standard.is_lamp else _MIN_LIKENESS
    if best < needed:
        raise CalibrationError(
            f"this is not {standard.name}: its peaks match by {int(100 * best)}%, and {needed:.0%} "
            "is needed. Check the sample, the focus and the standard's name"
        )
    return match


def likeness(peaks: Peaks, standard: Standard, match: Match) -> float:
    """From 0 to 1: the overlap of measured and expected heights. Missing and foreign peaks both lower it."""
    bands_cm1 = np.array([band.shift_cm1 for band in standard.bands])
    expected = np.array([band.strength for band in standard.bands], dtype=float)
    certified = np.array([band.kind != "uncertified" for band in standard.bands])
    peaks_cm1 = at_points(match.shift_cm1, peaks.position)
    width_cm1 = peaks.width * cm1_per_point(match.shift_cm1, peaks.position)
    measured = np.zeros_like(expected)
    measured[match.band] = peaks.prominence[match.peak]
    found = measured > 0
    if not (found & certified).any():
        return 0.0

    near = np.abs(peaks_cm1[:, None] - bands_cm1) < np.minimum(0.8 * width_cm1, 25)[:, None]
    margin = np.median(width_cm1[match.peak])
    low, high = max(match.shift_cm1.min() + margin, _FILTER_EDGE_CM1), match.shift_cm1.max() - margin
    due = certified & (bands_cm1 > low) & (bands_cm1 < high) & ~near[match.peak].any(axis=0)
    counted = (found & certified) | due

    foreign = (peaks_cm1 > _FILTER_EDGE_CM1) & (width_cm1 < _BACKGROUND_CM1)
    foreign &= peaks.width >= min(3.0, 0.7 * peaks.width[match.peak].min())  # cosmic rays are narrower
    foreign[match.peak] = False
    # A peak that is near a band, but not on it, is excused up to twice that band's height.
    scale = np.median(measured[found] / expected[found])
    heights = np.maximum(0, peaks.prominence - 2 * scale * (near @ expected))[foreign]
    # Small peaks count less than their height: most are ripples of the detector or untabulated bands.
    own, other = measured[counted].sum(), heights @ np.minimum(1, heights / (0.12 * measured.max()))
    if len(standard.peaks_cm1) == 1:
        # With no pattern to match, the band need only tower over the rest, stray room light included.
        return float(np.sqrt(own / (own + 0.6 * heights.max(initial=0))))
    if not standard.complete:
        return float(np.sqrt(found.sum() / counted.sum() * min(1, own / (own + other) / _LISTED_SHARE)))

    fading = bands_cm1 > _FADING_CM1
    if (counted & fading).any() and measured[counted & ~fading].any():
        far, rest = (
            measured[counted & part].sum() / expected[counted & part].sum() for part in (fading, ~fading)
        )
        expected[fading] *= min(far / rest, 4)
    overlap = np.sqrt(measured * expected)[counted].sum()
    return float(overlap / np.sqrt((own + other) * expected[counted].sum()))
