"""Refuse a spectrum whose class hangs on a contaminant or a tilt that is too weak for the other checks.

Good spectra often show as much, so a suspect is only refused if it has another class without it.
"""

from collections.abc import Callable, Container
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from statistics import median
from typing import Self

import numpy as np

from ramanlive.arrays import Floats, Ints
from ramanlive.kernels import kernel
from ramanlive.kernels.rowwise import dot
from ramanlive.kernels.simd import LANES, fma, if_less, largest, load, spread, store
from ramanlive.kernels.wide_layer import WideLayer
from ramanlive.models.gate import margins
from ramanlive.models.gate.band_shape import (
    SIGNED_TILT,
    TILT,
    TILT_SPAN_CM1,
    TILTED,
    UNLIMITED,
    BandShape,
    binned,
)
from ramanlive.models.gate.scatter import Examples
from ramanlive.reasons import Reason

# A contaminant is sought as a few Lorentzian bands of these half widths, from a crystal's to glass's.
HALF_WIDTHS_CM1 = (5.0, 15.0, 50.0)
MOST_BANDS = 6
# In standard deviations of what the spectrum's own noise gives.
LEAST_BAND = 2.5

# The scores of despiked spectra on the grid.
Rescore = Callable[[Floats], Floats]


@dataclass(frozen=True, eq=False)
class SecondLook:
    """Matched filters for extra bands, over b bins.

    Attributes
    ----------
    grid_cm1 : (g,)
    mean, precision : (b,), (b, b)
        Of the training band shapes. A band counts for most where they vary least.
    limits : (3,)
        The strength of extra bands that is suspect, that which is refused outright, and the suspect tilt.
    """

    grid_cm1: Floats
    mean: Floats
    precision: Floats
    limits: Floats

    @classmethod
    def fit(cls, grid_cm1: Floats, examples: Examples, band_shape: BandShape) -> Self:
        held_out = [
            cls(grid_cm1, *known.mean_and_precision(), np.zeros(3)).measure(new)[0]
            for known, new in examples.halves()
        ]
        high, top = np.quantile(np.concatenate(held_out), [margins.SUSPECT, margins.CONTAMINATED])
        suspect = max(high, margins.LEAST_SUSPECT_BANDS)
        tilt = max(margins.SUSPECT_TILT_SHARE * band_shape.ordinary[TILT], margins.LEAST_SUSPECT_TILT)
        if np.ptp(grid_cm1) < margins.NARROW_CM1:
            tilt = UNLIMITED  # So few bands cannot show one.
        limits = np.array([suspect, margins.CONTAMINATED_MARGIN * max(top, suspect), tilt])
        return cls(grid_cm1, *examples.mean_and_precision(), limits)

    def arrays(self) -> dict[str, Floats]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def has_valid_shapes(self, points: int, bins: int) -> bool:
        arrays, shapes = self.arrays().values(), [(points,), (bins,), (bins, bins), (3,)]
        found = [each.shape for each in arrays if each.dtype == np.float64]
        return found == shapes and bool(np.diff(self.grid_cm1).min() > 0)

    def measure(self, shapes: Floats) -> tuple[Floats, Floats]:
        """How far each row's extra bands stand out of its own noise, and where the strongest lies."""
        strengths, found, _ = self._extra_bands(shapes)
        return strengths, self._bands[0][found[:, 0]]

    def refusals(
        self, resampled: Floats, shapes: Floats, statistics: Floats, rescore: Rescore, refused: Container[int]
    ) -> dict[int, Reason]:
        """Why each row is refused, besides those that already are."""
        filters, overlaps, gains = self._matched
        suspects = _suspects(shapes, statistics, self.limits, self.mean, filters(shapes), overlaps)
        if not (rows := [row for row in suspects.tolist() if row not in refused]):
            return {}
        suspect, contaminated, suspect_tilt = self.limits.tolist()
        spectra, (strengths, found, heights) = resampled[rows], self._extra_bands(shapes[rows])
        tilts = statistics[rows, SIGNED_TILT]
        harmless = np.sign(tilts) * margins.HARMLESS_TILT_SHARE * suspect_tilt
        tilts = np.where(np.abs(tilts) > suspect_tilt, tilts - harmless, 0)
        # A shape has unit length, so this product is the length that it was divided by.
        lengths = (binned(spectra, len(self.mean)) * shapes[rows]).sum(axis=1) * (strengths > suspect)
        heights *= lengths[:, None] / gains[found]
        centres_cm1, bands = self._bands
        cleaned = spectra - (heights[:, :, None] * bands[found]).sum(axis=1)
        cleaned *= np.exp(-tilts[:, None] * (self.grid_cm1 - self.grid_cm1.mean()) / TILT_SPAN_CM1)
        before, after = rescore(np.vstack([spectra, cleaned])).argmax(axis=1).reshape(2, -1)
        return {
            rows[at]: _contaminant(centres_cm1[found[at, 0]]) if strengths[at] > suspect else TILTED
            for at in np.flatnonzero((before != after) | (strengths > contaminated)).tolist()
        }

    def _extra_bands(self, shapes: Floats) -> tuple[Floats, Ints, Floats]:
        filters, overlaps, _ = self._matched
        return _pursue(shapes, self.mean, filters(shapes), overlaps)

    @property
    def _bands(self) -> tuple[Floats, Floats]:
        return _candidate_bands(self.grid_cm1.tobytes(), len(self.mean))

    @cached_property
    def _matched(self) -> tuple[WideLayer, Floats, Floats]:
        """The bands' filters beside the precision, and the bands' correlations and gains."""
        bands = binned(self._bands[1], len(self.mean))
        filters = self.precision @ bands.T
        gains = np.sqrt(np.einsum("ij,ji->i", bands, filters))
        filters /= gains
        both = np.hstack([_padded(filters), _padded(self.precision)])
        return WideLayer(both.T, -self.mean @ both), _padded(bands @ filters / gains[:, None]), gains


def _padded(table: Floats) -> Floats:
    return np.pad(table, ((0, 0), (0, -table.shape[1] % LANES)))


@lru_cache(4)
def _candidate_bands(grid: bytes, bins: int) -> tuple[Floats, Floats]:
    """Their centres, and their heights on the grid. Neighbours lie about a half width apart."""
    grid_cm1 = np.frombuffer(grid)
    bins_cm1 = binned(grid_cm1[None], bins)[0]
    bin_cm1 = median(np.diff(bins_cm1).tolist())
    centres = [bins_cm1[:: max(int(width / bin_cm1), 1)] for width in HALF_WIDTHS_CM1]
    widths_cm1, centres_cm1 = np.repeat(HALF_WIDTHS_CM1, list(map(len, centres))), np.concatenate(centres)
    return centres_cm1, 1 / (1 + ((grid_cm1 - centres_cm1[:, None]) / widths_cm1[:, None]) ** 2)


def _contaminant(centre_cm1: float) -> Reason:
    return Reason(
        "unfamiliar",
        f"An extra band near {centre_cm1:.0f} cm⁻¹ could change the answer. "
        "Look for a contaminant such as wax, plastic, solvent or glass, or measure another spot.",
    )


@kernel
def _suspects(
    shapes: Floats, statistics: Floats, limits: Floats, mean: Floats, filtered: Floats, overlaps: Floats
) -> Ints:
    strengths = _pursue(shapes, mean, filtered, overlaps)[0]
    rows, count = np.empty(len(shapes), np.int64), 0
    for i in range(len(shapes)):
        rows[count] = i
        count += strengths[i] > limits[0] or statistics[i, TILT] > limits[2]
    return rows[:count]


@kernel
def _pursue(shapes: Floats, mean: Floats, filtered: Floats, overlaps: Floats) -> tuple[Floats, Ints, Floats]:
    """Matching pursuit: take out the band that matches best, again and again. A contaminant only adds.

    Per row: the strength of all that was found, then the bands and their heights in standard deviations.
    """
    (count, bins), bands = shapes.shape, overlaps.shape[1]
    strengths = np.empty(count)
    found, heights = np.zeros((count, MOST_BANDS), np.int64), np.zeros((count, MOST_BANDS))
    for i in range(count):
        matches, weighted = filtered[i], filtered[i, bands : bands + bins]
        misfit = dot(weighted, shapes[i]) - dot(weighted, mean)
        best, height, explained = 0, 0.0, 0.0
        for step in range(MOST_BANDS):
            tops = spread(0.0)
            for at in range(0, bands, LANES):
                left = fma(load(overlaps, best * bands + at), -height, load(matches, at))
                store(matches, at, left)
                tops = if_less(tops, left, left, tops)
            best, height = 0, largest(tops)
            if not height > LEAST_BAND * np.sqrt(misfit / bins):
                break
            while matches[best] != height:
                best += 1
            found[i, step], heights[i, step] = best, height
            explained += height * height
        strengths[i] = np.sqrt(bins * explained / (misfit - explained))
    return strengths, found, heights
