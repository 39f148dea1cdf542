"""Calibrate an axis on a Raman standard, with or without a neon lamp."""

from dataclasses import replace

import numpy as np

from ramanlive.arrays import Bools, Floats
from ramanlive.errors import CalibrationError, InputError
from ramanlive.processing.calibration.bands.positions import MeasuredBand, measure_bands, peaks_of
from ramanlive.processing.calibration.bands.recognition import recognise_anywhere, recognise_near
from ramanlive.processing.calibration.bands.standards import Standard, find_standard, neon_lines
from ramanlive.processing.calibration.curves import (
    Anchors,
    Curve,
    Fit,
    Form,
    choose_fit,
    corrections,
    dispersions,
)
from ramanlive.processing.calibration.detector import check_same_laser, check_same_points
from ramanlive.processing.calibration.file import Calibration, PeakReport, rough_axis
from ramanlive.spectra import Spectra, vacuum_wavenumber_cm1

DEFAULT_TOLERANCE_CM1 = 1.5
# For bare pixels the laser only sets the curvature expected, which the fit then adjusts.
_MIDDLING_LASER_NM = 650.0
# How far a laser may be from its nominal line: 1.4 nm at 532 nm.
_LASER_DOUBT_CM1 = 50.0


def calibrate(
    spectra: Spectra,
    standard: str | Standard,
    *,
    laser_nm: float | None = None,
    lamp: Spectra | None = None,
    tolerance_cm1: float | None = None,
) -> Calibration:
    """Find the standard's bands and fit the axis to them, or raise `CalibrationError`.

    Parameters
    ----------
    spectra
        One or more frames of the standard, on an approximate axis in cm⁻¹ or nm, or on bare pixels.
    standard
        A name from `STANDARDS`, or `Standard.from_peaks(...)`.
    laser_nm
        Needed for an axis in nm and with a lamp, unless the spectra carry it.
    lamp
        Frames of a neon lamp on the same detector.
    tolerance_cm1
        The largest held-out error to accept. By default 1.5, or half a pixel or a tenth of the bands'
        width where that is more.
    """
    material = find_standard(standard)
    check_tolerance(tolerance_cm1)
    if laser_nm is not None:
        spectra = spectra.replace(laser_nm=laser_nm)
    if spectra.laser_nm is None and (lamp is not None or spectra.axis_unit == "nm"):
        needs = "an axis in nm" if lamp is None else "a lamp"
        raise InputError(f"calibrating with {needs} needs the laser wavelength (--laser-nm)")

    lines: list[MeasuredBand]
    if lamp is None:
        bands, lines, lamp_offset_cm1 = _measure(spectra, material), [], 0.0
    else:
        bands, lines, lamp_offset_cm1 = _measure_with_lamp(spectra, material, lamp)
    anchors, fit = _fit(spectra, bands, lines)
    calibration = _report(spectra, material, bands + lines, anchors, fit, tolerance_cm1)
    if spectra.laser_nm is not None and lines:
        laser_cm1 = vacuum_wavenumber_cm1(spectra.laser_nm)
        ratio = laser_cm1 / (laser_cm1 + lamp_offset_cm1 - fit.curve.laser_error_cm1)
        calibration = calibration.model_copy(update={"measured_laser_nm": float(spectra.laser_nm * ratio)})
    _enforce_tolerance(calibration)
    return calibration


def check_lamp(lamp: Spectra) -> None:
    """Raise `CalibrationError` unless neon's lines are there."""
    if lamp.laser_nm is None:
        raise InputError("a lamp needs the laser wavelength (--laser-nm)")
    _measure(lamp, neon_lines(lamp.laser_nm))


def check_tolerance(tolerance_cm1: float | None) -> None:
    if tolerance_cm1 is not None and not 0 < tolerance_cm1 < np.inf:
        raise InputError(f"the tolerance must be a positive number of cm⁻¹, not {tolerance_cm1}")


def _rough(spectra: Spectra) -> Floats:
    return rough_axis(spectra.axis, spectra.axis_unit, spectra.laser_nm)


def _measure(spectra: Spectra, standard: Standard) -> list[MeasuredBand]:
    peaks = peaks_of(spectra, standard.name)
    if spectra.axis_unit == "pixel":
        match = recognise_anywhere(peaks, standard, spectra.laser_nm or _MIDDLING_LASER_NM)
        return _without_straggler(measure_bands(peaks, standard, match, spectra.axis))
    try:
        match = recognise_near(peaks, standard, _rough(spectra))
    except CalibrationError as error:
        if spectra.axis[0] in (0, 1) and (np.diff(spectra.axis) == 1).all():
            raise CalibrationError(
                f"{error}. If its axis counts pixels, say so (--axis-unit pixel)"
            ) from None
        raise
    return measure_bands(peaks, standard, match, _rough(spectra))


def _without_straggler(seen: list[MeasuredBand]) -> list[MeasuredBand]:
    """On bare pixels, a lone peak far above the rest could be any band, and the curve would bend to it."""
    shifts = [band.reference_cm1 for band in seen]
    if len(seen) > 5 and shifts[-1] - shifts[-2] > max(600, (shifts[-2] - shifts[0]) / 2):
        return seen[:-1]
    return seen


def _measure_with_lamp(
    spectra: Spectra, standard: Standard, lamp: Spectra
) -> tuple[list[MeasuredBand], list[MeasuredBand], float]:
    """The lamp gives a first axis, on which the standard shows how far off the nominal laser line is."""
    assert spectra.laser_nm is not None
    check_same_laser(lamp.laser_nm, spectra.laser_nm, "the standard's spectrum")
    check_same_points(spectra.axis, spectra.axis_unit, lamp.axis, lamp.axis_unit, "the lamp's spectrum")
    lines = _measure(lamp.replace(laser_nm=spectra.laser_nm), neon_lines(spectra.laser_nm))
    by_lamp = _fit(spectra, lines, [])[1].curve
    peaks = peaks_of(spectra, standard.name)
    match = recognise_near(peaks, standard, by_lamp.shift_cm1(_rough(spectra)), _LASER_DOUBT_CM1)
    bands = measure_bands(peaks, standard, match, _rough(spectra))
    offset_cm1 = -float(np.median(by_lamp.errors_cm1(_anchors(bands, []))))
    return bands, [replace(line, reference_cm1=line.reference_cm1 + offset_cm1) for line in lines], offset_cm1


def _anchors(bands: list[MeasuredBand], lines: list[MeasuredBand]) -> Anchors:
    columns = np.array([(seen.position, seen.reference_cm1, seen.sigma_cm1) for seen in bands + lines]).T
    return Anchors(columns[0], columns[1], columns[2], np.arange(columns.shape[1]) >= len(bands))


def _fit(spectra: Spectra, bands: list[MeasuredBand], lines: list[MeasuredBand]) -> tuple[Anchors, Fit]:
    anchors, rough, bare = _anchors(bands, lines), _rough(spectra), spectra.axis_unit == "pixel"
    sharp = np.array([seen.sharp for seen in bands + lines])
    forms: list[Form] = dispersions(rough, spectra.laser_nm or _MIDDLING_LASER_NM) if bare else corrections()

    def acceptable(curve: Curve, used: Bools) -> bool:
        steps = np.diff(curve.shift_cm1(rough))
        if bare:
            return bool((steps > 0).all() or (steps < 0).all())
        scored = _scored(sharp, used & ~anchors.from_lamp)
        before, after = anchors.x - anchors.shift_cm1, curve.errors_cm1(anchors)
        return bool((steps > 0).all() and np.abs(after[scored]).sum() <= np.abs(before[scored]).sum())

    return anchors, choose_fit(anchors, forms, acceptable)


def _scored(sharp: Bools, among: Bools) -> Bools:
    return sharp & among if (sharp & among).any() else among


def _report(
    spectra: Spectra,
    standard: Standard,
    seen: list[MeasuredBand],
    anchors: Anchors,
    fit: Fit,
    tolerance_cm1: float | None,
) -> Calibration:
    bare = spectra.axis_unit == "pixel"
    shift_cm1 = fit.curve.shift_cm1(_rough(spectra))
    reference = anchors.shift_cm1 - fit.curve.laser_error_cm1 * anchors.from_lamp
    after = fit.curve.errors_cm1(anchors)
    sharp = np.array([band.sharp for band in seen])
    scored = _scored(sharp, fit.used & ~anchors.from_lamp)
    tested = (scored | _scored(sharp, fit.used & anchors.from_lamp)) & ~np.isnan(fit.held_out_cm1)
    reports = [
        PeakReport(
            reference_cm1=reference[index],
            before_cm1=None if bare else anchors.x[index],
            after_cm1=reference[index] + after[index],
            held_out_cm1=_number(reference[index] + fit.held_out_cm1[index]),
            sharp=bool(sharp[index]),
            used=bool(fit.used[index]),
        )
        for index in range(len(anchors))
    ]
    band_count = int(np.sum(~anchors.from_lamp))
    resolvable_cm1 = np.median(
        np.array([max(band.point_cm1 / 2, band.width_cm1 / 10) for band in seen])[scored]
    )
    tolerance_cm1 = tolerance_cm1 or max(DEFAULT_TOLERANCE_CM1, float(resolvable_cm1))
    agreeing = fit.used & (np.abs(after) <= max(tolerance_cm1, np.abs(after[fit.used]).min()))
    # A broad band's top depends on the resolution, so it speaks against the fit only if that made it worse.
    worse = np.abs(after) > (np.inf if bare else np.abs(anchors.x - reference) + 1e-9)
    vouching = _longest_run(reference, agreeing, breaks=fit.used & ~agreeing & (sharp | worse))
    covered = np.clip(reference[vouching], shift_cm1.min(), shift_cm1.max())
    return Calibration(
        standard=standard.name,
        fit=fit.name,
        error_before_cm1=None if bare else np.abs(anchors.x - reference)[scored].mean(),
        error_after_cm1=np.abs(after[scored]).mean(),
        error_held_out_cm1=np.abs(fit.held_out_cm1[tested]).mean() if tested.any() else None,
        tolerance_cm1=tolerance_cm1,
        valid_range_cm1=(covered.min(), covered.max()),
        peaks=tuple(reports[:band_count]),
        lamp_lines=tuple(reports[band_count:]),
        laser_nm=spectra.laser_nm,
        simulated=spectra.simulated,
        axis_unit=spectra.axis_unit,
        axis=tuple(spectra.axis.tolist()),
        shift_cm1=tuple(shift_cm1.tolist()),
    )


def _longest_run(shift_cm1: Floats, agreeing: Bools, breaks: Bools) -> Bools:
    """The most agreeing peaks that have no break between them."""
    run = np.searchsorted(np.sort(shift_cm1[breaks]), shift_cm1)
    return np.asarray(agreeing & (run == np.bincount(run[agreeing]).argmax()))


def _number(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def _enforce_tolerance(calibration: Calibration) -> None:
    error_cm1 = max(calibration.error_held_out_cm1 or 0, calibration.error_after_cm1)
    if error_cm1 > calibration.tolerance_cm1:
        raise CalibrationError(
            f"the best fit to {calibration.standard} leaves an error of {error_cm1:.2f} cm⁻¹, past the "
            f"tolerance of {calibration.tolerance_cm1:.2f}: "
            "measure for longer, or use a standard with more bands"
        )
