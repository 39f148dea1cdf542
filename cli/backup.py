from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from ramanlive.cli._service import Config, DataDir, OfDemo, data_folder
from ramanlive.errors import InputError


def command(
    folder: Annotated[Path, typer.Argument(help="A new data folder, which `verify` and `serve` can open.")],
    config: Config = None,
    data_dir: DataDir = None,
    demo: OfDemo = False,
) -> None:
    """Copy the whole record, also during a scan. Tokens are not copied."""
    from ramanlive.station.store.database import FILE_NAME, Reader

    if (folder / FILE_NAME).exists():
        raise InputError(f"{folder} already holds a record: choose a new folder")
    with closing(Reader(data_folder(config, data_dir, demo))) as reader:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        reader.copy_to(folder / FILE_NAME)
    print(f"Copied to {folder}")
