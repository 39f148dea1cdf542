"""How far the axis may move before a classifier's answers do."""

import numpy as np

from ramanlive.arrays import Bools, Floats, Ints
from ramanlive.models.classifier import Classifier
from ramanlive.processing import Pipeline

SHIFTS_CM1 = (0.5, 1.0, 2.0, 3.0, 5.0, 8.0)
MAX_CHANGED = 0.2
SAMPLE = 100


def tolerated_shift_cm1(pipeline: Pipeline, classifier: Classifier, resampled: Floats, rows: Bools) -> float:
    """The shift, either way, that changes the class of a fifth of `rows`. Infinite if none tried does."""
    grid_cm1 = pipeline.grid_cm1
    sample = resampled[np.random.default_rng(0).permutation(np.flatnonzero(rows))[:SAMPLE]]

    def answers(shift_cm1: float) -> Ints:
        shifted = np.array([np.interp(grid_cm1 - shift_cm1, grid_cm1, row) for row in sample])
        features = [each.transform(shifted) for each in (pipeline, *classifier.alternatives)]
        return np.asarray(classifier.scores(features).argmax(axis=1))

    unshifted, last_cm1, last_changed = answers(0), 0.0, 0.0
    for shift_cm1 in SHIFTS_CM1:
        changed = max(float(np.mean(answers(sign * shift_cm1) != unshifted)) for sign in (-1, 1))
        if changed > MAX_CHANGED:
            return float(np.interp(MAX_CHANGED, [last_changed, changed], [last_cm1, shift_cm1]))
        last_cm1, last_changed = shift_cm1, changed
    return np.inf
