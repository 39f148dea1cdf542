"""Warnings about a cohort and its model. They go into the model file, so they name no group."""

from collections import Counter

import numpy as np

from ramanlive.arrays import Bools, Floats, Ints
from ramanlive.models.cohort import Labels
from ramanlive.models.gate.band_shape import COSINE_DISTANCE, Q_RESIDUAL, BandShape
from ramanlive.models.gate.margins import CEILINGS
from ramanlive.models.metrics import Figures, QuantityFigures
from ramanlive.models.settings import TrainSettings

MAX_USUAL_REFUSED = 0.1


def cohort_warnings(
    labels: Labels, usable: Bools, hashes: Ints, grid_cm1: Floats, settings: TrainSettings
) -> list[str]:
    warnings = []
    if settings.range:
        slack_cm1 = max(10.0, 2 * float(np.diff(grid_cm1).max()))
        if grid_cm1[0] > settings.range[0] + slack_cm1 or grid_cm1[-1] < settings.range[1] - slack_cm1:
            warnings.append(
                f"The data covers only {grid_cm1[0]:.0f} to {grid_cm1[-1]:.0f} cm⁻¹ of the range."
            )
    _, first, copies = np.unique(hashes, return_index=True, return_inverse=True)
    repeated = np.flatnonzero(usable & (labels.groups != labels.groups[first[copies]]))
    if repeated.size:
        warnings.append(
            f"{repeated.size} spectra are duplicates of spectra in another group (spectrum {repeated[0] + 1} "
            f"of spectrum {first[copies[repeated[0]]] + 1}, for one), which flatters the validation."
        )
    for code, name in enumerate(labels.classes):
        if len(np.unique(labels.groups[labels.target == code])) == 1:
            warnings.append(
                f"Class {name!r} comes from one group only, so it cannot be told from that group's "
                "peculiarities, and it scores 0 in validation."
            )
    spellings = Counter(name.casefold() for name in labels.classes)
    if alike := [repr(name) for name in labels.classes if spellings[name.casefold()] > 1]:
        warnings.append(
            f"The labels {' and '.join(alike)} differ only in letter case, but are separate classes."
        )
    if (count := len(np.unique(labels.groups))) < 5:
        warnings.append(f"There are only {count} groups, so the figures and the gate's limits are rough.")
    return warnings


def model_warnings(figures: Figures | QuantityFigures, gate: BandShape) -> list[str]:
    warnings = []
    if figures.refused > MAX_USUAL_REFUSED:
        warnings.append(
            f"{figures.refused:.0%} of held-out spectra were refused: the figures cover the rest."
        )
    if any(gate.limits[column] > CEILINGS[column] for column in (Q_RESIDUAL, COSINE_DISTANCE)):
        warnings.append("The training spectra are so varied that the gate may let unrelated spectra through.")
    return warnings
