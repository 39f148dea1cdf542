"""Options of the commands that run or look after a station."""

from pathlib import Path
from typing import Annotated

import typer

Config = Annotated[Path | None, typer.Option(help="A station.toml, as `ramanlive init` writes it.")]
DataDir = Annotated[Path | None, typer.Option(help="The folder of the record and the tokens.")]
Port = Annotated[int | None, typer.Option(help="8470 by default; 0 takes any free port.")]
OfDemo = Annotated[bool, typer.Option("--demo", help="Use the demo's data folder.")]
SpectrometerUrl = Annotated[
    str | None, typer.Option(help="Such as qepro:COM3, folder:DIR, replay:FILE or sim:.")
]
LaserUrl = Annotated[str | None, typer.Option(help="Such as cobolt:COM4. Without it the laser is manual.")]
StageUrl = Annotated[str | None, typer.Option(help="Such as ms2000:COM5.")]


def data_folder(config: Path | None, data_dir: Path | None, demo: bool) -> Path:
    from ramanlive.station.settings import default_data_dir, load_settings

    return load_settings(
        config, data_dir=data_dir or (default_data_dir(demo=True) if demo else None)
    ).data_dir
