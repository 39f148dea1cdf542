"""A narrow range holds too few bands to know a sample by, so the gate looks at the spectrum around it."""

from dataclasses import dataclass

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.models.gate.band_shape import BandShape
from ramanlive.processing import Pipeline, Processed, Recipe
from ramanlive.processing.steps import Despike


@dataclass(frozen=True, eq=False)
class ContextCheck:
    """The band-shape check on a wider grid than the classifier's. `pipeline` brings spectra to it."""

    pipeline: Pipeline
    band_shape: BandShape


def context_recipe() -> Recipe:
    return Recipe(steps=(Despike(),))


def sound_rows(processed: Processed) -> Floats:
    """NaN for a spectrum that is short or clipped out there. That is no fault: its own range is judged."""
    resampled = processed.resampled.copy()
    resampled[list(processed.reasons)] = np.nan
    return resampled
