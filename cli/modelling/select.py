"""`ramanlive select`."""

import textwrap
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from ramanlive.cli._options import assigned, recipe_from, with_data_options
from ramanlive.cli._output import JsonFlag, note, print_json
from ramanlive.formats import DataOptions, read_dataset


@with_data_options
def command(
    data: Annotated[Path, typer.Argument(help="Spectra with a column to predict, and ideally groups.")],
    method: Annotated[str, Option(help="cars, mc-uve, ipls, vip, ga, pso or sa.")] = "cars",
    option: Annotated[
        list[str] | None, Option("--set", metavar="NAME=VALUE", help="A setting of the method.")
    ] = None,
    target_type: Annotated[
        Literal["classes", "quantity"] | None,
        Option(help="Default: numbers are a quantity, except in the label column."),
    ] = None,
    limits: Annotated[
        str | None, Option("--range", metavar="LOW:HIGH", help="On the data's own axis. Default: all.")
    ] = None,
    steps: Annotated[str | None, Option(help="Preprocess first, as in despike,savgol,arpls,vector.")] = None,
    recipe: Annotated[Path | None, Option(help="Preprocess first, by a TOML file.")] = None,
    as_json: JsonFlag = False,
    *,
    options: DataOptions,
) -> None:
    """Find the variables that best predict a quantity or a class."""
    from ramanlive.models import TrainSettings
    from ramanlive.models.training.standalone_selection import select_variables

    preprocessing, settings = recipe_from(steps or None, recipe), assigned(option)
    within = TrainSettings.model_validate({"range": limits or None}).range
    spectra = read_dataset(data, options)
    found = select_variables(
        spectra,
        options.target or "label",
        method.lower(),
        settings,
        within=within,
        recipe=preprocessing,
        target_type=target_type,
    )
    for warning in found.warnings:
        note(f"Warning: {warning}")
    if as_json:
        print_json(found)
        return
    print(f"Kept {len(found.variables)} of {found.candidates} variables:")
    print(textwrap.fill(", ".join(f"{value:g}" for value in found.variables), 100))
    error_rate = "" if found.error_rate is None else f", error rate {found.error_rate:.3f}"
    print(f"\nPLS components {found.components}, RMSECV {found.rmsecv:.3g}{error_rate}")
    print("These chose the variables, so they flatter them: `train --select` gives honest metrics.")
