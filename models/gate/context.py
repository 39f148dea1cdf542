"""A narrow range holds too few bands to know a sample by, so the gate looks at the spectrum around it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ramanlive.arrays import Bools, Floats
from ramanlive.kernels.rowwise import project
from ramanlive.models.gate import margins
from ramanlive.models.gate.band_shape import BandShape
from ramanlive.models.gate.scatter import Examples
from ramanlive.processing import Pipeline, Processed, Recipe
from ramanlive.processing.steps import Despike
from ramanlive.reasons import Reason

# The mean square that the errors around the range count for at least, however clean a spectrum is.
LEAST_ERROR_AROUND = 0.3

ODD_IN_RANGE = Reason(
    "unfamiliar",
    "Inside the model's range, the spectrum does not fit its own bands on either side. "
    "Look for a contaminant, dead pixels or stray light.",
)


@dataclass(frozen=True, eq=False)
class Agreement:
    """Whether the bins inside the range are what those around it foretell.

    `inside` (i, b) and `outside` (b - i, b) turn a shape, less the `mean`, into independent errors of size 1.
    """

    mean: Floats
    inside: Floats
    outside: Floats

    @classmethod
    def fit(cls, examples: Examples, in_range: Bools) -> Self:
        held_out = [cls._of(known, in_range, 1.0).measure(new) for known, new in examples.halves()]
        limit = margins.AGREEMENT_MARGIN * np.quantile(np.concatenate(held_out), margins.AGREEMENT_QUANTILE)
        return cls._of(examples, in_range, np.clip(limit, *margins.AGREEMENT_BOUNDS))

    @classmethod
    def _of(cls, examples: Examples, in_range: Bools, limit: float) -> Self:
        mean, precision = examples.mean_and_precision(margins.AGREEMENT_VARIANCE)
        # In this order, the factor's first rows give the errors of the bins in range, given all the rest.
        order = np.argsort(~in_range, kind="stable")
        errors = np.linalg.cholesky(precision[np.ix_(order, order)]).T[:, np.argsort(order)]
        inside, outside = np.split(np.ascontiguousarray(errors), [in_range.sum()])
        return cls(mean, inside / limit, outside)

    def has_valid_shapes(self, bins: int) -> bool:
        return all(
            array.dtype == np.float64 for array in vars(self).values()
        ) and self.mean.shape == self.inside.shape[1:] == self.outside.shape[1:] == (bins,)

    def measure(self, shapes: Floats) -> Floats:
        """The errors inside against those outside, which share the spectrum's noise. The limit is 1."""
        inside, outside = (project(shapes - self.mean, errors) for errors in (self.inside, self.outside))
        around = np.maximum(np.square(outside).mean(axis=1), LEAST_ERROR_AROUND)
        return np.asarray(np.sqrt(np.square(inside).mean(axis=1) / around))


@dataclass(frozen=True, eq=False)
class ContextCheck:
    """Checks on a wider grid than the classifier's. `pipeline` brings spectra to it."""

    pipeline: Pipeline
    band_shape: BandShape
    agreement: Agreement

    def measure(self, around: Floats) -> tuple[Floats, Floats]:
        shapes = self.band_shape.of(around)
        return self.band_shape.measure(shapes), self.agreement.measure(shapes)

    def refusals(self, around: Floats) -> dict[int, Reason]:
        statistics, disagreement = self.measure(around)
        odd = dict.fromkeys(np.flatnonzero(disagreement > 1).tolist(), ODD_IN_RANGE)
        return odd | self.band_shape.refusals(around, statistics)

    def has_valid_shapes(self) -> bool:
        shape, points = self.band_shape, len(self.pipeline.grid_cm1)
        return shape.has_valid_shapes(points) and self.agreement.has_valid_shapes(shape.bins)


def context_recipe() -> Recipe:
    return Recipe(steps=(Despike(),))


def sound_rows(processed: Processed) -> Floats:
    """NaN for a spectrum that is short or clipped out there. That is no fault: its own range is judged."""
    resampled = processed.resampled.copy()
    resampled[list(processed.reasons)] = np.nan
    return resampled
