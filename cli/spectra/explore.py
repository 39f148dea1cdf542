"""`ramanlive explore`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from ramanlive.cli._options import recipe_from, with_data_options
from ramanlive.cli._output import JsonFlag, check_distinct, note, print_json
from ramanlive.errors import InputError
from ramanlive.files import replacing
from ramanlive.formats import DataOptions, column_of, read_dataset


@with_data_options
def command(
    data: Annotated[Path, typer.Argument(help="A file of spectra, a folder, a zip archive or a sheet.")],
    output: Annotated[Path | None, Option("-o", "--output", help="The HTML page to write.")] = None,
    colour_by: Annotated[
        str | None,
        Option("--colour-by", "--color-by", metavar="COLUMN", help="Default: the class, or `cluster`."),
    ] = None,
    clusters: Annotated[int | None, Option(help="How many. Default: the best number from 2 to 6.")] = None,
    clustering: Annotated[str, Option(help="kmeans, ward or som.")] = "kmeans",
    ratio: Annotated[
        list[str] | None, Option(metavar="A/B", help="Two shifts, for a map's band-ratio image.")
    ] = None,
    unmix: Annotated[int | None, Option(help="Unmix a map into this many components.")] = None,
    limits: Annotated[
        str | None,
        Option("--range", metavar="LOW:HIGH", help="In cm⁻¹. Default: the data's part of 400:1800."),
    ] = None,
    steps: Annotated[
        str | None, Option(help="Default: despike,savgol,arpls,vector; modpoly for a map.")
    ] = None,
    recipe: Annotated[Path | None, Option(help="Steps as a TOML file.")] = None,
    as_json: JsonFlag = False,
    *,
    options: DataOptions,
) -> None:
    """Look before training: means, PCA, outliers, clusters and a map's images, on one offline page."""
    from ramanlive.explore import ExploreSettings, exploration_html, explore

    if not (output or as_json):
        raise InputError("name the page to write, as in -o look.html")
    check_distinct([data, recipe], [output])
    chosen = recipe_from(steps, recipe)
    fields = {"clusters": clusters, "clustering": clustering.lower(), "ratios": ratio or (), "unmix": unmix}
    settings = ExploreSettings.model_validate(fields | {"range": limits, "recipe": chosen})
    with replacing(output) if output else nullcontext() as scratch:
        spectra, colour_by = read_dataset(data, options), colour_by or options.target
        if colour_by and colour_by != "cluster":
            column_of(spectra, colour_by)  # A mistake shows before the work.
        found = explore(spectra, settings)
        if scratch:
            scratch.write_bytes(
                exploration_html(found, title=data.resolve().name, colour_by=colour_by).encode()
            )
    if as_json:
        print_json(found.to_dict())
    else:
        counts = f"{found.clusters.max() + 1} clusters, {len(found.outliers)} outliers"
        note(f"Wrote {output}: {len(spectra)} spectra, {counts}")
