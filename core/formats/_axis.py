"""Whether a row of numbers is an axis, in which unit, and where it is stitched."""

from itertools import pairwise

import numpy as np

from ramanlive.arrays import Floats, Ints
from ramanlive.errors import InputError
from ramanlive.formats._text.headers import HeadingUnit
from ramanlive.spectra import AxisUnit

ABSOLUTE_CM1 = 5000  # Wavenumbers that all lie above this are not shifts.
STEADY_POINTS = 16
_DETECTORS_NM = ((150, 1250), (780, 2700))  # Silicon, and InGaAs.
_FINE_STEP = 0.6  # Spectrometers sample finer than this in nm, and coarser in cm⁻¹.
_MIN_WINDOW_POINTS = 50
_MAX_OVERLAP = 0.2  # Of the shorter window.


def monotonic(values: Floats) -> bool:
    """Whether `values` only rise or only fall."""
    return len(values) > 1 and bool((values[1:] > values[:-1]).all() or (values[1:] < values[:-1]).all())


def counts_up(values: Floats) -> bool:
    """Whether `values` are 0, 1, 2... or 1, 2, 3..."""
    return len(values) > 1 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def steady(values: Floats) -> bool:
    """In order and in near-equal steps for longer than intensities are."""
    if values.size < STEADY_POINTS or not monotonic(values):
        return False
    with np.errstate(all="ignore"):
        steps = np.abs(np.diff(values))
        return bool(steps.max() < 2.1 * steps.min())


def plausible_unit(axis: Floats, stated: HeadingUnit | None, laser_nm: float | None) -> AxisUnit:
    """The unit of a rising axis. Where physics contradicts the file, or two units fit, the user is asked."""
    low, high = float(axis[0]), float(axis[-1])
    on_detector = any(first <= low and high <= last for first, last in _DETECTORS_NM)
    narrow, fine = high < 1.75 * low, high - low < _FINE_STEP * axis.size
    is_light = _DETECTORS_NM[0][0] <= low and high <= _DETECTORS_NM[-1][1]
    if stated == "wavelength" and is_light:
        if on_detector and (narrow or fine or low >= _DETECTORS_NM[-1][0]):
            return "nm"
        doubt = "is headed as a wavelength, but may hold Raman shifts"
    elif stated == "nm" and not (on_detector or (is_light and not laser_nm)):
        doubt = "is marked as nm, but no detector covers that"
    elif stated is not None and stated != "wavelength":
        return stated
    elif low > ABSOLUTE_CM1:
        doubt = "lies too high for Raman shifts"
    elif counts_up(axis):
        return "pixel"
    elif not (axis.size >= 100 and low > 200 and high < min(1.6 * low, 1500) and fine):
        return "cm-1"
    elif laser_nm and 0.9 * laser_nm < low < high < 1.6 * laser_nm:
        return "nm"
    else:
        doubt = "has no unit and looks like wavelengths"
        raise InputError(
            f"the axis ({low:g} to {high:g}) {doubt}: "
            "give the laser wavelength (--laser-nm) if it is in nm, or state its unit (--axis-unit)"
        )
    raise InputError(f"the axis ({low:g} to {high:g}) {doubt}: state its unit (--axis-unit)")


def unstitched(axis: Floats) -> tuple[Floats, Ints | slice]:
    """An extended scan's axis in order, and the order of its points. Any other fault is left as it is.

    Every point is kept. Two that share a value are set apart by far less than a step.
    """
    if axis.size < 2 * _MIN_WINDOW_POINTS or monotonic(axis) or not np.isfinite(axis).all():
        return axis, slice(None)
    sign = np.sign(axis[-1] - axis[0])
    rising = sign * axis
    steps = np.diff(rising)
    joints, usual = np.flatnonzero(steps <= 0), np.median(steps)
    close = steps[(steps > 0) & (steps < usual / 10)]
    interleaved = steps.min() == 0 and close.size >= joints.size  # Sorted by the instrument, then rounded.
    if not (usual > 0 and (interleaved or _overlap_slightly(np.split(rising, joints + 1)))):
        return axis, slice(None)
    order = np.argsort(rising, kind="stable")
    rising = rising[order]
    steps = np.diff(rising)
    rising[1:][steps == 0] += min(steps[steps > 0].min() / 2, usual / 1000)
    return sign * rising, order


def _overlap_slightly(windows: list[Floats]) -> bool:
    """A mistyped value also steps back, but with a jump beside it."""
    return min(map(len, windows)) >= _MIN_WINDOW_POINTS and all(
        one[-1] - other[0] <= _MAX_OVERLAP * min(np.ptp(one), np.ptp(other))
        and all(abs(end[0] - end[1]) < 1.6 * abs(end[1] - end[5]) / 4 for end in (one[::-1], other))
        for one, other in pairwise(windows)
    )
