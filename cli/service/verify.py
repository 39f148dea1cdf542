from typing import Annotated

import typer

from ramanlive.cli._output import JsonFlag, print_json
from ramanlive.cli.service._options import Config, DataDir, OfDemo, data_folder


def command(
    seal: Annotated[
        str | None, typer.Option(help="A seal that an earlier run printed. It must still be in the log.")
    ] = None,
    accept: Annotated[
        bool,
        typer.Option("--accept", help="First log that results are lost, so that the service starts again."),
    ] = False,
    config: Config = None,
    data_dir: DataDir = None,
    demo: OfDemo = False,
    as_json: JsonFlag = False,
) -> None:
    """Check the audit chain, and recompute every diagnosis from raw counts. Exit 1 if anything is altered."""
    from ramanlive.station.store.database import Store
    from ramanlive.station.store.upkeep.verify import MAX_PROBLEMS, verify

    folder = data_folder(config, data_dir, demo)
    if accept:
        Store(folder, accept=True).close()
    result = verify(folder, seal)
    if as_json:
        print_json(result)
    elif result.problems:
        print("The record is not whole:", *result.problems, sep="\n  ")
        if len(result.problems) == MAX_PROBLEMS:
            print(f"The check stopped at {MAX_PROBLEMS} findings.")
    else:
        print(f"The record is whole: {result.diagnoses} diagnoses recomputed.")
        print(f"Newest of {result.audit_entries} seals: {result.head}")
    raise typer.Exit(1 if result.problems else 0)
