from pathlib import Path
from typing import Annotated

import typer

from ramanlive.errors import InputError
from ramanlive.files import replacing


def command(file: Annotated[Path, typer.Argument(help="The file to write.")] = Path("station.toml")) -> None:
    """Write a commented station.toml to edit."""
    from ramanlive.station.settings_template import template

    if file.exists():
        raise InputError(f"{file} already exists: edit it, or give another name")
    with replacing(file) as scratch:
        scratch.write_text(template(), encoding="utf-8")
    print(f"Wrote {file}. Edit it, then run: ramanlive doctor --config {file}")
