"""WITec's projects, its text export in three files, and its export for MATLAB."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ramanlive.errors import InputError
from ramanlive.formats._assemble import assemble
from ramanlive.formats._options import DataOptions, listed
from ramanlive.formats._text.headers import axis_unit_in, read_settings, refuse_foreign_unit
from ramanlive.formats._text.layout import bare_numbers
from ramanlive.formats._text.lines import whole_text
from ramanlive.formats._vendors import place_column, reading_as
from ramanlive.spectra import Spectra

SPLIT_EXPORT = re.compile(r"\((X-Axis|Y-Axis|Header)\)(?=\.\w+$)")


def is_companion(path: Path) -> bool:
    """Whether a file only serves the spectra in another, as WITec's axis and header files do."""
    part = SPLIT_EXPORT.search(path.name)
    return bool(part and part[1] != "Y-Axis") or path.name.endswith(" Information.txt")


def read_split_export(path: Path, given: DataOptions) -> Iterator[Spectra]:
    """Any of the three files stands for the export. The spectra lie end to end, along x first."""
    header, x_file, y_file = (
        path.with_name(SPLIT_EXPORT.sub(f"({part})", path.name)) for part in ("Header", "X-Axis", "Y-Axis")
    )
    if missing := [file.name for file in (x_file, y_file) if not file.is_file()]:
        raise InputError(
            f"this is one part of a split WITec export: put {missing[0]!r} beside it, "
            "zip the parts, or export a table"
        )
    axis, intensity = bare_numbers(x_file).ravel(), bare_numbers(y_file)
    intensity = (intensity.T if len(intensity) == axis.size else intensity).ravel()
    text = whole_text(header) if header.is_file() else ""
    facts = read_settings(text.splitlines())
    sizes = dict(
        re.findall(r"(?m)^\s*(Size[XY]|Scan(?:Width|Height))\s*=\s*(\d[\d.,]*(?:[eE][-+]?\d+)?)", text)
    )
    with reading_as("WITec export"):
        across, down = (int(sizes.get(name, 0)) for name in ("SizeX", "SizeY"))
        width, height = (
            float(sizes.get(name, "0").replace(",", ".")) for name in ("ScanWidth", "ScanHeight")
        )
    if intensity.size % axis.size or across * down not in (0, intensity.size // axis.size):
        raise InputError(
            f"{y_file.name!r} has {intensity.size} values, which do not fit the {axis.size} points and the "
            "header of this WITec export: export it again"
        )
    columns = facts.columns() | (facts.place if intensity.size == axis.size else {})
    if across > 1 and down > 1:
        y, x = np.divmod(np.arange(across * down), across)
        in_um = width and height and re.search(r"PositionUnit\s*=\s*[µμu]m", text)
        columns |= (
            {"x_um": x * width / across, "y_um": y * height / down} if in_um else {"x_px": x, "y_px": y}
        )
    yield assemble(axis, facts.axis_unit, intensity.reshape(-1, axis.size), columns, given)


def read_dataset_object(fields: dict[str, Any], columns: dict[str, Any], given: DataOptions) -> Spectra:
    """Eigenvector's layout: (values, unit) for each dimension, and images unfolded along y first."""
    axis, unit = _scale(fields["axisscale"], 1)
    refuse_foreign_unit(unit)
    intensity = np.atleast_2d(fields["data"])
    if intensity.shape[-1] != axis.size:  # Version 7.3 stores it the other way round.
        intensity = intensity.T
    size = np.ravel(fields.get("imagesize", [])).astype(int)
    if size.size == 2 and size.prod() == len(intensity) > 1:
        x, y = np.divmod(np.arange(len(intensity)), size[0])
        for dimension, (name, index) in enumerate([("y", y), ("x", x)]):
            values, place_unit = _scale(fields.get("imageaxisscale", [[[], ""]] * 2), dimension)
            known = values.size == size[dimension]
            columns |= place_column(name, place_unit, values[index]) if known else {f"{name}_px": index}
    return assemble(axis, axis_unit_in(unit), intensity, columns, given)


def _scale(cell: Any, dimension: int) -> tuple[Any, str]:
    values, unit = cell[dimension][:2]
    if (
        len(cell) == 2
        and isinstance(cell[1][1], str)
        and not isinstance(cell[0][1], str)
        and np.size(cell[0][1])
    ):
        values, unit = cell[0][dimension], cell[1][dimension]  # Version 7.3.
    return np.ravel(values).astype(float), unit if isinstance(unit, str) else ""


def read_wip(path: Path, given: DataOptions) -> Iterator[Spectra]:
    """Every graph on a spectral axis, under its `name`. A project also holds processed copies."""
    import witio

    with reading_as("WITec project"), np.errstate(all="ignore"):
        graphs = [
            (graph, kind.payload["ExcitationWaveLength"].scalar())
            for graph in witio.read(path).find(class_name="TDGraph")
            if (kind := graph.project.find_by_id(graph.payload["XInterpretationID"].scalar()))
            and kind.class_name == "TDSpectralInterpretation"
        ]
        kept = [(graph, laser_nm) for graph, laser_nm in graphs if given.keeps("name", graph.caption)]
        if not kept:
            names = listed(graph.caption for graph, _ in graphs)
            raise InputError(f"found no such spectra in this WITec project (it has: {names})")
        for graph, laser_nm in kept:
            cube = graph.array()
            columns = {
                "name": graph.caption,
                "exposure_s": graph.measurement_metadata.get("integration_time_s"),
            }
            if (space := graph.payload.find("SpaceTransformationID")) and graph.project.find_by_id(
                space.scalar()
            ):
                columns |= zip(("x_um", "y_um"), map(np.ravel, graph.position_grid("um")), strict=True)
            columns["laser_nm"] = laser_nm if (known := 200 < laser_nm < 2000) else None
            axis, _ = graph.x_axis("rel. 1/cm" if known else "nm")
            yield assemble(axis, "cm-1" if known else "nm", cube.reshape(-1, axis.size), columns, given)
