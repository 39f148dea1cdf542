from pathlib import Path
from typing import Annotated

import typer

from ramanlive.cli._output import JsonFlag, note, print_json
from ramanlive.cli.service._options import Config, DataDir, LaserUrl, SpectrometerUrl, StageUrl


def command(
    config: Config = None,
    spectrometer: SpectrometerUrl = None,
    laser: LaserUrl = None,
    stage: StageUrl = None,
    data_dir: DataDir = None,
    record: Annotated[
        Path | None,
        typer.Option(help="Save the bytes exchanged with each device, to send to the developers."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Try the configured devices, and say what is wrong and what to try. Exit 1 if anything is."""
    from ramanlive.station.doctor import Doctor
    from ramanlive.station.settings import load_settings

    settings = load_settings(config, spectrometer=spectrometer, laser=laser, stage=stage, data_dir=data_dir)
    doctor, findings = Doctor(settings, record=record is not None), []
    for finding in doctor.examine():
        findings.append(finding)
        if not as_json:
            print(f"{'ok' if finding.ok else 'PROBLEM':8}{finding.part}: {finding.message}", flush=True)
    if as_json:
        print_json({"findings": findings})
    if record:
        (saved := doctor.recorded(findings)).save(record)
        note(f"Saved the traffic of {', '.join(saved.traffic) or 'no device'} in {record}")
    raise typer.Exit(0 if all(finding.ok for finding in findings) else 1)
