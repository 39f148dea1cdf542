"""Test a map between two instruments on pairs of spectra that it was not fitted to."""

from collections.abc import Callable

import numpy as np

from ramanlive.arrays import Bools, Floats
from ramanlive.errors import CalibrationError

MIN_PAIRS = 3
FOLDS = 5
# In squared distance. With pairs in random order, a spectrum is as far from its own partner as from others.
MAX_OWN_OVER_OTHERS = 0.7
MAX_OWN_OVER_NEAREST = 4.0


def held_out(pairs: int, predict: Callable[[Bools], Floats]) -> Floats:
    """`predict(left_out)` fits the map to the other pairs, and gives its result for those left out."""
    folds = np.arange(pairs) % FOLDS
    predicted = np.concatenate([predict(folds == fold) for fold in np.unique(folds)])
    return np.asarray(predicted[np.argsort(np.argsort(folds, kind="stable"))])


def check_pairing(mapped: Floats, targets: Floats) -> None:
    """Raise unless each held-out, mapped spectrum lands by its own partner."""
    centre = targets.mean(axis=0)
    mapped, targets = mapped - centre, targets - centre
    squared = np.square(mapped).sum(axis=1)[:, None] + np.square(targets).sum(axis=1) - 2 * mapped @ targets.T
    own, others = squared.diagonal(), squared[~np.eye(len(mapped), dtype=bool)]
    if not own.mean() < MAX_OWN_OVER_OTHERS * others.mean():
        raise CalibrationError(
            "the pairs do not match: a spectrum left out of the fit is hardly nearer to its partner than to "
            "the others. Give the same samples in the same order, and samples that differ clearly"
        )
    excess = own - MAX_OWN_OVER_NEAREST * np.maximum(squared.min(axis=1), np.median(own))
    if excess[worst := int(excess.argmax())] > 1e-9 * others.mean() and squared[worst].argmin() != worst:
        raise CalibrationError(
            f"pair {worst + 1} does not match: its spectrum looks like sample {squared[worst].argmin() + 1} "
            "of the other instrument. Check the order of the samples"
        )
