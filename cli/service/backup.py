from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from ramanlive.cli.service._options import Config, DataDir, OfDemo, data_folder
from ramanlive.errors import InputError


def command(
    folder: Annotated[Path, typer.Argument(help="A new data folder, which `verify` and `serve` can open.")],
    config: Config = None,
    data_dir: DataDir = None,
    demo: OfDemo = False,
) -> None:
    """Copy the whole record, also during a scan. Tokens are not copied."""
    from ramanlive.station.settings import load_settings
    from ramanlive.station.store.database import FILE_NAME, Reader

    # A write-ahead log that another record left there would be replayed into this one.
    if any(folder.glob(f"{FILE_NAME}*")):
        raise InputError(f"{folder} already holds a record: choose a new folder")
    with closing(Reader(data_folder(config, data_dir, demo))) as reader:
        reader.copy_to(folder, load_settings(config).min_free_disk_mb)
    print(f"Copied to {folder}")
