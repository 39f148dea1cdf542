import signal
import sys
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from ramanlive.cli.service._options import Config, DataDir, OfDemo, data_folder


def command(
    folder: Annotated[Path, typer.Argument(help="A new data folder, which `verify` and `serve` can open.")],
    config: Config = None,
    data_dir: DataDir = None,
    demo: OfDemo = False,
) -> None:
    """Copy the whole record, also during a scan, and check the copy. Tokens are not copied."""
    from ramanlive.station.settings import load_settings
    from ramanlive.station.store.database import Reader
    from ramanlive.station.store.upkeep.backup import back_up

    with ExitStack() as restore, closing(Reader(data_folder(config, data_dir, demo))) as reader:
        # By default these end the process at once, and leave half a copy.
        for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
            with suppress(AttributeError, ValueError):
                number = getattr(signal, name)
                if signal.getsignal(number) == signal.SIG_DFL:
                    restore.callback(
                        signal.signal, number, signal.signal(number, lambda caught, _: sys.exit(128 + caught))
                    )
        back_up(reader, folder, load_settings(config).min_free_disk_mb)
    print(f"Copied to {folder}")
