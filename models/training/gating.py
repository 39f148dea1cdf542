"""Fit gates to subsets of one cohort, and ask them about its other spectra."""

import copy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ramanlive.arrays import Bools, Floats
from ramanlive.models.cohort import END_MARGIN_CM1, FINGERPRINT_CM1, Labels, covered_shifts
from ramanlive.models.fitting.folds import Split
from ramanlive.models.fitting.training_set import half_changed
from ramanlive.models.gate import Gate, margins
from ramanlive.models.gate.band_shape_limits import BandShapeLearner
from ramanlive.models.gate.context import Agreement, ContextCheck, context_recipe, sound_rows
from ramanlive.models.gate.distance import FeatureDistance
from ramanlive.models.gate.residuals import Residuals
from ramanlive.models.gate.second_look import Rescore, SecondLook
from ramanlive.models.training.changed_bench import Copies, on_benches
from ramanlive.models.training.recipes import thinned
from ramanlive.processing import Pipeline, Processed
from ramanlive.reasons import Reason
from ramanlive.spectra import Spectra


@dataclass(frozen=True, eq=False)
class _View:
    """The cohort on one grid."""

    pipeline: Pipeline
    resampled: Floats
    copies: Copies | None
    shapes: BandShapeLearner


class GateLearner:
    """The gate of a `robust` model lets through the changes of the bench that it has learned to ignore."""

    def __init__(
        self,
        spectra: Spectra,
        labels: Labels,
        pipeline: Pipeline,
        processed: Processed,
        copies: Copies | None,
        *,
        robust: bool,
    ) -> None:
        def view(pipeline: Pipeline, resampled: Floats, copies: Copies | None) -> _View:
            changed = copies.changed if robust and copies else None
            return _View(
                pipeline, resampled, copies, BandShapeLearner(pipeline.grid_cm1, resampled, changed, labels)
            )

        self._robust, self._own = robust, view(pipeline, processed.resampled, copies)
        self._context: _View | None = None
        if labels.classes and (grid_cm1 := _context_grid(spectra, processed.grid_cm1)) is not None:
            wide = context_recipe().fit(spectra, grid_cm1)
            around = wide.apply(spectra)
            if len(around.reasons) < len(spectra) / 2:
                self._context = view(
                    wide, sound_rows(around), copies and Copies.of(spectra, wide.recipe, around)
                )

    @property
    def shapes(self) -> BandShapeLearner:
        return self._own.shapes

    def relabelled(self, labels: Labels) -> Self:
        other = copy.copy(self)
        other._own = replace(self._own, shapes=self.shapes.relabelled(labels))
        other._context = self._context and replace(
            self._context, shapes=self._context.shapes.relabelled(labels)
        )
        return other

    def fit(self, features: list[tuple[Floats, Copies | None]], rows: Bools, splits: list[Split]) -> Gate:
        """`features` holds a table per recipe, with its copies. Limits come from held-out `splits`."""
        tables = [
            half_changed(table, copies.changed) if self._robust and copies else table
            for table, copies in features
        ]
        context, grid_cm1 = None, self._own.pipeline.grid_cm1
        if (wide := self._context) and (sound := rows & wide.shapes.has_shape).sum() > 1:
            centres_cm1 = wide.shapes.centres_cm1
            in_range = (centres_cm1 >= grid_cm1[0]) & (centres_cm1 <= grid_cm1[-1])
            agreement = Agreement.fit(wide.shapes.examples(sound), in_range)
            context = ContextCheck(wide.pipeline, wide.shapes.fit(sound, splits), agreement)
        band_shape = self.shapes.fit(rows, splits)
        return Gate(
            band_shape,
            FeatureDistance.fit(tables, rows),
            Residuals.fit(tables, rows, self.shapes.groups, robust=self._robust),
            context,
            SecondLook.fit(grid_cm1, self.shapes.examples(rows), band_shape) if self._robust else None,
        )

    def refusals(
        self, gate: Gate, features: list[tuple[Floats, Copies | None]], test: Bools, rescore: Rescore | None
    ) -> dict[int, Reason]:
        """By place in `on_benches` of the `test` rows."""
        own, wide, around = self._own, self._context, None
        if wide:
            around = on_benches(wide.resampled, wide.copies, test)
            around[np.isnan(wide.resampled[test, 0]).repeat(2 if wide.copies else 1)] = np.nan
        tables = [on_benches(table, copies, test) for table, copies in features]
        return gate.refusals(on_benches(own.resampled, own.copies, test), tables, around, rescore)


def _context_grid(spectra: Spectra, grid_cm1: Floats) -> Floats | None:
    """The data's points around a narrow range, if they add enough to it."""
    if np.ptp(grid_cm1) >= margins.NARROW_CM1:
        return None
    axis = covered_shifts(spectra)
    lowest = min(FINGERPRINT_CM1[0], grid_cm1[0])
    low = max(grid_cm1[0] - margins.CONTEXT_CM1, lowest, axis[0] + END_MARGIN_CM1)
    high = min(grid_cm1[-1] + margins.CONTEXT_CM1, axis[-1] - END_MARGIN_CM1)
    wide = axis[(axis >= low) & (axis <= high)]
    return thinned(wide) if len(wide) > len(grid_cm1) and np.ptp(wide) > 1.5 * np.ptp(grid_cm1) else None
