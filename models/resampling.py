"""Run the whole validation again on shuffled targets (permutation test) or fewer groups (learning curve)."""

from dataclasses import replace
from typing import Any

import numpy as np

from ramanlive.arrays import Bools, Floats
from ramanlive.models.cohort import Labels
from ramanlive.models.figures import LearningPoint, PermutationTest
from ramanlive.models.folds import deal_folds
from ramanlive.models.learner import Learner
from ramanlive.models.scoring import headline
from ramanlive.models.validation import Validation, Workers

CURVE_STEPS = 5


class Experiments:
    """Those of the two that the learner's settings ask for."""

    def __init__(self, learner: Learner, rows: Bools) -> None:
        self._learner, self._rows = learner, rows
        self._subsets: list[Bools] = []
        if learner.settings.learning_curve:
            shares = np.full(len(rows), CURVE_STEPS)
            shares[rows] = deal_folds(learner.samples(rows), CURVE_STEPS)
            subsets = (shares < step for step in range(1, shares[rows].max() + 1))
            self._subsets = [subset for subset in subsets if self._group_count(subset) > 1]

    @property
    def fit_count(self) -> int:
        count = sum(Validation(self._learner, subset).fit_count for subset in self._subsets)
        if permutations := self._learner.settings.permutations:
            count += permutations * Validation(self._learner, self._rows).fit_count
        return count

    def run(self, workers: Workers, held_out: Floats, answered: Bools) -> dict[str, Any]:
        """Fields to add to the figures of the real validation, whose answers are given."""
        learner, settings = self._learner, self._learner.settings
        real = headline(learner.labels, held_out, answered)

        def validate(learner: Learner, rows: Bools) -> float:
            return headline(learner.labels, *Validation(learner, rows).run(workers))

        fields: dict[str, Any] = {}
        if settings.permutations and np.isfinite(real):
            random = np.random.default_rng(0)
            shuffles = (shuffled(learner.labels, random) for _ in range(settings.permutations))
            scores = np.array([validate(learner.relabelled(labels), self._rows) for labels in shuffles])
            scores = scores[np.isfinite(scores)]
            as_good = np.count_nonzero(scores >= real if learner.labels.classes else scores <= real)
            fields["permutation_test"] = PermutationTest(
                scores=scores.tolist(), p_value=(as_good + 1) / (len(scores) + 1)
            )
        if settings.learning_curve:
            points = [(subset, validate(learner, subset)) for subset in self._subsets] + [(self._rows, real)]
            fields["learning_curve"] = [
                LearningPoint(groups=self._group_count(rows), score=score)
                for rows, score in points
                if np.isfinite(score)
            ]
        return fields

    def _group_count(self, rows: Bools) -> int:
        return len(np.unique(self._learner.labels.groups[rows]))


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
