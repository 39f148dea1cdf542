"""Files of named arrays: MATLAB, NumPy, HDF5 and JSON. Each is loaded as nested mappings, then matched up."""

import json
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.errors import InputError
from ramanlive.formats._arrays.isolated import isolated, load_hdf5, load_mat
from ramanlive.formats._arrays.matching import spectra_in
from ramanlive.formats._assemble import assemble
from ramanlive.formats._axis import counts_up
from ramanlive.formats._options import DataOptions
from ramanlive.formats._text.layout import bare_numbers, read_text
from ramanlive.formats._text.lines import text_batches, whole_text
from ramanlive.formats._unpack import check_unpacked_size
from ramanlive.formats._vendors import reading_as
from ramanlive.formats._vendors.orpl import read_acquisition
from ramanlive.formats._vendors.witec import read_dataset_object
from ramanlive.spectra import Spectra


def read_numpy(path: Path, given: DataOptions) -> Iterator[Spectra]:
    return spectra_in(_load_numpy(path), given, _axis_apart(given))


def read_numpy_files(paths: Sequence[Path], given: DataOptions) -> Iterator[Spectra]:
    """Several .npy files that belong together, as the arrays of an .npz do."""
    arrays = {name: array for path in paths for name, array in _load_numpy(path).items()}
    return spectra_in(arrays, given, _axis_apart(given))


def read_bare_numbers(path: Path, given: DataOptions) -> Iterator[Spectra]:
    """Text that holds intensities alone, in rows or in columns, which may be headed by their numbers."""
    axis = _axis_apart(given)
    assert axis is not None
    try:
        parts = read_text(text_batches(path), replace(given, axis_unit="pixel"))
        first = next(parts)
    except InputError:
        first = None
    if first is None or first.axis.size != axis.size or not counts_up(first.axis):
        grid = bare_numbers(path)
        index = int(np.isnan(grid[0, 0]))  # Under an empty corner lie the rows' numbers.
        numbered = grid.shape[1] > 2 and counts_up(grid[0, index:])
        yield from spectra_in({path.stem: grid[1:, index:] if numbered else grid}, given, axis)
    else:
        yield from (
            assemble(axis, None, part.intensity, part.columns, given) for part in chain([first], parts)
        )


def read_mat(path: Path, given: DataOptions) -> Iterator[Spectra]:
    with reading_as("MATLAB"):
        variables = isolated(load_mat, path)
        objects = {
            name: value
            for name, value in variables.items()
            if isinstance(value, dict) and {"data", "axisscale"} <= value.keys()
        }
        for name, fields in objects.items():
            if given.keeps("name", name):
                yield read_dataset_object(fields, {"name": name} if len(objects) > 1 else {}, given)
    if not objects:
        yield from spectra_in(variables, given, _axis_apart(given))


def read_hdf5(path: Path, given: DataOptions) -> Iterator[Spectra]:
    with reading_as("HDF5"):
        arrays = isolated(load_hdf5, path)
    return spectra_in(arrays, given, _axis_apart(given))


def read_json(path: Path, given: DataOptions) -> Iterator[Spectra]:
    """Also the acquisitions of the ORPL probe software, and the body that the REST API classifies."""
    with reading_as("JSON"):
        document = json.loads(whole_text(path))  # Unlike orjson, it takes the NaN that Python writes.
        records = document if isinstance(document, list) else [document]
        if all("RawSpectra" in record for record in records):
            yield from (read_acquisition(record, given) for record in records)
        elif all({"shift_cm1", "intensity"} <= record.keys() for record in records):
            yield from (assemble(each["shift_cm1"], "cm-1", each["intensity"], {}, given) for each in records)
        else:
            yield from spectra_in(document, given, _axis_apart(given))


def _load_numpy(path: Path) -> dict[str, Any]:
    with reading_as("NumPy"), path.open("rb") as file:
        try:
            if file.read(2) != b"PK":
                return {path.stem: np.array(np.load(path, mmap_mode="r"))}  # Mapping checks the stated size.
            with zipfile.ZipFile(file) as archive:
                check_unpacked_size(member.file_size for member in archive.infolist())
            with np.load(path) as arrays:
                return dict(arrays)
        except ValueError as error:
            if "object" not in str(error).lower():
                raise
            raise InputError(
                "it holds pickled Python objects, which can run code and are never loaded: "
                "save text with `array.astype(str)`"
            ) from None


def _axis_apart(given: DataOptions) -> Floats | None:
    if given.axis_file is None:
        return None
    path = Path(given.axis_file)
    try:
        numbers = next(iter(_load_numpy(path).values())) if path.suffix == ".npy" else bare_numbers(path)
    except (InputError, OSError) as error:
        raise InputError(f"the axis file {path}: {getattr(error, 'strerror', error)}") from None
    if (axis := np.squeeze(numbers)).ndim != 1:
        raise InputError(f"the axis file {path} must hold one row or one column of numbers")
    return np.asarray(axis, dtype=float)
