"""`ramanlive evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from ramanlive.cli._output import JsonFlag, note, print_json
from ramanlive.cli._reading import AxisUnitOption, LaserNm
from ramanlive.cli.modelling._metrics_text import print_figures
from ramanlive.errors import InputError


def command(
    model: Annotated[Path, typer.Argument(help="A model file.")],
    data: Annotated[Path, typer.Argument(help="Labelled spectra that the model was not trained on.")],
    allow_same_group_ids: Annotated[
        bool, typer.Option("--allow-same-group-ids", help="These are new subjects, whose ids merely collide.")
    ] = False,
    sealed: Annotated[Path | None, typer.Option(help="Score the predictions of `classify --seal`.")] = None,
    sha256: Annotated[str | None, typer.Option(help="The hash that sealing printed.")] = None,
    laser_nm: LaserNm = None,
    axis_unit: AxisUnitOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Test a model blind, on labelled spectra."""
    from ramanlive.formats import read_dataset
    from ramanlive.models import evaluate, load_model

    if (sealed is None) != (sha256 is None):
        raise InputError("--sealed and --sha256 go together")
    figures = evaluate(
        load_model(model),
        read_dataset(data, laser_nm=laser_nm, axis_unit=axis_unit),
        allow_same_group_ids=allow_same_group_ids,
        sealed=(sealed.read_bytes(), sha256) if sealed and sha256 is not None else None,
    )
    for warning in figures.warnings:
        note(f"Warning: {warning}")
    if as_json:
        print_json(figures.model_dump())
    else:
        print_figures(figures)
