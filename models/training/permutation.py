"""Run the whole validation again on shuffled targets (permutation test) or fewer groups (learning curve)."""

from dataclasses import replace
from typing import Any

import numpy as np

from ramanlive.arrays import Bools, Floats
from ramanlive.models.cohort import Labels
from ramanlive.models.fitting.folds import assign_folds
from ramanlive.models.metrics import LearningPoint, PermutationTest
from ramanlive.models.training.cross_validation import HeldOutOutputs, Validation, Workers
from ramanlive.models.training.tuning import Tuner
from ramanlive.models.validation.scoring import headline, score

CURVE_STEPS = 5


class PermutationAndLearningCurve:
    """Those of the two that the learner's settings ask for."""

    def __init__(self, tuner: Tuner, rows: Bools) -> None:
        self._tuner, self._rows = tuner, rows
        self._subsets: list[Bools] = []
        if tuner.settings.learning_curve:
            shares = np.full(len(rows), CURVE_STEPS)
            shares[rows] = assign_folds(tuner.samples(rows), CURVE_STEPS)
            subsets = (shares < step for step in range(1, shares[rows].max() + 1))
            self._subsets = [subset for subset in subsets if self._group_count(subset) > 1]

    @property
    def fit_count(self) -> int:
        count = sum(Validation(self._tuner, subset).fit_count for subset in self._subsets)
        if permutations := self._tuner.settings.permutations:
            count += permutations * Validation(self._tuner, self._rows).fit_count
        return count

    def run(self, workers: Workers, held_out: Floats, answered: Bools) -> dict[str, Any]:
        """Fields to add to the metrics of the real validation, whose answers are given."""
        tuner, settings = self._tuner, self._tuner.settings
        real = headline(tuner.labels, held_out, answered)

        def validate(tuner: Tuner, rows: Bools) -> float:
            return headline(tuner.labels, *Validation(tuner, rows).run(workers))

        fields: dict[str, Any] = {}
        if settings.permutations and np.isfinite(real):
            random = np.random.default_rng(0)
            shuffles = (shuffled(tuner.labels, random) for _ in range(settings.permutations))
            scores = np.array([validate(tuner.relabelled(labels), self._rows) for labels in shuffles])
            scores = scores[np.isfinite(scores)]
            as_good = np.count_nonzero(scores >= real if tuner.labels.classes else scores <= real)
            fields["permutation_test"] = PermutationTest(
                scores=scores.tolist(), p_value=(as_good + 1) / (len(scores) + 1)
            )
        if settings.learning_curve:
            runs = [(subset, Validation(tuner, subset).run(workers)) for subset in self._subsets]
            fields["learning_curve"] = [
                LearningPoint(
                    groups=self._group_count(rows),
                    score=value,
                    interval=score(tuner.labels, *answers).interval,
                )
                for rows, answers in (*runs, (self._rows, HeldOutOutputs(held_out, answered)))
                if np.isfinite(value := headline(tuner.labels, *answers))
            ]
        return fields

    def _group_count(self, rows: Bools) -> int:
        return len(np.unique(self._tuner.labels.groups[rows]))


def shuffled(labels: Labels, random: np.random.Generator) -> Labels:
    """Spectra that share group and target keep sharing one, as they are not independent.

    Targets move between groups, except in groups that hold several, which exchange their own.
    """
    pairs, units = np.unique(np.column_stack([labels.groups, labels.target]), axis=0, return_inverse=True)
    groups = pairs[:, 0].astype(np.int64)
    pools = np.where(np.bincount(groups)[groups] > 1, groups, -1)
    targets = np.empty(len(pairs), dtype=labels.target.dtype)
    targets[np.argsort(pools, kind="stable")] = pairs[np.lexsort((random.random(len(pairs)), pools)), 1]
    return replace(labels, target=targets[units.ravel()])
