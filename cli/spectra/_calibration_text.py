"""Calibrations and drift checks as text for a terminal."""

from ramanlive.processing.calibration import Drift, IntensityCalibration, PeakReport, Transfer
from ramanlive.processing.calibration.loading import AnyCalibration


def calibration_text(calibration: AnyCalibration) -> str:
    low, high = calibration.valid_range_cm1
    if isinstance(calibration, IntensityCalibration):
        return (
            f"Intensity on {calibration.standard}: valid from {low:.0f} to {high:.0f} cm⁻¹; points outside "
            f"are dropped. The glass's spectrum adds {calibration.relative_noise:.2%} noise."
        )
    if isinstance(calibration, Transfer):
        return (
            f"Transfer from {calibration.pairs} pairs, valid from {low:.0f} to {high:.0f} cm⁻¹. The bands "
            f"differ by {calibration.error_before:.1%} before, and {calibration.error_held_out:.1%} held out."
        )
    errors = {
        "before": calibration.error_before_cm1,
        "after": calibration.error_after_cm1,
        "held out": calibration.error_held_out_cm1,
    }
    lines = [
        f"{'Band':>8}{'Before':>10}{'After':>10}{'Held out':>10}   (errors in cm⁻¹)",
        *(_row(peak, "") for peak in calibration.peaks),
        *(_row(line, "neon") for line in calibration.lamp_lines),
        f"Axis on {calibration.standard}, fit: {calibration.fit}. Mean error over sharp bands: "
        + ", ".join(f"{error:.2f} {when}" for when, error in errors.items() if error is not None)
        + f" (tolerance {calibration.tolerance_cm1:.2f} cm⁻¹).",
        f"Valid from {low:.0f} to {high:.0f} cm⁻¹; the rest of the axis is not checked by any band."
        if high > low
        else "One band fixes an offset, never the dispersion.",
    ]
    if calibration.measured_laser_nm:
        lines.append(f"The laser line is at {calibration.measured_laser_nm:.2f} nm.")
    if calibration.intensity:
        lines.append(calibration_text(calibration.intensity))
    return "\n".join(lines)


def drift_text(drift: Drift) -> str:
    rows = [
        f"{peak.reference_cm1:8.1f}{peak.measured_cm1 - peak.reference_cm1:+10.2f}"
        + ("" if peak.counted else "   not counted")
        for peak in drift.peaks
    ]
    verdict = (
        f"{'Passed' if drift.passed else 'Failed, so calibrate again'}: offset {drift.offset_cm1:+.2f}, "
        f"mean error {drift.error_cm1:.2f}, tolerance {drift.tolerance_cm1:.2f} cm⁻¹."
    )
    return "\n".join([f"{'Band':>8}{'Error':>10}", *rows, verdict])


def _row(peak: PeakReport, source: str) -> str:
    readings = (peak.before_cm1, peak.after_cm1, peak.held_out_cm1)
    errors = "".join(
        f"{'-':>10}" if read is None else f"{read - peak.reference_cm1:+10.2f}" for read in readings
    )
    remark = "outlier, not used" if not peak.used else "" if peak.sharp else "not sharp"
    return f"{peak.reference_cm1:8.1f}{errors}   {', '.join(filter(None, (source, remark)))}".rstrip()
