"""Intensities that travel with their axis."""

import copy
from collections.abc import Mapping
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ramanlive.arrays import Bools, Floats
from ramanlive.errors import InputError
from ramanlive.limits import MAX_POINTS

AxisUnit = Literal["cm-1", "nm", "pixel"]


class AxisOutOfOrder(InputError):
    """An axis repeats a value or folds back."""


class Spectra:
    """One or more spectra on one axis, held in ascending order. Treat it as immutable.

    Parameters
    ----------
    shift_cm1 : (points,)
        Raman shifts, ascending or descending. For nm or pixels use `Spectra.on_axis`.
    intensity : (points,) or (spectra, points)
        May hold NaN: such a spectrum is refused when classified, without failing its batch.
    columns : name -> one value per spectrum
        `label`, `group`, `specimen`, `x_um`, `y_um`, `exposure_s` or anything else to carry along.
    laser_nm, intensity_corrected, simulated
        What is known of the bench; None is unknown.
    saturated : same shape as `intensity`
        Points known to have reached the detector's full scale.
    """

    axis: Floats
    axis_unit: AxisUnit
    intensity: Floats
    columns: dict[str, NDArray[Any]]
    laser_nm: float | None
    intensity_corrected: bool | None
    simulated: bool
    saturated: Bools | None

    def __init__(
        self,
        shift_cm1: ArrayLike,
        intensity: ArrayLike,
        *,
        columns: Mapping[str, ArrayLike] | None = None,
        laser_nm: float | None = None,
        intensity_corrected: bool | None = None,
        simulated: bool = False,
        saturated: ArrayLike | None = None,
    ) -> None:
        axis = _as_floats(shift_cm1, "the axis")
        values = np.atleast_2d(_as_floats(intensity, "intensity"))
        order = _ascending_order(axis)
        if values.ndim != 2 or values.shape[1] != axis.size:
            raise InputError(
                f"intensity has shape {np.shape(intensity)}, but the axis has {axis.size} points: "
                "give one value per point, and one row per spectrum"
            )
        self.axis = np.ascontiguousarray(axis[order])
        self.axis_unit = "cm-1"
        self.intensity = np.ascontiguousarray(values[:, order])
        self.columns = {name: np.asarray(column) for name, column in (columns or {}).items()}
        for name, column in self.columns.items():
            if column.shape != (len(values),):
                raise InputError(f"column {name!r} has {column.size} values for {len(values)} spectra")
        if "axis_unit" in self.columns:
            raise InputError(
                "the unit belongs to the axis, not to a column: use Spectra.on_axis(axis, unit, ...)"
            )
        self.laser_nm = checked_laser_nm(laser_nm)
        self.intensity_corrected = intensity_corrected
        self.simulated = simulated
        self.saturated = None
        if saturated is not None:
            mask = np.atleast_2d(np.asarray(saturated, dtype=bool))
            if mask.shape != values.shape:
                raise InputError(f"saturated has shape {mask.shape}, but intensity has {values.shape}")
            self.saturated = np.ascontiguousarray(mask[:, order])

    @classmethod
    def on_axis(cls, axis: ArrayLike, axis_unit: AxisUnit, intensity: ArrayLike, **details: Any) -> Self:
        """Spectra on an axis in any unit. `details` are the constructor's keywords."""
        if axis_unit not in get_args(AxisUnit):
            raise InputError(f"unknown axis unit {axis_unit!r}: use cm-1, nm or pixel")
        spectra = cls(axis, intensity, **details)
        spectra.axis_unit = axis_unit
        return spectra

    @property
    def shift_cm1(self) -> Floats:
        """The axis as Raman shifts. An axis in nm needs `laser_nm`; pixels need a calibration."""
        if self.axis_unit == "cm-1":
            return self.axis
        if self.axis_unit == "pixel":
            raise InputError("the axis is in pixels, not cm⁻¹: calibrate it first (`process --calibration`)")
        if self.laser_nm is None:
            raise InputError(
                "the axis is in nm, not cm⁻¹: give the laser wavelength (--laser-nm) or a calibration"
            )
        return shift_from_wavelength(self.axis, self.laser_nm)

    def replace(self, **changes: Any) -> Self:
        """A checked copy with some attributes changed. `saturated` is kept only if the points are."""
        fields = vars(self) | changes
        if (
            "saturated" not in changes
            and np.shape(np.atleast_2d(fields["intensity"])) != self.intensity.shape
        ):
            fields["saturated"] = None
        return self.on_axis(**fields)

    def __len__(self) -> int:
        return len(self.intensity)

    def __getitem__(self, rows: int | slice | ArrayLike) -> Self:
        """The chosen spectra, by position, slice, list of positions or mask."""
        index: Any = [rows] if isinstance(rows, int | np.integer) else rows
        subset = copy.copy(self)
        subset.intensity = np.ascontiguousarray(self.intensity[index])
        subset.columns = {name: column[index] for name, column in self.columns.items()}
        if self.saturated is not None:
            subset.saturated = self.saturated[index]
        return subset

    def __repr__(self) -> str:
        span = f"{self.axis[0]:g} to {self.axis[-1]:g} {self.axis_unit}"
        return f"<Spectra: {len(self)} x {self.axis.size} points, {span}>"


def checked_laser_nm(laser_nm: float | None) -> float | None:
    if laser_nm is not None and not 100 < laser_nm < 3000:
        raise InputError(f"a laser wavelength of {laser_nm} nm is not plausible: give it in nanometres")
    return laser_nm


def shift_from_wavelength(wavelength_nm: Floats, laser_nm: float) -> Floats:
    """Raman shift in cm⁻¹ from wavelengths in air, the kind that instruments and lamp tables give."""
    if np.min(wavelength_nm) < 100:
        raise InputError(
            f"a wavelength of {np.min(wavelength_nm):g} nm is not plausible: check the axis unit"
        )
    return vacuum_wavenumber_cm1(laser_nm) - vacuum_wavenumber_cm1(wavelength_nm)


def vacuum_wavenumber_cm1(air_wavelength_nm: ArrayLike) -> Floats:
    """Absolute wavenumber, by Edlén's 1966 refractive index of standard air."""
    air_nm = np.asarray(air_wavelength_nm, dtype=np.float64)
    per_um_squared = (1e3 / np.maximum(air_nm, 200.0)) ** 2
    index = 1 + 1e-8 * (8342.13 + 2406030 / (130 - per_um_squared) + 15997 / (38.9 - per_um_squared))
    return np.asarray(1e7 / (air_nm * index))


def _as_floats(values: ArrayLike, name: str) -> Floats:
    try:
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be numbers, in rows of equal length") from None


def _ascending_order(axis: Floats) -> slice:
    if axis.ndim != 1 or not 2 <= axis.size <= MAX_POINTS:
        raise InputError(f"the axis must be one row of 2 to {MAX_POINTS} values, not shape {axis.shape}")
    if not np.isfinite(axis).all():
        raise InputError("the axis holds NaN or infinity")
    ascending = axis[-1] > axis[0]
    in_order = axis[1:] > axis[:-1] if ascending else axis[1:] < axis[:-1]
    if not in_order.all():
        at = int(np.argmin(in_order)) + 1
        fault = "repeats" if axis[at] == axis[at - 1] else "folds back at"
        raise AxisOutOfOrder(
            f"the axis {fault} the value {axis[at]:g} (point {at + 1}): it must only rise or fall"
        )
    return slice(None, None, 1 if ascending else -1)
