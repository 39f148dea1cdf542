"""Make a second instrument's spectra look like those of the instrument that a model was trained on.

Only what belongs to an instrument is fitted: its axis, resolution and response. So a few standards are
enough, and the result holds for any sample, exposure and fluorescence.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, Self

import numpy as np
from numpy.polynomial.legendre import legval
from pydantic import Field, model_validator

from ramanlive.arrays import Bools, Floats
from ramanlive.errors import CalibrationError, InputError
from ramanlive.processing._resampling import resample
from ramanlive.processing.calibration.detector import check_same_dispersion, check_same_laser
from ramanlive.processing.calibration.stored import CalibrationFile
from ramanlive.processing.pairs import MIN_PAIRS, check_pairing, held_out
from ramanlive.processing.pipeline import Pipeline
from ramanlive.processing.recipe import Recipe
from ramanlive.spectra import Spectra

MAX_PAIRS = 200
MAX_OFFSET_CM1 = 20.0
MAX_HELD_OUT_ERROR = 0.5
MIN_SHARED_CM1 = 200.0
# Bands are compared after this smoothing, and without anything wider than the second figure.
_SMOOTHING_CM1, _BACKGROUND_CM1 = 3.0, 200.0
_MAX_GRID_POINTS = 2048
# The parameters: Legendre terms of the offset in cm⁻¹, the blur's variance in cm⁻², and Legendre terms of
# the response's logarithm. Each has a usual size, towards which it is held where the bands say little.
_OFFSET, _BLUR, _RESPONSE = slice(0, 3), 3, slice(4, 8)
_USUAL_SIZE = np.array([10.0, 5.0, 1.0, 20.0, 1.0, 0.5, 0.2, 0.1])
_HOLD = 0.01


class Transfer(CalibrationFile):
    """What to add to the axis, and to multiply counts by, at each shift of this instrument.

    The errors are the difference between the two instruments' bands, as a share of their size. `blur_cm1` is
    the standard deviation of the blur to add. If negative, this instrument is the blurrier, and stays so.
    """

    kind: Literal["transfer"] = "transfer"
    pairs: int
    error_before: float
    error_held_out: float
    valid_range_cm1: tuple[float, float]
    blur_cm1: float = Field(ge=-100, le=100)
    laser_nm: float | None
    takes_intensity_corrected: bool | None
    gives_intensity_corrected: bool | None
    simulated: bool = False
    shift_cm1: tuple[float, ...] = Field(min_length=2, repr=False)
    offset_cm1: tuple[float, ...] = Field(repr=False)
    factor: tuple[float, ...] = Field(repr=False)

    @model_validator(mode="after")
    def _check_curves(self) -> Self:
        if not len(self.shift_cm1) == len(self.offset_cm1) == len(self.factor) or min(self.factor) <= 0:
            raise ValueError("it needs an offset and a positive factor for each shift")
        if min(np.diff(self.shift_cm1)) <= 0 or min(np.diff(np.add(self.shift_cm1, self.offset_cm1))) <= 0:
            raise ValueError("the axis folds back on itself")
        return self

    def apply(self, spectra: Spectra) -> Spectra:
        """The same points, as the other instrument would have measured them."""
        shift_cm1, known_cm1, intensity = spectra.shift_cm1, np.array(self.shift_cm1), spectra.intensity
        check_same_laser(spectra.laser_nm, self.laser_nm, "the transfer")
        check_same_dispersion(shift_cm1, known_cm1, "the transfer")
        if {spectra.intensity_corrected, self.takes_intensity_corrected} == {True, False}:
            made = "with" if self.takes_intensity_corrected else "without"
            raise InputError(f"the transfer was made {made} intensity calibration: make it again")
        if self.blur_cm1 > 0:
            # A cosmic ray must stay sharp, or the model's despiking would take it for a band.
            despiked = _despiker(shift_cm1.tobytes()).apply(Spectra(shift_cm1, intensity)).resampled
            blurred = _blur(despiked, self.blur_cm1 / np.median(np.diff(shift_cm1)))
            intensity = intensity + np.nan_to_num(blurred - despiked)
        return spectra.replace(
            axis=shift_cm1 + np.interp(shift_cm1, known_cm1, self.offset_cm1),
            axis_unit="cm-1",
            intensity=intensity * np.interp(shift_cm1, known_cm1, self.factor),
            intensity_corrected=self.gives_intensity_corrected,
        )


def fit_transfer(source: Spectra, target: Spectra) -> Transfer:
    """From the same samples on this instrument (`source`) and the model's, or raise `CalibrationError`.

    Rows pair in order. Three or more standards that span the range will do, or samples that clearly differ.
    """
    if len(source) != len(target) or not MIN_PAIRS <= len(source) <= MAX_PAIRS:
        raise CalibrationError(
            f"a transfer needs the same {MIN_PAIRS} to {MAX_PAIRS} samples from both instruments, "
            f"not {len(source)} and {len(target)}"
        )
    check_same_laser(source.laser_nm, target.laser_nm, "the other instrument")
    for spectra in (source, target):
        saturated = False if spectra.saturated is None else spectra.saturated
        bad = (saturated | ~np.isfinite(spectra.intensity)).any(axis=1) | (np.ptp(spectra.intensity, 1) == 0)
        if bad.any():
            raise CalibrationError(
                f"pair {bad.argmax() + 1} is saturated, flat or has gaps: measure it again"
            )
    pairs = _Pairs.of(source, target)

    def predict(left_out: Bools) -> Floats:
        return pairs.mapped(pairs.fit(~left_out), left_out)

    everything = np.ones(len(source), dtype=bool)
    wanted, mapped = pairs.bands(pairs.target), held_out(len(source), predict)
    check_pairing(mapped, wanted)
    before, after = (
        float(np.sqrt(np.square(bands - wanted).sum(axis=1).mean()))
        for bands in (pairs.mapped(np.zeros(_USUAL_SIZE.size), everything), mapped)
    )
    if after >= before or after > MAX_HELD_OUT_ERROR:
        raise CalibrationError(
            f"the transfer does not help enough: on held-out pairs, the bands differ by {after:.0%} with it "
            f"and {before:.0%} without. If the instruments do differ, measure more samples, and for longer"
        )
    fitted, shift_cm1 = pairs.fit(everything), source.shift_cm1
    return Transfer(
        pairs=len(source),
        error_before=before,
        error_held_out=after,
        valid_range_cm1=pairs.banded_cm1,
        blur_cm1=np.sign(fitted[_BLUR]) * np.sqrt(abs(fitted[_BLUR])),
        laser_nm=source.laser_nm or target.laser_nm,
        takes_intensity_corrected=source.intensity_corrected,
        gives_intensity_corrected=target.intensity_corrected,
        simulated=source.simulated,
        shift_cm1=tuple(shift_cm1.tolist()),
        offset_cm1=tuple(pairs.curve(fitted[_OFFSET], shift_cm1).tolist()),
        factor=tuple(np.exp(pairs.curve(np.r_[0, fitted[_RESPONSE]], shift_cm1)).tolist()),
    )


@dataclass(frozen=True)
class _Pairs:
    """Both instruments' spectra on one even grid, without their backgrounds."""

    grid_cm1: Floats
    source: Floats
    target: Floats
    banded_cm1: tuple[float, float]

    @classmethod
    def of(cls, source: Spectra, target: Spectra) -> Self:
        from scipy.signal import savgol_filter

        axes = source.shift_cm1, target.shift_cm1
        low, high = max(axis[0] for axis in axes), min(axis[-1] for axis in axes)
        if high - low < MIN_SHARED_CM1:
            raise CalibrationError(f"the two instruments share less than {MIN_SHARED_CM1:g} cm⁻¹")
        grid = np.linspace(low, high, min(int(high - low), _MAX_GRID_POINTS))
        window = min(int(_BACKGROUND_CM1 / (grid[1] - grid[0])), grid.size - 1) | 1
        on_grid = [resample(each, grid).intensity for each in (source, target)]
        here, there = (rows - savgol_filter(rows, window, 2) for rows in on_grid)
        share = np.cumsum(np.square(there / np.linalg.norm(there, axis=1)[:, None]).mean(axis=0))
        first, last = np.interp([0.005, 0.995], share, grid)
        return cls(grid, here, there, (float(first), float(last)))

    def curve(self, terms: Floats, shift_cm1: Floats) -> Floats:
        """Past the outermost bands nothing is known but the overall slope, which soon levels off."""
        low, high = self.banded_cm1
        place = (2 * shift_cm1 - low - high) / (high - low)
        within = np.clip(place, -1, 1)
        return np.asarray(legval(within, terms) + terms[1] * np.tanh(place - within))

    def bands(self, rows: Floats, extra_variance: float = 0.0) -> Floats:
        """Smoothed, and of length 1: how bright a sample was on the day is not the instrument's."""
        sigma_cm1 = np.sqrt(_SMOOTHING_CM1**2 + max(extra_variance, 0))
        smooth = _blur(rows, sigma_cm1 / (self.grid_cm1[1] - self.grid_cm1[0]))
        return np.asarray(smooth / np.linalg.norm(smooth, axis=1)[:, None])

    def mapped(self, parameters: Floats, rows: Bools) -> Floats:
        grid = self.grid_cm1
        moved_cm1 = grid + self.curve(parameters[_OFFSET], grid)
        scaled = self.source[rows] * np.exp(self.curve(np.r_[0, parameters[_RESPONSE]], grid))
        smooth = self.bands(scaled, parameters[_BLUR])
        moved = np.array([np.interp(grid, moved_cm1, row) for row in smooth])
        return np.asarray(moved / np.linalg.norm(moved, axis=1)[:, None])

    def fit(self, rows: Bools) -> Floats:
        from scipy.optimize import least_squares

        def misfit(parameters: Floats) -> Floats:
            difference = self.mapped(parameters, rows) - self.bands(self.target[rows], -parameters[_BLUR])
            return np.asarray(np.r_[difference.ravel(), _HOLD * parameters / _USUAL_SIZE])

        starts = np.outer(np.linspace(-MAX_OFFSET_CM1, MAX_OFFSET_CM1, 11), np.eye(_USUAL_SIZE.size)[0])
        start = min(starts, key=lambda parameters: float(np.linalg.norm(misfit(parameters))))
        limit = 4 * _USUAL_SIZE
        return np.asarray(
            least_squares(misfit, start, x_scale=_USUAL_SIZE, bounds=(-limit, limit), ftol=1e-4).x
        )


def _blur(rows: Floats, sigma_points: float) -> Floats:
    """The discrete Gaussian, which has the stated variance even when that is under one point."""
    from scipy.ndimage import convolve1d
    from scipy.special import ive

    reach = int(4 * sigma_points) + 2
    kernel = ive(np.arange(-reach, reach + 1), sigma_points**2)
    return np.asarray(convolve1d(rows, kernel / kernel.sum(), axis=1, mode="nearest"))


@lru_cache(4)
def _despiker(axis: bytes) -> Pipeline:
    return Pipeline(Recipe.from_names("despike"), np.frombuffer(axis))
