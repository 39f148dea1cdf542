"""Copies of training spectra as a working bench might give them on another day.

Tuned models learn to ignore these changes, and validation scores every classifier on them.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ramanlive.arrays import Bools, Floats, Ints
from ramanlive.models.cohort import Labels, covered_shifts
from ramanlive.models.fitting.folds import some
from ramanlive.models.fitting.training_set import BenchEffects
from ramanlive.models.metrics import BenchMetrics
from ramanlive.processing import Pipeline, Processed, Recipe, resample
from ramanlive.processing.steps import Despike
from ramanlive.spectra import Spectra

# Offset, stretch and blur in cm⁻¹, then the tilt and the curvature of the response.
LEAST_CHANGE = (-3.0, -1.5, 0.0, -0.15, -0.1)
MOST_CHANGE = (3.0, 1.5, 2.0, 0.15, 0.1)
# A fixed pattern in very clean spectra answers each offset differently, so one derivative is not enough.
# Other software often resamples along straight lines, which leaves a pattern of its own.
OFFSETS_CM1, LINEAR_OFFSETS_CM1 = (-3.0, -2.0, -1.0, 1.0, 2.0, 3.0), (-1.5, 1.5)
# Twice the usual: a response drifts unseen, where an offset is caught by the daily check.
TILTS = (-0.3, 0.3)
FIXED_SAMPLE, CHANGE_SAMPLE = 150, 600
# Offsets and blur bring in points from this far outside the grid.
REACH_CM1 = 12.0
VALUES_AT_ONCE, MAX_DOUBLE_VALUES = 2**18, 2**22


def change_bench(shift_cm1: Floats, intensity: Floats, changes: Floats) -> Floats:
    """Give each row its own (offset, stretch, blur, tilt, curvature). The ends are continued flat."""
    place, step_cm1 = _place(shift_cm1), float(np.median(np.diff(shift_cm1)))
    bends, changed = _bends(shift_cm1, intensity), np.empty_like(intensity)
    for row, (offset_cm1, stretch_cm1, blur_cm1, tilt, curvature) in enumerate(changes.tolist()):
        moved = _read_spline(
            shift_cm1, intensity[row], bends[row], shift_cm1 - offset_cm1 - stretch_cm1 * place
        )
        if blur_cm1 > step_cm1 / 8:
            moved = _blurred(moved, blur_cm1 / step_cm1)
        changed[row] = moved * np.exp((tilt + curvature * place) * place)
    return changed


def _place(shift_cm1: Floats) -> Floats:
    return np.clip((shift_cm1 - 1100) / 700, -1.5, 1.5)


def _blurred(spectrum: Floats, sigma_points: float) -> Floats:
    reach = int(4 * sigma_points + 0.5)
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma_points) ** 2)
    padded = spectrum.take(np.arange(-reach, len(spectrum) + reach), mode="clip")
    return np.convolve(padded, taps / taps.sum(), "valid")


def _bends(axis: Floats, intensity: Floats) -> Floats:
    """A sixth of the second derivatives of natural cubic splines. scipy's cannot read each row elsewhere."""
    from scipy.linalg import solve_banded

    steps, bends = np.diff(axis), np.zeros_like(intensity)
    bands = np.array([steps[:-1], 2 * (steps[:-1] + steps[1:]), steps[1:]])
    bends[:, 1:-1] = solve_banded((1, 1), bands, np.diff(np.diff(intensity) / steps).T, check_finite=False).T
    return bends


def _read_spline(axis: Floats, intensity: Floats, bends: Floats, at: Floats) -> Floats:
    sources = np.interp(at, axis, np.arange(len(axis)))
    left = np.minimum(sources.astype(np.int64), len(axis) - 2)
    right, past = left + 1, sources - left
    before, sag = 1 - past, (axis[right] - axis[left]) ** 2 * past * (1 - past)
    line = before * intensity.take(left, -1) + past * intensity.take(right, -1)
    return np.asarray(line - sag * ((1 + before) * bends.take(left, -1) + (1 + past) * bends.take(right, -1)))


def bench_metrics(labels: Labels, called: Ints, answered: Bools) -> BenchMetrics:
    right = answered & (called == labels.target)
    sizes = np.bincount(labels.target)
    shares = {"right": right, "wrong": answered & ~right, "refused": ~answered}
    return BenchMetrics(
        **{name: np.mean(np.bincount(labels.target, rows) / sizes) for name, rows in shares.items()}
    )


@dataclass(frozen=True, eq=False)
class Copies:
    """Changed copies of n spectra on a grid of g points, or their features under a recipe.

    Attributes
    ----------
    changed : (n, g)
        Each spectrum under its own random change. In single precision for a large cohort, to save memory.
    sample : (m,)
    fixed : (1 + changes, m, g)
        The `sample` rows as they are, and under each of the offsets and tilts.
    """

    changed: Floats
    sample: Ints
    fixed: Floats

    @classmethod
    def of(cls, spectra: Spectra, recipe: Recipe, processed: Processed) -> Self:
        """Cosmic rays go first, as no optics blur them."""
        grid_cm1, axis = processed.grid_cm1, covered_shifts(spectra)
        before = np.searchsorted(grid_cm1, axis - REACH_CM1)
        near = before < np.searchsorted(grid_cm1, axis + REACH_CM1)
        axis = axis[near | np.roll(near, 1) | np.roll(near, -1)] if near.any() else axis
        despike = Recipe(steps=tuple(s for s in recipe.steps if isinstance(s, Despike))).fit(spectra, axis)

        def on_grid(rows: Ints, copies: Floats) -> Floats:
            found = resample(Spectra(axis, copies), grid_cm1).intensity
            # A gap just outside the grid leaves a spectrum as it is.
            return np.where(np.isfinite(found), found, np.nan_to_num(processed.resampled[rows]))

        random, rows = np.random.default_rng(0), np.arange(len(spectra))
        changes = random.uniform(LEAST_CHANGE, MOST_CHANGE, (len(rows), len(MOST_CHANGE)))
        large = processed.resampled.size > MAX_DOUBLE_VALUES
        changed = np.empty_like(processed.resampled, dtype="f4" if large else "f8")
        for chunk in _chunks(spectra.intensity):
            clean = despike.apply(spectra[chunk]).resampled
            changed[chunk] = on_grid(chunk, change_bench(axis, clean, changes[chunk]))
        sample = some(rows, FIXED_SAMPLE)
        clean = despike.apply(spectra[sample]).resampled
        bends = _bends(axis, clean)
        ways = [(each, bends) for each in (0.0, *OFFSETS_CM1)] + [
            (each, 0 * bends) for each in LINEAR_OFFSETS_CM1
        ]
        offset = [on_grid(sample, _read_spline(axis, clean, own, axis - each)) for each, own in ways]
        tilted = [offset[0] * np.exp(tilt * _place(grid_cm1)) for tilt in TILTS]
        return cls(changed, sample, np.array(offset + tilted))

    def through(self, pipeline: Pipeline) -> Self:
        fixed = np.array([pipeline.transform(table) for table in self.fixed])
        changed = np.empty_like(self.changed, shape=(len(self.changed), pipeline.axis.size))
        for chunk in _chunks(changed):
            changed[chunk] = np.nan_to_num(pipeline.transform(self.changed[chunk]))
        return type(self)(changed, self.sample, fixed)

    def effects(self, features: Floats, rows: Bools) -> BenchEffects:
        """What a fit to `rows` may know: nothing of the other spectra."""
        known = rows[self.sample]
        sums = self.fixed.sum(axis=1, where=known[:, None])
        chosen = some(np.flatnonzero(rows), CHANGE_SAMPLE)
        changes = self.changed[chosen] - features[chosen]
        means = (sums[1:] - sums[0]) / max(known.sum(), 1)
        return BenchEffects(features[chosen], changes, means[: -len(TILTS)], means[-len(TILTS) :])


def on_benches(table: Floats, copies: Copies | None, rows: Bools) -> Floats:
    """Each of `rows`, followed by its changed copy if there is one."""
    if not copies:
        return table[rows]
    return np.hstack([table[rows], copies.changed[rows]]).reshape(-1, table.shape[1])


def _chunks(table: Floats) -> list[Ints]:
    return np.array_split(np.arange(len(table)), min(len(table), 1 + table.size // VALUES_AT_ONCE))
