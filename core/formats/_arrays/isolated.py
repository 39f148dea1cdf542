"""Load MATLAB and HDF5 files in another process: on a damaged file their compiled readers can crash it."""

import signal
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ramanlive.errors import InputError
from ramanlive.formats._unpack import check_unpacked_size

_IDLE_S = 10  # The process then ends. Until then it serves a folder's next file.
_TURN = threading.Lock()


def isolated(load: Callable[[Path], dict[str, Any]], path: Path) -> dict[str, Any]:
    from joblib.externals.loky import BrokenProcessPool

    with _TURN:
        try:
            return dict(_worker().submit(load, path.absolute()).result(60 + path.stat().st_size / 1e6))
        except (BrokenProcessPool, TimeoutError):
            _worker().shutdown(wait=False, kill_workers=True)
            _worker.cache_clear()
            raise EOFError from None


@cache
def _worker() -> Any:
    from joblib.externals.loky import ProcessPoolExecutor

    return ProcessPoolExecutor(1, timeout=_IDLE_S, initializer=_quieten, env={"PYTHONFAULTHANDLER": ""})


def _quieten() -> None:
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the program that asked.


def load_mat(path: Path) -> dict[str, Any]:
    from scipy.io.matlab import loadmat, matfile_version

    if matfile_version(str(path))[0] < 2:
        variables = loadmat(str(path), appendmat=False, simplify_cells=True)
    else:  # Version 7.3 is HDF5, with MATLAB's own coding of text and cells.
        from pymatreader import read_mat

        with _hdf5_datasets(path):
            variables = read_mat(path)
    return {name: value for name, value in variables.items() if not name.startswith("__")}


def load_hdf5(path: Path) -> dict[str, Any]:
    """Attributes are named as if they lay inside their dataset or group."""
    arrays = {}
    with _hdf5_datasets(path) as datasets:
        for name, dataset in datasets.items():
            arrays[name] = dataset[()]
            for owner in (dataset, dataset.parent):
                arrays |= {f"{owner.name}/{key}".lstrip("/"): value for key, value in owner.attrs.items()}
    return {name: value for name, value in arrays.items() if _is_plain(np.asarray(value))}


def _is_plain(array: np.ndarray) -> bool:
    """References to other parts of a file cannot leave this process."""
    if array.dtype.names:
        return all(_is_plain(array[name]) for name in array.dtype.names)
    return array.dtype.kind != "O" or all(isinstance(each, str | bytes | np.ndarray) for each in array.flat)


@contextmanager
def _hdf5_datasets(path: Path) -> Iterator[dict[str, Any]]:
    import h5py

    links: dict[str, Any] = {}
    with h5py.File(path, "r") as file:
        file.visititems_links(links.__setitem__)
        items = {name: file[name] for name, link in links.items() if isinstance(link, h5py.HardLink)}
        datasets = {name: item for name, item in items.items() if getattr(item, "shape", None) is not None}
        outside = [name for name, link in links.items() if isinstance(link, h5py.ExternalLink)]
        if outside := outside + [name for name, each in datasets.items() if each.external or each.is_virtual]:
            raise InputError(f"{outside[0]!r} lies in another file: save the data in one")
        check_unpacked_size(dataset.nbytes for dataset in datasets.values())
        yield datasets
