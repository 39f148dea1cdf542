"""A wavenumber calibration as it is stored, reported and applied."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ramanlive.arrays import Floats
from ramanlive.frozen import Frozen
from ramanlive.processing.calibration.detector import (
    check_same_dispersion,
    check_same_laser,
    check_same_points,
)
from ramanlive.processing.calibration.intensity import IntensityCalibration
from ramanlive.processing.calibration.stored import CalibrationFile
from ramanlive.spectra import AxisUnit, Spectra, shift_from_wavelength


class PeakReport(Frozen):
    """Where one band or lamp line read before the fit, after it, and with itself left out of it.

    Summary errors count the peaks that are `sharp` and `used`; a peak not used was a gross outlier.
    """

    reference_cm1: float
    before_cm1: float | None
    after_cm1: float
    held_out_cm1: float | None
    sharp: bool
    used: bool


class Calibration(CalibrationFile):
    """The shift of each point of one detector, and the evidence for it.

    Errors are mean absolute errors over the standard's sharp bands. The held-out one also counts a lamp's
    lines. There is none before for bare pixels, and none held out for a lone band.
    """

    kind: Literal["wavenumber"] = "wavenumber"
    standard: str
    fit: str
    error_before_cm1: float | None
    error_after_cm1: float
    error_held_out_cm1: float | None
    tolerance_cm1: float
    valid_range_cm1: tuple[float, float]
    peaks: tuple[PeakReport, ...]
    lamp_lines: tuple[PeakReport, ...] = ()
    laser_nm: float | None = Field(gt=100, lt=3000)
    measured_laser_nm: float | None = None
    simulated: bool = False
    axis_unit: AxisUnit
    axis: tuple[float, ...] = Field(min_length=2, repr=False)
    shift_cm1: tuple[float, ...] = Field(repr=False)
    intensity: IntensityCalibration | None = None

    @model_validator(mode="after")
    def _check_axes(self) -> Self:
        if len(self.axis) != len(self.shift_cm1):
            raise ValueError("axis and shift_cm1 differ in length")
        steps = np.diff(self.shift_cm1)
        if not (np.diff(self.axis) > 0).all() or not ((steps > 0).all() or (steps < 0).all()):
            raise ValueError("the axis folds back on itself")
        if self.axis_unit == "nm" and self.laser_nm is None:
            raise ValueError("an axis in nm needs laser_nm")
        return self

    def apply(self, spectra: Spectra) -> Spectra:
        """The same points on the calibrated axis, in cm⁻¹. Spectra from another detector are refused.

        If this holds an intensity calibration, that is applied too.
        """
        shifted = spectra.replace(
            axis=self.shifts_for(spectra), axis_unit="cm-1", laser_nm=spectra.laser_nm or self.laser_nm
        )

        return self.intensity.apply(shifted) if self.intensity else shifted

    def with_intensity(self, intensity: IntensityCalibration | None) -> Self:
        """A copy that also applies `intensity`, which must be of the same spectrometer."""
        if intensity:
            check_same_laser(self.laser_nm, intensity.laser_nm, "the intensity calibration")
            check_same_dispersion(
                np.sort(self.shift_cm1), np.array(intensity.shift_cm1), "the intensity calibration"
            )
        return self.model_copy(update={"intensity": intensity})

    def shifts_for(self, spectra: Spectra) -> Floats:
        """The calibrated shift of each of the spectra's points, in their present order."""
        axis, shift_cm1 = np.array(self.axis), np.array(self.shift_cm1)
        check_same_laser(spectra.laser_nm, self.laser_nm, "the calibration")
        check_same_points(spectra.axis, spectra.axis_unit, axis, self.axis_unit, "the calibration")
        if np.array_equal(spectra.axis, axis):
            return shift_cm1
        # Points that the standard's file lacked keep the correction of the nearest one that it had.
        correction = shift_cm1 - rough_axis(axis, self.axis_unit, self.laser_nm)
        rough = rough_axis(spectra.axis, self.axis_unit, self.laser_nm)
        return np.asarray(rough + np.interp(spectra.axis, axis, correction))


def rough_axis(axis: Floats, unit: AxisUnit, laser_nm: float | None) -> Floats:
    """What a fit starts from: the instrument's own idea of the shift, or else pixel numbers."""
    return shift_from_wavelength(axis, laser_nm) if unit == "nm" and laser_nm else axis
