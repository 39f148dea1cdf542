from pathlib import Path
from typing import Annotated

import typer

from ramanlive.cli._output import note
from ramanlive.cli.service._options import Config, DataDir, LaserUrl, Port, SpectrometerUrl, StageUrl


def command(
    context: typer.Context,
    config: Config = None,
    spectrometer: SpectrometerUrl = None,
    laser: LaserUrl = None,
    stage: StageUrl = None,
    model: Annotated[Path | None, typer.Option(help="The model file to activate.")] = None,
    laser_nm: Annotated[
        float | None, typer.Option(help="The laser's wavelength, unless it reports it.")
    ] = None,
    max_power_mw: Annotated[
        float | None, typer.Option(help="The most that the laser may be armed with.")
    ] = None,
    port: Port = None,
    data_dir: DataDir = None,
) -> None:
    """Run the station: the REST API and the bench page."""
    from ramanlive.station.bench.laser_at_start import turn_off_first

    if trouble := turn_off_first(config, laser):
        note(f"The laser could not be told off, and may be on: {trouble}")

    from ramanlive.api.server import Server, reserve_port, service_process
    from ramanlive.station.settings import load_settings
    from ramanlive.station.station import Station

    settings = load_settings(**context.params | {"config": config})
    with reserve_port(settings) as listener, service_process(), Station(settings) as station:

        def ready(link: str) -> None:
            print(f"Bench page: {link}\nRecord: {settings.data_dir}", flush=True)
            if obstacle := station.not_ready_reason():
                print(f"Not ready to scan: {obstacle}", flush=True)

        Server(station, listener, ready).run_until_stopped()
