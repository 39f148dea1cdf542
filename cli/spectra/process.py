"""`ramanlive process`: calibrate and preprocess files into one table."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from ramanlive.cli._options import recipe_from, with_data_options
from ramanlive.cli._output import JsonFlag, check_distinct, note, print_json
from ramanlive.errors import naming
from ramanlive.formats import DataOptions, UnlikeChunks, read, read_each, write
from ramanlive.spectra import Spectra

_STEPS_HELP = "Steps by name, such as despike,crop:600:1800,savgol:width_cm1=12,arpls,vector."


@with_data_options
def command(
    files: Annotated[list[Path], typer.Argument(help="Files of spectra, folders, zip archives or sheets.")],
    output: Annotated[Path, typer.Option("-o", "--output", help="A .csv table, or .jdx for JCAMP-DX.")],
    steps: Annotated[str | None, typer.Option(help=_STEPS_HELP)] = None,
    recipe: Annotated[Path | None, typer.Option(help="Steps as a TOML file.")] = None,
    calibration: Annotated[Path | None, typer.Option(help="A file from `ramanlive calibrate`.")] = None,
    as_json: JsonFlag = False,
    *,
    options: DataOptions,
) -> None:
    """Apply a calibration and preprocessing steps: only those given."""
    from ramanlive.processing import Recipe
    from ramanlive.processing.batch import Batch, mark_clipping
    from ramanlive.processing.calibration import load_calibration

    def read_reference(path: str) -> Spectra:
        check_distinct([Path(path)], [output])
        return read(path, laser_nm=options.laser_nm)

    check_distinct([*files, recipe, calibration], [output])
    chosen = recipe_from(steps, recipe, read_reference) or Recipe(steps=())
    calibrated = load_calibration(calibration) if calibration else None

    def chunks() -> Iterator[Spectra]:
        for path, chunk, _ in read_each(files, options, target_as="label"):
            with naming(path):
                if calibrated:
                    chunk = calibrated.apply(mark_clipping(chunk))
                elif chosen.needs_shifts or (options.laser_nm and chunk.axis_unit == "nm"):
                    chunk = chunk.replace(axis=chunk.shift_cm1, axis_unit="cm-1")
            if len(files) > 1:
                chunk = chunk.replace(columns={"file": [str(path)] * len(chunk)} | chunk.columns)
            yield chunk

    batch = Batch(chosen, chunks)
    try:
        write(output, batch.results(survey=False))
    except UnlikeChunks:
        write(output, batch.results(survey=True))
    summary = batch.summary
    if calibrated:
        low, high = calibrated.valid_range_cm1
        if summary.axis_range[0] < low or summary.axis_range[1] > high:
            note(
                f"The calibration was checked from {low:.0f} to {high:.0f} cm⁻¹. Beyond that it is less sure."
            )
    for code, count in summary.refused.items():
        note(f"{count} of {summary.spectra} spectra are marked as refused ({code}). {batch.messages[code]}")
    if as_json:
        return print_json(summary)
    if summary.repaired_pixels:
        note(f"Repaired {summary.repaired_pixels} pixels in {summary.repaired_spectra} spectra.")
    return note(f"Wrote {summary.spectra} x {summary.points} points ({summary.axis_unit}) to {output}")
