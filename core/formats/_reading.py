"""The public readers. In each, `laser_nm` and `axis_unit` override what a file says."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ramanlive.files import PathLike
from ramanlive.formats._assemble import Overrides, columns_with_facts, with_facts, with_numeric_columns
from ramanlive.formats._datasets import read_any, with_defaults
from ramanlive.formats._detect import naming, read_file
from ramanlive.formats._join import join
from ramanlive.spectra import AxisUnit, Spectra


def read(path: PathLike, *, laser_nm: float | None = None, axis_unit: AxisUnit | None = None) -> Spectra:
    """Every spectrum in one file, whatever its format."""
    parts = list(read_file(Path(path), Overrides(laser_nm, axis_unit)))
    with naming(path):
        return with_numeric_columns(with_facts(join(parts)))


def read_dataset(
    path: PathLike, *, laser_nm: float | None = None, axis_unit: AxisUnit | None = None
) -> Spectra:
    """A file, a folder tree (label/group/file), a zip of one, or a sheet that lists files, on one axis."""
    parts = list(read_any(Path(path), Overrides(laser_nm, axis_unit)))
    with naming(path):
        return with_numeric_columns(with_facts(join(parts)))


def read_chunks(
    path: PathLike, *, laser_nm: float | None = None, axis_unit: AxisUnit | None = None
) -> Iterator[Spectra]:
    """What `read_dataset` takes, a few megabytes at a time and not resampled. Carried columns stay text."""
    for part in read_any(Path(path), Overrides(laser_nm, axis_unit)):
        with naming(path):
            chunk = with_facts(part)
        yield chunk


def read_many(
    paths: Sequence[PathLike],
    *,
    laser_nm: float | None = None,
    axis_unit: AxisUnit | None = None,
    resample: bool = False,
) -> Spectra:
    """Several files or collections as one set, with a `file` column. Carried columns stay text."""
    given = Overrides(laser_nm, axis_unit)
    parts = [
        with_defaults(part, {"file": str(path)}) for path in paths for part in read_any(Path(path), given)
    ]
    return with_facts(join(parts, resample=resample))


def merge(sets: Iterable[Spectra], *, resample: bool = True) -> Spectra:
    """One set on one axis, with every column that any has. Axes that differ are resampled, or refused."""
    parts = [part.replace(columns=columns_with_facts(part)) for part in sets]
    return with_facts(join(parts, resample=resample))
