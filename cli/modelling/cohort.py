from pathlib import Path
from typing import Annotated

import typer


def command(
    output: Annotated[Path, typer.Option("--output", "-o", help="The table to write.")],
    patients: Annotated[int, typer.Option(min=1, max=1000, help="Patients of each class.")] = 10,
    cells: Annotated[int, typer.Option(min=1, max=100, help="Spectra of each patient.")] = 12,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other patients and optics.")] = 0,
) -> None:
    """Write a simulated, labelled cohort to try `train` and `evaluate` on."""
    from ramanlive.formats import write
    from ramanlive.station.demo import simulate_cohort

    write(output, simulate_cohort(patients, cells, seed))
