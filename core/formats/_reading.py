"""The public readers. Each takes a `DataOptions`, or its fields as keywords."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ramanlive.arrays import Ints
from ramanlive.errors import naming
from ramanlive.files import PathLike
from ramanlive.formats._assemble import columns_with_facts, with_facts, with_numeric_columns
from ramanlive.formats._datasets import read_any, with_defaults
from ramanlive.formats._detect import read_file
from ramanlive.formats._join import join
from ramanlive.formats._options import DataOptions, OptionFilter
from ramanlive.spectra import Spectra

_NOTHING_SAID = DataOptions()


def read(
    path: PathLike, options: DataOptions | None = None, *, resample: bool = False, **said: Any
) -> Spectra:
    """Every spectrum in one file, whatever its format. Axes that differ are refused, unless `resample`."""
    options = _options(options, said)
    parts = list(read_file(Path(path), options))
    with naming(path):
        spectra = options.apply(
            join(parts, resample=resample), file=str(Path(path).absolute()) if options.names else ""
        )
        return with_numeric_columns(with_facts(spectra), keep=options.target)


def read_dataset(
    path: PathLike,
    options: DataOptions | None = None,
    *,
    target_as: str | None = None,
    file_name: str | None = None,
    **said: Any,
) -> Spectra:
    """A file, a folder tree (label/group/file), a zip of one, or a sheet that lists files, on one axis.

    The target column keeps its name, or gets `target_as`. `file_name` stands for the path's in `names`.
    """
    options = _options(options, said)
    parts = [part for _, part, _ in _chosen([path], options, target_as, file_name)]
    with naming(path):
        return with_numeric_columns(with_facts(join(parts)), keep=target_as or options.target)


def read_each(
    paths: Sequence[PathLike], options: DataOptions | None = None, **said: Any
) -> Iterator[tuple[Path, Spectra, Ints]]:
    """The chunks of several inputs, each with its input, and its spectra's numbers there.

    These count from 1, and include those that are filtered out. The keywords are `read_dataset`'s.
    """
    target_as, file_name = said.pop("target_as", None), said.pop("file_name", None)
    for path, part, numbers in _chosen(paths, _options(options, said), target_as, file_name):
        with naming(path):
            chunk = with_facts(part)
        yield path, chunk, numbers


def read_chunks(path: PathLike, options: DataOptions | None = None, **said: Any) -> Iterator[Spectra]:
    """What `read_dataset` takes, a few megabytes at a time and not resampled. Carried columns stay text."""
    return (chunk for _, chunk, _ in read_each([path], options, **said))


def read_many(
    paths: Sequence[PathLike],
    options: DataOptions | None = None,
    *,
    resample: bool = False,
    target_as: str | None = None,
    **said: Any,
) -> Spectra:
    """Several files or collections as one set, with a `file` column. Carried columns stay text."""
    parts = [
        with_defaults(part, {"file": str(path)})
        for path, part, _ in _chosen(paths, _options(options, said), target_as)
    ]
    return with_facts(join(parts, resample=resample))


def merge(sets: Iterable[Spectra], *, resample: bool = True) -> Spectra:
    """One set on one axis, with every column that any has. Axes that differ are resampled, or refused."""
    parts = [part.replace(columns=columns_with_facts(part)) for part in sets]
    return with_facts(join(parts, resample=resample))


def _options(options: DataOptions | None, said: dict[str, Any]) -> DataOptions:
    options = options or _NOTHING_SAID
    return replace(options, **said) if said else options


def _chosen(
    paths: Sequence[PathLike],
    options: DataOptions,
    target_as: str | None = None,
    file_name: str | None = None,
) -> Iterator[tuple[Path, Spectra, Ints]]:
    selection = OptionFilter(options, target_as)
    for path in map(Path, paths):
        name, first = file_name or str(path.absolute()), 1
        for part in read_any(path, options):
            with naming(path):
                chosen, kept = selection.of(part, name)
            if len(chosen):
                yield path, chosen, first + kept.nonzero()[0]
            first += len(part)
    selection.check()
