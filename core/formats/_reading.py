"""Read a table of spectra."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ramanlive.errors import InputError
from ramanlive.files import PathLike
from ramanlive.formats._escaping import unescape
from ramanlive.spectra import AxisUnit, Spectra


def read(path: PathLike, *, laser_nm: float | None = None, axis_unit: AxisUnit | None = None) -> Spectra:
    """Every spectrum in a file."""
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    named = sum(not name.lstrip("-")[:1].isdigit() for name in header)
    columns: dict[str, Any] = {
        name: np.array([unescape(row[at]) for row in rows]) for at, name in enumerate(header[:named])
    }
    facts = {
        name: str(columns.pop(name)[0])
        for name in ("axis_unit", "laser_nm", "intensity_corrected", "simulated")
        if name in columns
    }
    if not rows:
        raise InputError(f"{path}: no spectra")
    unit: Any = axis_unit or facts.get("axis_unit", "cm-1")
    return Spectra.on_axis(
        header[named:],
        unit,
        [row[named:] for row in rows],
        columns=columns,
        laser_nm=laser_nm or (float(facts["laser_nm"]) if "laser_nm" in facts else None),
        intensity_corrected={"true": True, "false": False}.get(facts.get("intensity_corrected", "")),
        simulated=facts.get("simulated") == "true",
    )


def read_chunks(
    path: PathLike, *, laser_nm: float | None = None, axis_unit: AxisUnit | None = None
) -> Iterator[Spectra]:
    """The spectra of a file, some at a time."""
    yield read(path, laser_nm=laser_nm, axis_unit=axis_unit)


read_dataset = read
