"""Lay spectra that have positions out as pictures."""

from dataclasses import dataclass

import numpy as np

from ramanlive.arrays import Floats, Ints
from ramanlive.spectra import Spectra

_POSITIONS = {("x_um", "y_um"): "µm", ("x_px", "y_px"): "pixels", ("x", "y"): "", ("X", "Y"): ""}
_TELL_MAPS_APART = (
    "file",
    "group",
    "specimen",
    "sample",
    "scan_id",
    "name",
    "array",
    "sheet",
    "z_um",
    "z_px",
)
_MIN_POSITIONS = 4
_MAX_MAPS = 200


@dataclass(frozen=True)
class MapGrid:
    """`rows` has the spectrum that each pixel shows, or -1, with y as its first index."""

    name: str
    unit: str
    x: Floats
    y: Floats
    rows: Ints


def map_grids(spectra: Spectra) -> list[MapGrid]:
    """One for each file, specimen or depth whose spectra lie at several places."""
    columns = spectra.columns
    numeric = {name for name, column in columns.items() if column.dtype.kind in "fiu"}
    if not (pair := next(filter(numeric.issuperset, _POSITIONS), None)):
        return []
    places = np.column_stack([columns[name] for name in pair]).astype(float)
    placed = np.flatnonzero(np.isfinite(places).all(axis=1))
    # A column that names each spectrum, as for a map saved point by point, parts nothing.
    parting = [
        columns[name][placed].astype(str)
        for name in _TELL_MAPS_APART
        if name in columns and 1 < len(np.unique(columns[name][placed])) <= len(placed) / _MIN_POSITIONS
    ]
    members: dict[str, list[int]] = {}
    for row, *key in zip(placed.tolist(), *(column.tolist() for column in parting), strict=True):
        members.setdefault(" / ".join(key), []).append(row)
    maps = [(name, np.array(rows)) for name, rows in members.items()]
    maps = [(name, rows) for name, rows in maps if len(np.unique(places[rows], axis=0)) >= _MIN_POSITIONS]
    return [MapGrid(name, _POSITIONS[pair], *_grid(places[rows], rows)) for name, rows in maps[:_MAX_MAPS]]


def _grid(places: Floats, rows: Ints) -> tuple[Floats, Floats, Ints]:
    """The map's own grid. Scattered or rotated points are drawn as spots on a finer one."""
    from scipy.spatial import KDTree

    tree = KDTree(distinct := np.unique(places, axis=0))
    step = float(np.median(tree.query(distinct, k=2)[0][:, 1]))
    (x, columns), (y, lines) = (_lines(values, step) for values in places.T)
    if x.size * y.size <= 4 * len(rows):
        grid = np.full((y.size, x.size), -1)
        grid[lines, columns] = rows
        return x, y, grid
    pixel = max(step / 4, np.ptp(places, axis=0).max() / min(500, 12 * np.sqrt(len(rows))))
    reach = max(0.75 * step, pixel)
    x, y = (np.arange(values.min() - reach, values.max() + reach + pixel, pixel) for values in places.T)
    _, nearest = KDTree(places).query(np.stack(np.meshgrid(x, y), axis=-1), distance_upper_bound=reach)
    return x, y, np.append(rows, -1)[nearest]


def _lines(values: Floats, step: float) -> tuple[Floats, Ints]:
    """A stage reports each line of a grid with a little jitter. Also gives the line of each value."""
    order = np.argsort(values)
    lines = np.empty(len(values), np.int64)
    lines[order] = np.cumsum(np.diff(values[order], prepend=values.min()) > step / 4)
    centres = np.bincount(lines, values) / np.bincount(lines)
    if np.abs(values - centres[lines]).max() > step / 2:  # They run into each other: this is no grid.
        centres, lines = np.unique(values, return_inverse=True)
    return centres, lines
