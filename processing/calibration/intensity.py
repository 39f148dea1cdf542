"""Correct for the instrument's response, as measured on a glass whose true spectrum is certified."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ramanlive.arrays import Bools, Floats
from ramanlive.errors import CalibrationError, InputError
from ramanlive.processing.calibration.bands.peaks import abrupt_runs, bridge, local_noise
from ramanlive.processing.calibration.bands.positions import one_spectrum
from ramanlive.processing.calibration.certificates import Certificate, find_certificate
from ramanlive.processing.calibration.detector import check_same_dispersion, check_same_laser
from ramanlive.processing.calibration.stored import CalibrationFile
from ramanlive.spectra import Spectra

_MIN_SIGNAL_TO_NOISE = 10.0
_MIN_RESPONSE = 0.01
_BAND_CM1 = 100.0
_HUMP_CM1 = 500.0


class IntensityCalibration(CalibrationFile):
    """What to multiply counts by at each shift. The scale is arbitrary: the median factor is 1."""

    kind: Literal["intensity"] = "intensity"
    standard: str
    laser_nm: float | None
    simulated: bool = False
    valid_range_cm1: tuple[float, float]
    relative_noise: float
    shift_cm1: tuple[float, ...] = Field(min_length=2, repr=False)
    factor: tuple[float, ...] = Field(repr=False)

    @model_validator(mode="after")
    def _check_curve(self) -> Self:
        if (
            len(self.factor) != len(self.shift_cm1)
            or min(self.factor) <= 0
            or min(np.diff(self.shift_cm1)) <= 0
        ):
            raise ValueError("it needs one positive factor for each of a rising row of shifts")
        return self

    def apply(self, spectra: Spectra) -> Spectra:
        """Corrected spectra in cm⁻¹, from dark-subtracted ones. Drops points outside the valid range."""
        if spectra.intensity_corrected:
            raise InputError("the spectra are already corrected for the instrument's response")
        shift_cm1, known_cm1 = spectra.shift_cm1, np.array(self.shift_cm1)
        check_same_laser(spectra.laser_nm, self.laser_nm, "the intensity calibration")
        check_same_dispersion(shift_cm1, known_cm1, "the intensity calibration")
        inside = (shift_cm1 >= known_cm1[0]) & (shift_cm1 <= known_cm1[-1])
        return spectra.replace(
            axis=shift_cm1[inside],
            axis_unit="cm-1",
            intensity=spectra.intensity[:, inside] * np.interp(shift_cm1[inside], known_cm1, self.factor),
            saturated=None if spectra.saturated is None else spectra.saturated[:, inside],
            laser_nm=spectra.laser_nm or self.laser_nm,
            intensity_corrected=True,
        )


def calibrate_intensity(spectra: Spectra, certificate: str | Certificate | Spectra) -> IntensityCalibration:
    """From dark-subtracted frames of the glass on a calibrated axis, or raise `CalibrationError`.

    `certificate` is a name from `CERTIFICATES`, or the certified curve as one spectrum.
    """
    glass = find_certificate(certificate)
    if spectra.intensity_corrected:
        raise CalibrationError("this spectrum is already corrected for the response: use the raw one")
    check_same_laser(spectra.laser_nm, glass.laser_nm, glass.name)
    counts, shift_cm1 = one_spectrum(spectra, glass.name), spectra.shift_cm1
    certified = (shift_cm1 >= glass.range_cm1[0]) & (shift_cm1 <= glass.range_cm1[1])
    if certified.sum() < 32:
        raise CalibrationError(
            f"{glass.name} is certified from %g to %g cm⁻¹, which this axis misses" % glass.range_cm1
        )
    counts, shift_cm1 = counts[certified], shift_cm1[certified]
    noise = local_noise(counts)
    counts = bridge(counts, abrupt_runs(counts, noise))
    smooth = _running_median(counts, shift_cm1, _BAND_CM1)
    true = glass.relative_intensity(shift_cm1)
    response = smooth / np.where(true > 0, true, np.inf)
    lit = (smooth > _MIN_SIGNAL_TO_NOISE * noise) & (counts > 0)
    usable = _longest_run(lit & (response > _MIN_RESPONSE * np.percentile(response, 90)))
    if usable.sum() < 0.3 * counts.size or np.ptp(smooth) <= _MIN_SIGNAL_TO_NOISE * np.median(noise):
        raise CalibrationError(
            f"this spectrum has no strong, broad glow like {glass.name}'s: check the sample and the light"
        )
    flagged = spectra.saturated is not None and spectra.saturated[:, certified].any()
    if flagged or np.sum(counts == counts.max()) >= max(5, counts.size // 200):
        raise CalibrationError(f"the {glass.name} spectrum is saturated: shorten the exposure")
    _refuse_bands(glass.name, shift_cm1[usable], counts[usable], noise[usable])

    # The glass has no lines, so whatever narrow thing is left is a faint cosmic ray.
    local = _running_median(counts, shift_cm1, 0)
    counts = np.where(counts - local > np.maximum(6 * noise, 0.03 * local), local, counts)
    shift_cm1, factor = shift_cm1[usable], true[usable] / counts[usable]
    return IntensityCalibration(
        standard=glass.name,
        laser_nm=spectra.laser_nm or glass.laser_nm,
        simulated=spectra.simulated,
        valid_range_cm1=(shift_cm1[0], shift_cm1[-1]),
        relative_noise=np.median(noise[usable] / smooth[usable]),
        shift_cm1=tuple(shift_cm1.tolist()),
        factor=tuple((factor / np.median(factor)).tolist()),
    )


def _refuse_bands(name: str, shift_cm1: Floats, counts: Floats, noise: Floats) -> None:
    """A detector's fringes swing both ways. Bands, and the humps of ordinary glass, only rise."""
    for window_cm1, tallest in ((_BAND_CM1, 0.05), (_HUMP_CM1, 0.25)):
        smooth = _running_median(counts, shift_cm1, window_cm1)
        rise = (counts - smooth - 4 * noise) / smooth
        if rise.max() > tallest + 1.5 * np.percentile(1 - counts / smooth, 98):
            raise CalibrationError(
                f"this is not {name}: it has a band at {shift_cm1[np.argmax(rise)]:.0f} cm⁻¹. "
                "Check the sample, and shut out room light"
            )


def _running_median(counts: Floats, shift_cm1: Floats, window_cm1: float) -> Floats:
    from scipy.ndimage import median_filter

    points = max(9, round(window_cm1 / np.diff(shift_cm1).mean())) | 1
    return np.asarray(median_filter(counts, points, mode="nearest"))


def _longest_run(mask: Bools) -> Bools:
    run = np.cumsum(~mask)
    return np.asarray(mask & (run == np.argmax(np.bincount(run, mask))))
