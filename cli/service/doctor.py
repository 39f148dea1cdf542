import typer

from ramanlive.cli._output import JsonFlag, print_json
from ramanlive.cli.service._options import Config, DataDir, LaserUrl, SpectrometerUrl, StageUrl


def command(
    config: Config = None,
    spectrometer: SpectrometerUrl = None,
    laser: LaserUrl = None,
    stage: StageUrl = None,
    data_dir: DataDir = None,
    as_json: JsonFlag = False,
) -> None:
    """Try the configured devices, and say what is wrong and what to try. Exit 1 if anything is."""
    from ramanlive.station.doctor import Doctor
    from ramanlive.station.settings import load_settings

    settings = load_settings(config, spectrometer=spectrometer, laser=laser, stage=stage, data_dir=data_dir)
    findings = []
    for finding in Doctor(settings).examine():
        findings.append(finding)
        if not as_json:
            print(f"{'ok' if finding.ok else 'PROBLEM':8}{finding.part}: {finding.message}", flush=True)
    if as_json:
        print_json({"findings": findings})
    raise typer.Exit(0 if all(finding.ok for finding in findings) else 1)
