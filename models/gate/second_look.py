"""Refuse a spectrum whose class hangs on a contaminant or a tilt that is too weak for the other checks.

Good spectra often show as much, so a suspect is only refused if it has another class without it.
"""

from collections.abc import Callable, Container
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from ramanlive.arrays import Floats, Ints
from ramanlive.kernels import kernel
from ramanlive.kernels.rowwise import dot, project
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
        suspect = np.clip(high, *margins.SUSPECT_BOUNDS)
        tilt = max(margins.SUSPECT_TILT_SHARE * band_shape.ordinary[TILT], margins.TILT_FLOOR)
        if np.ptp(grid_cm1) < margins.NARROW_CM1:
            tilt = UNLIMITED  # So few bands cannot show one.
        limits = np.array([suspect, margins.CONTAMINATED_MARGIN * max(top, suspect), tilt])
        return cls(grid_cm1, *examples.mean_and_precision(), limits)

    def arrays(self) -> dict[str, Floats]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def has_valid_shapes(self, points: int, bins: int) -> bool:
        arrays, shapes = self.arrays().values(), [(points,), (bins,), (bins, bins), (3,)]
        return [each.shape for each in arrays if each.dtype == np.float64] == shapes

    def measure(self, shapes: Floats) -> tuple[Floats, Floats]:
        """How far each row's extra bands stand out of its own noise, and where the strongest lies."""
        strengths, found, _ = self._extra_bands(shapes)
        return strengths, self._bands[0][found[:, 0]]

    def refusals(
        self, resampled: Floats, shapes: Floats, statistics: Floats, rescore: Rescore, refused: Container[int]
    ) -> dict[int, Reason]:
        """Why each row is refused, besides those that already are."""
        suspect, contaminated, suspect_tilt = self.limits.tolist()
        strengths, found, heights = self._extra_bands(shapes)
        suspects = np.flatnonzero((strengths > suspect) | (statistics[:, TILT] > suspect_tilt))
        rows = [row for row in suspects.tolist() if row not in refused]
        if not rows:
            return {}
        spectra, strengths, found = resampled[rows], strengths[rows], found[rows]
        tilts = statistics[rows, SIGNED_TILT]
        tilts = (tilts - np.sign(tilts) * margins.HARMLESS_TILT) * (np.abs(tilts) > suspect_tilt)
        # A shape has unit length, so this product is the length that it was divided by.
        lengths = (binned(spectra, len(self.mean)) * shapes[rows]).sum(axis=1) * (strengths > suspect)
        heights = heights[rows] / self._matched[2][found] * lengths[:, None]
        centres_cm1, bands = self._bands
        cleaned = spectra - (heights[:, :, None] * bands[found]).sum(axis=1)
        cleaned *= np.exp(-tilts[:, None] * (self.grid_cm1 - self.grid_cm1.mean()) / TILT_SPAN_CM1)
        before, after = rescore(np.vstack([spectra, cleaned])).argmax(axis=1).reshape(2, -1)
        return {
            rows[at]: _contaminant(centres_cm1[found[at, 0]]) if strengths[at] > suspect else TILTED
            for at in np.flatnonzero((before != after) | (strengths > contaminated)).tolist()
        }

    def _extra_bands(self, shapes: Floats) -> tuple[Floats, Ints, Floats]:
        bands, overlaps, _ = self._matched
        return _pursue(shapes - self.mean, self.precision, bands, overlaps)

    @property
    def _bands(self) -> tuple[Floats, Floats]:
        return _candidate_bands(self.grid_cm1.tobytes(), len(self.mean))

    @cached_property
    def _matched(self) -> tuple[Floats, Floats, Floats]:
        """The bands in bins at one standard deviation, their correlations, and what they were divided by."""
        bands = binned(self._bands[1], len(self.mean))
        overlaps = bands @ self.precision @ bands.T
        gains = np.sqrt(overlaps.diagonal())
        return bands / gains[:, None], overlaps / np.outer(gains, gains), gains


@lru_cache(4)
def _candidate_bands(grid: bytes, bins: int) -> tuple[Floats, Floats]:
    """Their centres, and their heights on the grid. Neighbours lie about a half width apart."""
    grid_cm1 = np.frombuffer(grid)
    bins_cm1 = binned(grid_cm1[None], bins)[0]
    bin_cm1 = np.median(np.diff(bins_cm1))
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
def _pursue(
    deviations: Floats, precision: Floats, bands: Floats, overlaps: Floats
) -> tuple[Floats, Ints, Floats]:
    """Matching pursuit: take out the band that matches best, again and again. A contaminant only adds."""
    count, bins = deviations.shape
    weighted = project(deviations, precision)
    matches, strengths = project(weighted, bands), np.empty(count)
    found, heights = np.zeros((count, MOST_BANDS), np.int64), np.zeros((count, MOST_BANDS))
    for i in range(count):
        left, misfit = matches[i], dot(weighted[i], deviations[i])
        for step in range(MOST_BANDS):
            best, height = -1, LEAST_BAND * np.sqrt(misfit / bins)
            for a in range(len(left)):
                if left[a] > height:
                    best, height = a, left[a]
            if best < 0:
                break
            found[i, step], heights[i, step] = best, height
            for a in range(len(left)):
                left[a] -= height * overlaps[best, a]
        explained = dot(heights[i], heights[i])
        strengths[i] = np.sqrt(bins * explained / (misfit - explained))
    return strengths, found, heights
