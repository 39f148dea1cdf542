"""On a coarse axis a sharp band is one or two points wide, as a cosmic ray is. Only the band comes back."""

import numpy as np

from ramanlive.arrays import Bools, Floats

# A sharp band of 6 cm⁻¹ then spans under the three points by which the despiker knows a band.
COARSE_CM1 = 2.0
SURVEYED_SPECTRA = 256
# A ray meets a given point in about one spectrum of a thousand.
_MIN_SHARE, _MIN_COUNT = 0.02, 3
# Phenylalanine, the sharpest band of cells and tissue, which a lone spectrum cannot show to recur.
_KNOWN_CM1 = (996.0, 1010.0)
# Times the range of the rest of the spectrum. Anything taller is a ray, wherever it lies.
_TALLEST_BAND = 1.5


def recurring_shifts(axis: Floats, repaired: Bools) -> Floats:
    """The points of `axis` that were repaired in too many spectra for chance."""
    recurs = repaired.sum(axis=0) >= max(_MIN_SHARE * len(repaired), _MIN_COUNT)
    return np.asarray(axis[recurs | ((axis >= _KNOWN_CM1[0]) & (axis <= _KNOWN_CM1[1]))])


def points_near(axis: Floats, shifts_cm1: Floats) -> Bools:
    """With a point to spare, since the next calibration moves the points."""
    near = np.zeros(axis.size, dtype=bool)
    inside = shifts_cm1[(shifts_cm1 >= axis[0]) & (shifts_cm1 <= axis[-1])]
    places = np.rint(np.interp(inside, axis, np.arange(axis.size))).astype(np.int64)
    near[np.clip(places[:, None] + (-1, 0, 1), 0, axis.size - 1)] = True
    return near


def put_back(despiked: Floats, measured: Floats, marks: Bools, at_bands: Bools) -> None:
    """Undo, in place, the repairs `at_bands` that are no taller than a band can be."""
    for row in np.flatnonzero(marks[:, at_bands].any(axis=1)):
        undone = marks[row] & at_bands
        excess = measured[row] - despiked[row]
        undone &= excess <= _TALLEST_BAND * np.ptp(despiked[row])
        despiked[row, undone], marks[row, undone] = measured[row, undone], False
