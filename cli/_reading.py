"""Options of every command that reads spectra. Pass them on as `laser_nm=` and `axis_unit=`."""

from typing import Annotated

import typer

from ramanlive.spectra import AxisUnit

LaserNm = Annotated[
    float | None,
    typer.Option(
        "--laser-nm", help="Laser wavelength, to turn an axis in nm into shifts. Overrides the file's."
    ),
]
AxisUnitOption = Annotated[
    AxisUnit | None, typer.Option("--axis-unit", help="Unit of the axis, for files that do not state it.")
]
