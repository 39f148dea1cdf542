"""Tell whether two measurements come from the same detector, set up the same way."""

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.errors import InputError
from ramanlive.limits import SAME_LASER_NM

# Exports round their axis, by up to this share of a point's spacing.
_ROUNDING = 0.1
_SAME_DISPERSION = 0.02


def check_same_laser(laser_nm: float | None, known_nm: float | None, known_as: str) -> None:
    if laser_nm is not None and known_nm is not None and abs(laser_nm - known_nm) > SAME_LASER_NM:
        raise InputError(
            f"the spectra are from a {laser_nm:g} nm laser, but {known_as} is for {known_nm:g} nm"
        )


def check_same_points(axis: Floats, unit: str, known: Floats, known_unit: str, known_as: str) -> None:
    """Both must be runs of the same detector's points, though each may be cropped in its own way."""
    if unit == known_unit and (np.array_equal(axis, known) or _is_other_crop(axis, known, unit)):
        return
    raise InputError(
        f"the spectra have {axis.size} points from {axis[0]:g} to {axis[-1]:g} {unit}, which are not "
        f"those of {known_as} ({known.size} from {known[0]:g} to {known[-1]:g} {known_unit}). It holds "
        "only for raw spectra from one detector, grating position and kind of export"
    )


def _is_other_crop(axis: Floats, known: Floats, unit: str) -> bool:
    # Pixel numbers that start from the beginning may be another detector's, or binned, or renumbered.
    if unit == "pixel" and (axis[0] <= 1 or axis[0] < known[0] or axis[-1] > known[-1]):
        return False
    shared = axis[(axis >= known[0]) & (axis <= known[-1])]
    if shared.size < max(2, min(axis.size, known.size) // 4):
        return False
    point = np.interp(shared, known, np.arange(known.size))
    return bool(np.abs(point - np.round(point[0]) - np.arange(shared.size)).max() < _ROUNDING)


def check_same_dispersion(shift_cm1: Floats, known_cm1: Floats, known_as: str) -> None:
    """A looser test, for what changes slowly with shift: both have as many points in the range they share."""
    low, high = max(shift_cm1[0], known_cm1[0]), min(shift_cm1[-1], known_cm1[-1])
    points, known = (np.diff(np.interp([low, high], x, np.arange(x.size)))[0] for x in (shift_cm1, known_cm1))
    if points < 2:
        raise InputError(
            f"the spectra lie outside the {known_cm1[0]:.0f} to {known_cm1[-1]:.0f} cm⁻¹ of {known_as}"
        )
    if abs(points / known - 1) > _SAME_DISPERSION:
        raise InputError(
            f"the spectra have a point every {(high - low) / points:.3g} cm⁻¹, and {known_as} every "
            f"{(high - low) / known:.3g}. It holds only for one detector and grating, before any resampling"
        )
