"""Warnings about a cohort and its model. They go into the model file, so they name no group."""

from collections import Counter

import numpy as np

from ramanlive.arrays import Bools, Floats
from ramanlive.errors import InputError
from ramanlive.models.cohort import Labels, training_labels
from ramanlive.models.gate import Gate
from ramanlive.models.gate.band_shape import COSINE_DISTANCE, Q_RESIDUAL
from ramanlive.models.gate.margins import CEILINGS, NARROW_CM1
from ramanlive.models.metrics import Metrics, QuantityMetrics
from ramanlive.models.settings import TrainSettings
from ramanlive.specimens import first_copies
from ramanlive.spectra import Spectra

MAX_USUAL_REFUSED = 0.1
MAX_USUAL_BENCH_LOSS = 0.1


def duplicate_warnings(spectra: Spectra, labels: Labels, distinct: Bools) -> list[str]:
    """A copy counts once. One under another group or class than its original is a mistake in the records."""
    if distinct.all():
        return []
    owners = np.unique(np.column_stack([labels.groups, labels.target]), axis=0, return_inverse=True)[1]
    rows = np.flatnonzero(~distinct & first_copies(spectra, owners.ravel()))
    if not rows.size:
        return []
    return [
        f"{rows.size} spectra are duplicates of spectra in another group or class (spectrum {rows[0] + 1}, "
        "for one). Only the first of each was used: check which is right."
    ]


def cohort_warnings(labels: Labels, grid_cm1: Floats, settings: TrainSettings) -> list[str]:
    warnings = []
    if settings.range:
        slack_cm1 = max(10.0, 2 * float(np.diff(grid_cm1).max()))
        if grid_cm1[0] > settings.range[0] + slack_cm1 or grid_cm1[-1] < settings.range[1] - slack_cm1:
            warnings.append(
                f"The data covers only {grid_cm1[0]:.0f} to {grid_cm1[-1]:.0f} cm⁻¹ of the range."
            )
    for code, name in enumerate(labels.classes):
        if len(np.unique(labels.groups[labels.target == code])) == 1:
            warnings.append(
                f"Class {name!r} comes from one group only, so it cannot be told from that group's "
                "peculiarities, and it scores 0 in validation."
            )
    spellings = Counter(name.casefold() for name in labels.classes)
    for spelling in (each for each, count in spellings.items() if count > 1):
        alike = [repr(name) for name in labels.classes if name.casefold() == spelling]
        warnings.append(
            f"The labels {' and '.join(alike)} differ only in letter case, but are separate classes. "
            f'To merge them, give --rename "{spelling}={spelling}".'
        )
    if (count := len(np.unique(labels.groups))) < 5:
        warnings.append(f"There are only {count} groups, so the metrics and the gate's limits are rough.")
    return warnings


def model_warnings(metrics: Metrics | QuantityMetrics, gate: Gate, grid_cm1: Floats) -> list[str]:
    warnings = []
    if metrics.refused > MAX_USUAL_REFUSED:
        warnings.append(
            f"{metrics.refused:.0%} of held-out spectra were refused: the metrics cover the rest."
        )
    limits = (gate.context or gate).band_shape.limits
    if any(limits[column] > CEILINGS[column] for column in (Q_RESIDUAL, COSINE_DISTANCE)):
        warnings.append("The training spectra are so varied that the gate may let unrelated spectra through.")
    if isinstance(metrics, Metrics):
        if np.ptp(grid_cm1) < NARROW_CM1 and not gate.context:
            warnings.append(
                f"The data spans only {np.ptp(grid_cm1):.0f} cm⁻¹, so the gate may let unrelated spectra "
                "through. Train on the uncropped spectra, and narrow the model with --range."
            )
        same, changed = metrics.same_bench, metrics.changed_bench
        if same and changed and same.right - changed.right > MAX_USUAL_BENCH_LOSS:
            warnings.append(
                f"On a slightly changed bench {changed.right:.0%} of spectra get the right class, against "
                f"{same.right:.0%} on this one. Keep it well calibrated, and check that the classes were not "
                "measured under different calibrations."
            )
    return warnings


def check_patients(spectra: Spectra, settings: TrainSettings) -> None:
    """Refuse what `train` only warns of, where no two classes could be told apart in held-out patients."""
    labels = training_labels(spectra, settings)
    counts = [len(np.unique(labels.groups[labels.target == code])) for code in range(len(labels.classes))]
    if len(counts) > 1 and sum(count > 1 for count in counts) < 2:
        raise InputError(
            f"the class {labels.classes[counts.index(1)]!r} comes from one patient only, so a model could "
            "not be checked on someone new: add more patients, at least two for each class"
        )
