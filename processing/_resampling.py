"""Move spectra from one axis to another."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from statistics import median  # NumPy's imports its masked arrays, which delays every command

import numpy as np
from numpy.typing import ArrayLike

from ramanlive.arrays import Floats, Ints
from ramanlive.errors import InputError
from ramanlive.kernels.rowwise import gather
from ramanlive.spectra import Spectra

# Sparser input than this, relative to the grid, has lost bands that the grid resolves.
_COARSEST = 4.0


@dataclass(frozen=True)
class Interpolation:
    """Grid point i is weights[i] @ the input's points from starts[i]."""

    starts: Ints
    weights: Floats

    @classmethod
    def between(cls, axis: Floats, grid: Floats) -> "Interpolation":
        """Local cubics, which keep band heights. Finer input is averaged over each cell of the grid."""
        first = int(np.searchsorted(axis, grid[0]))
        if np.array_equal(axis[first : first + grid.size], grid):
            return cls(np.arange(first, first + grid.size, dtype=np.int64), np.ones((grid.size, 1)))
        cell = cell_widths(grid)
        finer = median((cell / np.interp(grid, axis, cell_widths(axis))).tolist())
        samples = max(round(float(finer)), 1)
        offsets = (np.arange(samples) + 0.5) / samples - 0.5
        # Cells shrink evenly at the ends of the axis, so that their centres stay in place.
        room = 2 * np.maximum(np.minimum(grid - axis[0], axis[-1] - grid), 0)
        places = np.clip(grid[:, None] + np.minimum(cell, room)[:, None] * offsets, axis[0], axis[-1])
        nodes = min(4, axis.size)
        firsts = np.clip(np.searchsorted(axis, places, side="right") - 2, 0, axis.size - nodes)
        taps = int((firsts[:, -1] - firsts[:, 0]).max()) + nodes
        starts = np.minimum(firsts[:, 0], axis.size - taps)
        weights = np.zeros((grid.size, taps))
        for node in range(nodes):
            share = np.full(places.shape, 1 / samples)
            for other in range(nodes):
                if other != node:
                    share *= (places - axis[firsts + other]) / (axis[firsts + node] - axis[firsts + other])
            np.add.at(weights, (np.arange(grid.size)[:, None], firsts + node - starts[:, None]), share)
        return cls(starts.astype(np.int64), weights)

    def of(self, rows: Floats) -> Floats:
        out = np.empty((len(rows), self.starts.size))
        gather(rows, self.starts, self.weights, out)
        return out

    @property
    def noise_gain(self) -> float:
        return float(np.sqrt(np.square(self.weights).sum(axis=1).mean()))


def cell_widths(axis: Floats) -> Floats:
    """The distance from each point to its nearer neighbour, so that a gap widens no cell."""
    steps = np.diff(axis)
    return np.asarray(np.minimum(np.r_[steps[0], steps], np.r_[steps, steps[-1]]))


def unbroken_pieces(axis: Floats) -> list[slice]:
    """The stretches between gaps, a gap being over four times as wide as the steps around it."""
    steps = np.diff(axis)
    around = np.maximum(steps[:-2], steps[2:])
    breaks = np.flatnonzero(steps[1:-1] > 4 * np.maximum(around, median(steps.tolist()))) + 2
    return [slice(start, stop) for start, stop in pairwise([0, *breaks.tolist(), axis.size])]


def as_grid(grid_cm1: ArrayLike) -> Floats:
    grid = np.array(grid_cm1, dtype=np.float64)
    if grid.ndim != 1 or grid.size < 2 or not np.isfinite(grid).all() or (np.diff(grid) <= 0).any():
        raise InputError("a grid must be two or more finite shifts in ascending order")
    return grid


def shortfall(axis: Floats, grid: Floats) -> str | None:
    """Why `axis` does not reach every point of `grid`, if it does not. Half a cell may be missing."""
    slack_low, slack_high = (grid[1] - grid[0]) / 2, (grid[-1] - grid[-2]) / 2
    if axis[0] <= grid[0] + slack_low and axis[-1] >= grid[-1] - slack_high:
        return None
    return f"covers {axis[0]:.0f} to {axis[-1]:.0f} cm⁻¹, but {grid[0]:.0f} to {grid[-1]:.0f} is needed"


def coarseness(axis: Floats, grid: Floats) -> str | None:
    """Why `axis` is too sparse somewhere on `grid`, if it is."""
    after = np.clip(np.searchsorted(axis, grid), 1, axis.size - 1)
    gaps = axis[after] - axis[after - 1]
    cell = cell_widths(grid)
    distance = np.minimum(np.abs(axis[after] - grid), np.abs(grid - axis[after - 1]))
    # Even a fine grid is served by points 5 cm⁻¹ apart, about half the width of a narrow band.
    sparse = (gaps > np.maximum(_COARSEST * cell, 5.0)) & (distance > cell)
    if not sparse.any():
        return None
    at = int(np.argmax(sparse))
    return (
        f"has points {gaps[at]:.3g} cm⁻¹ apart near {grid[at]:.0f} cm⁻¹, "
        f"too coarse for a spacing of {cell[at]:.3g}"
    )


@lru_cache(maxsize=4)
def _remembered(axis: bytes, grid: bytes) -> Interpolation:
    return Interpolation.between(np.frombuffer(axis), np.frombuffer(grid))


def resample(spectra: Spectra, grid_cm1: ArrayLike) -> Spectra:
    """The spectra on another axis, never extrapolated. Remove spikes first: resampling widens them."""
    axis, grid = spectra.shift_cm1, as_grid(grid_cm1)
    if problem := shortfall(axis, grid):
        raise InputError(f"the spectrum {problem}")
    interpolation = _remembered(axis.tobytes(), grid.tobytes())

    mask = None
    if spectra.saturated is not None:
        reach = Interpolation(interpolation.starts, np.abs(interpolation.weights))
        mask = reach.of(spectra.saturated.astype(np.float64)) > 0
    intensity = interpolation.of(spectra.intensity)
    return spectra.replace(axis=grid, axis_unit="cm-1", intensity=intensity, saturated=mask)
