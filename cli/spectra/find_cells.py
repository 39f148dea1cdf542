"""`ramanlive find-cells`: the station's nucleus finder, on an image file."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from ramanlive.cli._output import JsonFlag, note, print_json


def command(
    image: Annotated[Path, typer.Argument(help="A picture, such as PNG, TIFF or JPEG.")],
    diameter_px: Annotated[float, typer.Option(help="How many pixels a typical nucleus is across.")],
    nuclei: Annotated[
        Literal["auto", "bright", "dark"],
        typer.Option(help="Whether they are brighter or darker than the slide."),
    ] = "auto",
    as_json: JsonFlag = False,
) -> None:
    """List the nuclei in a picture. x is the column and y the row, from 0."""
    from ramanlive.formats.pictures import read_picture
    from ramanlive.processing.imaging.nuclei import find_nuclei

    found = find_nuclei(read_picture(image, str(image)), diameter_px, nuclei)
    rows = list(zip(found.centres_px.round(1).tolist(), found.single.tolist(), strict=True))
    if as_json:
        print_json({"cells": [{"x_px": x, "y_px": y, "single": single} for (x, y), single in rows]})
        return
    print("x_px,y_px,single", *(f"{x},{y},{'yes' if single else 'no'}" for (x, y), single in rows), sep="\n")
    note(f"{len(rows)} nuclei, of which the station would measure the {found.single.sum()} single ones")
