"""Copies of training spectra as a working bench might give them on another day.

Tuned models learn to ignore these changes, and validation scores every classifier on them.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ramanlive.arrays import Bools, Floats, Ints
from ramanlive.models.cohort import Labels, covered_shifts
from ramanlive.models.fitting.training_set import BenchEffects
from ramanlive.models.metrics import BenchFigures
from ramanlive.processing import Pipeline, Processed, Recipe, resample
from ramanlive.processing.steps import Despike
from ramanlive.spectra import Spectra

# Offset, stretch and blur in cm⁻¹, then the tilt and the curvature of the response.
LEAST_CHANGE = (-3.0, -1.5, 0.0, -0.15, -0.1)
MOST_CHANGE = (3.0, 1.5, 2.0, 0.15, 0.1)
# A fixed pattern in very clean spectra answers each offset differently, so one derivative is not enough.
OFFSETS_CM1 = (-3.0, -2.0, -1.0, 1.0, 2.0, 3.0)
OFFSET_SAMPLE = 150
# Offsets and blur bring in points from this far outside the grid.
REACH_CM1 = 12.0
VALUES_AT_ONCE = 2**18


def change_bench(shift_cm1: Floats, intensity: Floats, changes: Floats) -> Floats:
    """Give each row its own (offset, stretch, blur, tilt, curvature). The ends are continued flat."""
    from scipy.ndimage import gaussian_filter1d, map_coordinates

    place, points = np.clip((shift_cm1 - 1100) / 700, -1.5, 1.5), np.arange(len(shift_cm1))
    step_cm1 = float(np.median(np.diff(shift_cm1)))
    changed = np.empty_like(intensity)
    for row, (offset_cm1, stretch_cm1, blur_cm1, tilt, curvature) in enumerate(changes.tolist()):
        sources = np.interp(shift_cm1 - offset_cm1 - stretch_cm1 * place, shift_cm1, points)
        moved = map_coordinates(intensity[row], sources[None], mode="mirror")
        if blur_cm1 > step_cm1 / 8:
            moved = gaussian_filter1d(moved, blur_cm1 / step_cm1, mode="nearest")
        changed[row] = moved * np.exp((tilt + curvature * place) * place)
    return changed


def bench_metrics(labels: Labels, outputs: Floats, answered: Bools) -> BenchFigures:
    right = answered & (outputs.argmax(axis=1) == labels.target)
    sizes = np.bincount(labels.target)
    shares = {"right": right, "wrong": answered & ~right, "refused": ~answered}
    return BenchFigures(
        **{name: np.mean(np.bincount(labels.target, rows) / sizes) for name, rows in shares.items()}
    )


@dataclass(frozen=True, eq=False)
class Copies:
    """Changed copies of n spectra on a grid of g points, or their features under a recipe.

    Attributes
    ----------
    changed : (n, g)
        Each spectrum under its own random change.
    sample : (m,)
    offset : (1 + offsets, m, g)
        The `sample` rows as they are, and under each of OFFSETS_CM1.
    """

    changed: Floats
    sample: Ints
    offset: Floats

    @classmethod
    def of(cls, spectra: Spectra, recipe: Recipe, processed: Processed) -> Self:
        """Cosmic rays go first, as no optics blur them."""
        grid_cm1, axis = processed.grid_cm1, covered_shifts(spectra)
        before = np.searchsorted(grid_cm1, axis - REACH_CM1)
        near = before < np.searchsorted(grid_cm1, axis + REACH_CM1)
        axis = axis[near | np.roll(near, 1) | np.roll(near, -1)] if near.any() else axis
        despike = Recipe(steps=tuple(s for s in recipe.steps if isinstance(s, Despike))).fit(spectra, axis)

        def copies(rows: Ints, *changes: Floats) -> Floats:
            clean = despike.apply(spectra[rows]).resampled
            found = (Spectra(axis, change_bench(axis, clean, each)) for each in changes)
            on_grid = np.array([resample(each, grid_cm1).intensity for each in found])
            # A gap just outside the grid leaves a spectrum as it is.
            return np.where(np.isfinite(on_grid), on_grid, np.nan_to_num(processed.resampled[rows]))

        random, rows = np.random.default_rng(0), np.arange(len(spectra))
        changes = random.uniform(LEAST_CHANGE, MOST_CHANGE, (len(rows), len(MOST_CHANGE)))
        changed = np.empty_like(processed.resampled)
        for chunk in np.array_split(rows, min(len(rows), 1 + spectra.intensity.size // VALUES_AT_ONCE)):
            changed[chunk] = copies(chunk, changes[chunk])[0]
        sample = np.sort(random.permutation(rows)[:OFFSET_SAMPLE])
        offsets = (np.tile([offset_cm1, 0, 0, 0, 0], (len(sample), 1)) for offset_cm1 in (0.0, *OFFSETS_CM1))
        return cls(changed, sample, copies(sample, *offsets))

    def through(self, pipeline: Pipeline) -> Self:
        offset = np.array([pipeline.transform(table) for table in self.offset])
        return type(self)(np.nan_to_num(pipeline.transform(self.changed), copy=False), self.sample, offset)

    def effects(self, rows: Bools) -> BenchEffects:
        """What a fit to `rows` may know: nothing of the other spectra."""
        known = self.offset[:, rows[self.sample]]
        return BenchEffects(self.changed[rows], (known[1:] - known[0]).sum(axis=1) / max(known.shape[1], 1))


def on_benches(table: Floats, copies: Copies | None, rows: Bools) -> Floats:
    """Each of `rows`, followed by its changed copy if there is one."""
    if not copies:
        return table[rows]
    return np.hstack([table[rows], copies.changed[rows]]).reshape(-1, table.shape[1])
