"""Files of named arrays: MATLAB, NumPy, HDF5 and JSON. Each is loaded as nested mappings, then matched up."""

import json
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.errors import InputError
from ramanlive.formats._arrays.matching import spectra_in
from ramanlive.formats._assemble import assemble
from ramanlive.formats._options import DataOptions
from ramanlive.formats._text.layout import bare_numbers
from ramanlive.formats._text.lines import whole_text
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
    """Text that holds intensities alone, in rows or in columns."""
    return spectra_in({path.stem: bare_numbers(path)}, given, _axis_apart(given))


def read_mat(path: Path, given: DataOptions) -> Iterator[Spectra]:
    from scipy.io.matlab import loadmat, matfile_version

    with reading_as("MATLAB"), warnings.catch_warnings(action="ignore"):
        if matfile_version(str(path))[0] < 2:
            variables = loadmat(str(path), appendmat=False, simplify_cells=True)
        else:  # Version 7.3 is HDF5, with MATLAB's own coding of text and cells.
            from pymatreader import read_mat as read_version_7_3

            with _hdf5_datasets(path):
                variables = read_version_7_3(path)
        variables = {name: value for name, value in variables.items() if not name.startswith("__")}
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
    with reading_as("HDF5"), _hdf5_datasets(path) as datasets:
        arrays: dict[str, Any] = {}
        for name, dataset in datasets.items():
            arrays[name] = dataset[()]
            for owner in (dataset, dataset.parent):
                arrays |= {f"{owner.name}/{key}".lstrip("/"): value for key, value in owner.attrs.items()}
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


@contextmanager
def _hdf5_datasets(path: Path) -> Iterator[dict[str, Any]]:
    import h5py

    def collect(name: str, link: Any) -> None:
        item: Any = file[name] if isinstance(link, h5py.HardLink) else None
        is_dataset = isinstance(item, h5py.Dataset) and item.shape is not None
        if isinstance(link, h5py.ExternalLink) or (is_dataset and (item.external or item.is_virtual)):
            raise InputError(f"{name!r} lies in another file: save the data in one")
        if is_dataset:
            datasets[name] = item

    datasets: dict[str, Any] = {}
    with h5py.File(path, "r") as file:
        links: dict[str, Any] = {}
        file.visititems_links(links.__setitem__)
        for name, link in links.items():
            collect(name, link)
        check_unpacked_size(dataset.nbytes for dataset in datasets.values())
        yield datasets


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
