"""Learn the band-shape check, with limits from groups that it has not seen, and find outliers."""

import copy
import math
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Self

import numpy as np

from ramanlive.arrays import Bools, Floats, Ints
from ramanlive.errors import InputError
from ramanlive.models.cohort import MAX_POINTS, MIN_POINTS, Labels
from ramanlive.models.fitting.folds import Split, some
from ramanlive.models.fitting.pca import principal_axes
from ramanlive.models.fitting.training_set import half_changed
from ramanlive.models.gate import band_shape, margins
from ramanlive.models.gate.band_shape import BandShape, band_shapes, binned
from ramanlive.models.gate.scatter import Examples

MAX_FITTED = 800


class BandShapeLearner:
    """Fits band-shape checks to subsets of one cohort.

    `changed` holds the spectra on a changed bench, if that is to pass too.
    """

    def __init__(self, grid_cm1: Floats, resampled: Floats, changed: Floats | None, labels: Labels) -> None:
        points, span_cm1 = len(grid_cm1), float(np.ptp(grid_cm1))
        if not MIN_POINTS <= points <= MAX_POINTS:
            raise InputError(
                f"a model takes {MIN_POINTS} to {MAX_POINTS} points, but the recipe gives {points}"
            )
        step_cm1 = float(np.median(np.diff(grid_cm1)))
        width = max(
            min(round(margins.BIN_CM1 / step_cm1), points // margins.MIN_BINS), -(-points // margins.MAX_BINS)
        )
        bins = points // width
        degree = int(np.clip(span_cm1 // margins.BACKGROUND_CM1_PER_DEGREE, 1, bins // 8))
        polynomials = np.polynomial.legendre.legvander(2 * (grid_cm1 - grid_cm1[0]) / span_cm1 - 1, degree)
        self._background = np.ascontiguousarray(np.linalg.qr(binned(polynomials.T, bins).T)[0].T)
        self._bin_cm1 = width * step_cm1
        self.centres_cm1 = binned(grid_cm1[None], bins)[0]
        self._places = self.centres_cm1 / band_shape.TILT_SPAN_CM1
        self._places -= self._places.mean()
        self._coarse = np.linalg.matrix_power(_sharpener(bins, margins.COARSE_CM1 / self._bin_cm1), 2)
        # Four passes, and fading ends, leave nothing of a substrate's humps.
        fine = np.linalg.matrix_power(_sharpener(bins, margins.FINE_CM1 / self._bin_cm1), 2)
        from_end = np.minimum(np.arange(bins), np.arange(bins)[::-1])
        self._fine = fine * np.clip(from_end / 4 - 1, 0, 1) @ fine.T
        self._measured = band_shapes(resampled, self._background)
        self._versions, self._shapes = [self._measured], self._measured.copy()
        if changed is not None:
            self._versions.append(band_shapes(changed, self._background))
            self._shapes = half_changed(*self._versions)
        # A spectrum that is nothing but a smooth background has none.
        self.has_shape = np.isfinite([shapes[:, 0] for shapes in self._versions]).all(axis=0)
        self._shapes[~self.has_shape] = 0
        self._label(labels)

    @property
    def groups(self) -> Ints:
        return self._labels.groups

    @property
    def _classes(self) -> Ints:
        return self._labels.target if self._labels.classes else np.zeros_like(self.groups)

    def relabelled(self, labels: Labels) -> Self:
        other = copy.copy(self)
        other._label(labels)
        return other

    def _label(self, labels: Labels) -> None:
        """Nested folds often ask for the same rows, so the answers are kept, by the mask's bytes."""
        self._labels = labels
        self._usable, self._fitted = lru_cache(32)(self._find_usable), lru_cache(32)(self._fit_patterns)

    def usable(self, rows: Bools) -> Bools:
        """Those of `rows` that are not far from the median shape of their class."""
        return self._usable(rows.tobytes()).copy()

    def _find_usable(self, mask: bytes) -> Bools:
        usable = np.frombuffer(mask, dtype=bool).copy()
        for code in np.unique(self._classes[usable]):
            members = np.flatnonzero(usable & (self._classes == code))
            shapes = self._measured[members]
            distances = 1 - shapes @ _unit(np.median(self._measured[some(members, MAX_FITTED // 4)], axis=0))
            usable[members] = distances <= max(margins.OUTLIER_COSINE_DISTANCE, 2 * np.median(distances))
        return usable

    def substrates(self, unusable: Iterable[int]) -> list[int]:
        """The other rows that are far from their class, and lack its sharp bands."""
        rows = ~np.isin(np.arange(len(self.groups)), list(unusable))
        usable = self.usable(rows)
        if not len(strays := np.flatnonzero(rows & ~usable)):
            return []
        sharpness = self._without_limits(usable, fine=False).measure(self._measured)[:, band_shape.SHARPNESS]
        least = margins.SUBSTRATE_SHARPNESS * np.median(sharpness[usable])
        return [row for row in strays.tolist() if sharpness[row] < least]

    def examples(self, rows: Bools) -> Examples:
        return Examples(self._versions, self._background, self.groups, np.flatnonzero(self.usable(rows)))

    def fit(self, rows: Bools, splits: list[Split]) -> BandShape:
        """A gate for `rows`. Its limits come from the held-out side of `splits`, which divide those rows."""
        usable = self.usable(rows)
        fine = self._shows_fine_bands(usable)
        if not splits:
            # One group has no other to be held out from: split its spectra, and rely on the wide margin.
            odd = np.cumsum(usable) % 2 == 1
            splits = [Split(odd, ~odd), Split(~odd, odd)]
        held_out = [
            self._without_limits(train & usable, fine=fine).measure(self._shapes[test & usable])
            for train, test in splits
            if (train & usable).any()
        ]
        statistics = np.vstack(held_out)
        unlimited = self._without_limits(usable, fine=fine)
        if not len(statistics):
            statistics = unlimited.measure(self._shapes[usable])
        return replace(
            unlimited,
            limits=self._limits(statistics, len(np.unique(self.groups[usable])), fine),
            ordinary=self._ordinary(statistics),
            usual_sharpness=np.median(statistics[:, band_shape.SHARPNESS], keepdims=True),
        )

    def _shows_fine_bands(self, rows: Bools) -> bool:
        """Whether fine bands stand clear of the noise. They tell a sample from a substrate that dwarfs it."""
        trial = self._without_limits(rows, fine=True)
        statistics = trial.measure(self._shapes[some(np.flatnonzero(rows), MAX_FITTED)])
        noise_share = np.quantile(statistics[:, band_shape.NOISE], margins.USUAL)
        gain = np.linalg.norm(trial.sharp_band_filters, axis=1).max()
        return bool(
            gain < margins.MAX_FINE_GAIN
            and gain * np.sqrt(noise_share / len(self._fine)) < margins.MAX_FINE_NOISE
        )

    def _limits(self, held_out: Floats, group_count: int, fine: bool) -> Floats:
        usual, high = np.quantile(held_out, [margins.USUAL, margins.HIGH], axis=0)
        margin = margins.margin_for(group_count)
        limits = (margin + margins.FEW_SPECTRA / len(held_out)) * high[: band_shape.SHIFT]
        limits[band_shape.NOISE] = max(
            limits[band_shape.NOISE], band_shape.NOISE_MARGIN * usual[band_shape.NOISE]
        )
        ceilings = np.maximum(margins.CEILINGS, margins.PAST_CEILING * high[: band_shape.SHIFT])
        # A spectrum may be noisier than the ceiling if it is all the more alike.
        noisy = ceilings[band_shape.COSINE_DISTANCE] + band_shape.NOISE_PENALTY * ceilings[band_shape.NOISE]
        ceilings[band_shape.NOISE] = band_shape.NO_SIGNAL_NOISE_SHARE
        limits = np.clip(limits, margins.FLOORS, ceilings)
        few_groups = np.sqrt(margin / margins.margin_for(math.inf))
        least_shift = max(margins.SHIFT_FLOOR_CM1 / self._bin_cm1, margins.SHIFT_FLOOR_BINS)
        shift = few_groups * max(margins.SHIFT_MARGIN * high[band_shape.SHIFT], least_shift)
        tilt = few_groups * max(margins.TILT_MARGIN * high[band_shape.TILT], margins.TILT_FLOOR)
        # Fine bands vary more than coarse ones, with the focus and the calibration.
        fading = high[band_shape.BAND_LOSS] + max(1 - 1 / np.sqrt(margin), 0.5 * fine) * abs(
            1 - high[band_shape.BAND_LOSS]
        )
        stretch = few_groups * max(
            margins.STRETCH_MARGIN * high[band_shape.STRETCH], margins.STRETCH_OF_SHIFT * least_shift
        )
        unlimited = band_shape.UNLIMITED
        return np.append(limits, [shift, fading, stretch, *[unlimited] * 3, tilt, unlimited, noisy])

    def _ordinary(self, held_out: Floats) -> Floats:
        floors = np.pad(margins.FLOORS, (0, band_shape.COLUMNS - len(margins.FLOORS)))
        return np.asarray(
            np.maximum(margins.ORDINARY_MARGIN * np.quantile(held_out, margins.HIGH, axis=0), floors / 2)
        )

    def _without_limits(self, rows: Bools, *, fine: bool) -> BandShape:
        fitted = self._fitted(rows.tobytes())
        filters = _sharp_band_filters(fitted.templates, self._fine if fine else self._coarse)
        return replace(fitted, sharp_band_filters=filters)

    def _fit_patterns(self, mask: bytes) -> BandShape:
        rows = np.frombuffer(mask, dtype=bool)
        codes = np.unique(self._classes[rows])
        templates = np.array([_unit((rows & (self._classes == code)) @ self._shapes) for code in codes])
        sample = some(np.flatnonzero(rows), MAX_FITTED)
        shapes = self._shapes[sample]
        deviations = shapes - templates[np.searchsorted(codes, self._classes[sample])]
        jitter_bins = margins.JITTER_CM1 / self._bin_cm1 * (-1) ** np.arange(len(shapes))
        shapes = shapes + jitter_bins[:, None] * np.gradient(shapes, axis=1)
        # Not centred: the first axis is the mean shape, so noise, which dilutes it, stays in the subspace.
        _, axes = principal_axes(
            shapes, max(len(templates), min(margins.COMPONENTS, shapes.shape[1] // 8, len(shapes) // 3))
        )
        scores = shapes @ axes.T
        scores /= np.maximum(np.linalg.norm(scores, axis=1, keepdims=True), 1e-6)
        stretch_weights, tilt_weights = self._change_weights(templates, deviations)
        return BandShape(
            background=self._background,
            templates=templates,
            sharp_band_filters=templates,
            stretch_weights=stretch_weights,
            tilt_weights=tilt_weights,
            axes=axes,
            centre=scores.mean(axis=0),
            variance=scores.var(axis=0) + 1e-3,
            limits=np.zeros(band_shape.COLUMNS),
            ordinary=np.zeros(band_shape.COLUMNS),
            usual_sharpness=np.zeros(1),
            bin_cm1=np.array([self._bin_cm1]),
        )

    def _change_weights(self, templates: Floats, deviations: Floats) -> tuple[Floats, Floats]:
        """Generalised least squares: a stretch and a tilt are read from what varies least in training."""
        slopes, ends = np.gradient(templates, axis=1), np.linspace(-1, 1, templates.shape[1])
        effects = np.stack([slopes * ends, templates * self._places, slopes, templates], axis=1)
        effects -= effects @ self._background.T @ self._background
        spread = deviations.T @ deviations
        spread += (margins.SHRINKAGE * np.trace(spread) / len(spread) + 1e-12) * np.eye(len(spread))
        weighted = np.linalg.solve(spread, effects.reshape(-1, len(spread)).T).T.reshape(effects.shape)
        weights = np.linalg.pinv(weighted @ effects.mT) @ weighted
        return weights[:, 0].copy(), weights[:, 1].copy()


def _sharpener(bins: int, width_bins: float) -> Floats:
    """Multiplying a row by this subtracts its Gaussian blur."""
    blur = np.exp(-0.5 * (np.subtract.outer(np.arange(bins), np.arange(bins)) / max(width_bins, 1)) ** 2)
    return np.asarray(np.eye(bins) - blur / blur.sum(axis=0))


def _sharp_band_filters(templates: Floats, sharpener: Floats) -> Floats:
    sharp = templates @ sharpener
    return np.asarray(sharp / (sharp * templates).sum(axis=1, keepdims=True))


def _unit(vector: Floats) -> Floats:
    return vector / max(float(np.linalg.norm(vector)), 1e-300)
