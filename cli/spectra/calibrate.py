"""`ramanlive calibrate`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ramanlive.cli._options import with_data_options
from ramanlive.cli._output import JsonFlag, check_distinct, print_json
from ramanlive.errors import InputError
from ramanlive.files import replacing
from ramanlive.formats import DataOptions, listed_shifts_cm1, read
from ramanlive.spectra import Spectra

if TYPE_CHECKING:
    from ramanlive.processing.calibration import Calibration, Certificate, Standard
    from ramanlive.processing.calibration.loading import AnyCalibration

# The point-by-point tables stay in the file, and out of the printed report.
_TABLES = {
    "axis": True,
    "shift_cm1": True,
    "factor": True,
    "offset_cm1": True,
    "intensity": {"shift_cm1", "factor"},
}


@partial(with_data_options, names=("laser_nm", "axis_unit"))
def command(
    file: Annotated[Path, typer.Argument(help="One or more frames of the standard.")],
    standard: Annotated[
        str | None,
        typer.Option(
            help="polystyrene, paracetamol, cyclohexane, benzonitrile, naphthalene, acetonitrile, calcite or "
            "silicon; for intensity, SRM2241, SRM2242a, SRM2245 or SRM2246a."
        ),
    ] = None,
    peaks: Annotated[
        str | None,
        typer.Option(help="Your own standard: shifts as 620.9,1001.4,... or a file of one per line."),
    ] = None,
    curve: Annotated[Path | None, typer.Option(help="Your own glass: a file of its certified curve.")] = None,
    transfer_to: Annotated[
        Path | None,
        typer.Option(help="The same samples, in the same order, on the instrument that the model knows."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="The calibration file to write.")
    ] = None,
    lamp: Annotated[Path | None, typer.Option(help="A neon lamp's spectrum from the same detector.")] = None,
    tolerance_cm1: Annotated[
        float | None, typer.Option("--tolerance", help="Largest error to accept, in cm⁻¹. Usually 1.5.")
    ] = None,
    earlier_file: Annotated[
        Path | None,
        typer.Option(
            "--calibration", help="Keep this file's other half, so one file corrects axis and intensity."
        ),
    ] = None,
    check: Annotated[
        Path | None,
        typer.Option(help="Only measure the drift from this calibration; exit 1 past the tolerance."),
    ] = None,
    as_json: JsonFlag = False,
    *,
    options: DataOptions,
) -> None:
    """Calibrate the axis on a Raman standard, or intensities on a certified glass, or make a transfer."""
    from ramanlive.cli.spectra._calibration_text import calibration_text
    from ramanlive.processing.calibration import (
        Calibration,
        Certificate,
        Transfer,
        calibrate,
        fit_transfer,
        load_calibration,
    )

    read_frames = partial(read, options=options)

    if transfer_to and (standard or peaks or curve or lamp or check or earlier_file or tolerance_cm1):
        raise InputError("--transfer-to takes two files of calibrated spectra, and only -o beside them")
    reference = read_frames(transfer_to) if transfer_to else _reference(standard, peaks, curve)
    if isinstance(reference, Certificate) and (lamp or check or tolerance_cm1 is not None):
        raise InputError("--lamp, --check and --tolerance go with a Raman standard, not with a glass")
    if check and not isinstance(reference, Certificate | Spectra):
        if output or lamp or earlier_file:
            raise InputError("--check writes nothing: leave out -o, --lamp and --calibration")
        return _check(read_frames(file), reference, check, tolerance_cm1, as_json=as_json)
    if output is None:
        raise InputError("give the calibration file to write: -o CAL.json")
    check_distinct([file, lamp, curve, transfer_to], [output])

    earlier = load_calibration(earlier_file) if earlier_file else None
    result: AnyCalibration
    if isinstance(earlier, Transfer):
        raise InputError(f"{earlier_file} is a transfer, which stays a file of its own")
    if isinstance(reference, Spectra):
        result = fit_transfer(read_frames(file), reference)
    elif isinstance(reference, Certificate):
        result = _on_glass(
            read_frames(file), reference, earlier if isinstance(earlier, Calibration) else None
        )
    else:
        lamp_frames = read_frames(lamp) if lamp else None
        result = calibrate(read_frames(file), reference, lamp=lamp_frames, tolerance_cm1=tolerance_cm1)
        result = result.with_intensity(earlier.intensity if isinstance(earlier, Calibration) else earlier)
    _refuse_to_lose_a_half(output, result)
    with replacing(output) as scratch:
        scratch.write_text(result.model_dump_json(indent=1) + "\n", encoding="utf-8")
    if as_json:
        return print_json(result.model_dump(exclude=_TABLES))  # type: ignore[arg-type]
    return print(f"{calibration_text(result)}\nWrote {output}")


def _reference(standard: str | None, peaks: str | None, curve: Path | None) -> "Standard | Certificate":
    from ramanlive.processing import calibration

    if [standard, peaks, curve].count(None) != 2:
        raise InputError("say what was measured with one of --standard, --peaks and --curve")
    if curve is not None:
        return calibration.Certificate.from_curve(read(curve, axis_unit="cm-1"), curve.stem)
    if standard is None:
        return calibration.Standard.from_peaks(listed_shifts_cm1(peaks or ""))
    if calibration.names_a_glass(standard):
        return calibration.find_certificate(standard)
    return calibration.find_standard(standard)


def _on_glass(
    glass: Spectra, certificate: "Certificate", wavenumber: "Calibration | None"
) -> "AnyCalibration":
    from ramanlive.processing.calibration import calibrate_intensity

    if wavenumber is None:
        return calibrate_intensity(glass, certificate)
    try:
        glass = wavenumber.with_intensity(None).apply(glass)
    except InputError:
        # A grating may have moved between the two files. The glass's curve is so broad that its own axis
        # serves, and `with_intensity` still refuses another spectrometer.
        if glass.axis_unit != "cm-1":
            raise
    return wavenumber.with_intensity(calibrate_intensity(glass, certificate))


def _refuse_to_lose_a_half(output: Path, result: "AnyCalibration") -> None:
    from ramanlive.processing.calibration import Calibration, load_calibration

    def halves(calibration: "AnyCalibration") -> set[str]:
        both = isinstance(calibration, Calibration) and calibration.intensity
        return {"wavenumber", "intensity"} if both else {calibration.kind}

    try:
        lost = halves(load_calibration(output)) - halves(result)
    except (InputError, OSError):
        return
    if lost:
        raise InputError(
            f"{output} holds the {lost.pop()} calibration, which would be lost: "
            f"keep it with --calibration {output}, or write another file"
        )


def _check(
    spectra: Spectra, standard: "Standard", path: Path, tolerance_cm1: float | None, *, as_json: bool
) -> None:
    from ramanlive.cli.spectra._calibration_text import drift_text
    from ramanlive.processing.calibration import Calibration, check_drift, load_calibration

    calibration = load_calibration(path)
    if not isinstance(calibration, Calibration):
        raise InputError(f"{path} is no calibration of the axis, so it has none to check")
    drift = check_drift(spectra, standard, calibration, tolerance_cm1=tolerance_cm1)
    if as_json:
        print_json(drift.model_dump())
    else:
        print(drift_text(drift))
    if not drift.passed:
        raise typer.Exit(1)
