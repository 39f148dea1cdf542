"""Fitted predictors, each on its own recipe's features, whose weighted scores add up to one answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ramanlive.arrays import Floats, Ints
from ramanlive.models.kinds import Linear, Predictor
from ramanlive.processing import Pipeline, Processed


@dataclass(frozen=True)
class Member:
    """`recipe` is 0 for the model's own recipe, and counts the alternatives from 1."""

    recipe: int
    predictor: Predictor
    weight: float


@dataclass(frozen=True, eq=False)
class Classifier:
    """`alternatives` start from the resampled spectrum. `variables` are the selected grid points, if any."""

    alternatives: tuple[Pipeline, ...]
    variables: Ints | None
    members: tuple[Member, ...]

    def features(self, processed: Processed) -> list[Floats]:
        """One (n, g) array per recipe."""
        return [processed.intensity, *(each.transform(processed.resampled) for each in self.alternatives)]

    def scores(self, features: Sequence[Floats]) -> Floats:
        """Calibrated log-probabilities, up to a constant per row, or quantities."""
        if self.variables is not None:
            features = [np.take(table, self.variables, axis=1) for table in features]
        first, *others = (
            member.weight * member.predictor.scores(features[member.recipe]) for member in self._folded
        )
        return sum(others, first)

    def rescore(self, pipeline: Pipeline, resampled: Floats) -> Floats:
        """The scores of despiked spectra on the grid. `pipeline` is the model's own."""
        return self.scores([each.transform(resampled) for each in (pipeline, *self.alternatives)])

    @cached_property
    def _folded(self) -> list[Member]:
        """The linear members of one recipe add up to one matrix, so averaging many costs nothing."""
        folded: list[Member] = []
        for new in self.members:
            last = folded[-1] if folded and folded[-1].recipe == new.recipe else None
            if last and isinstance(last.predictor, Linear) and isinstance(new.predictor, Linear):
                weights = last.weight * last.predictor.weights + new.weight * new.predictor.weights
                offset = last.weight * last.predictor.offset + new.weight * new.predictor.offset
                folded[-1] = Member(new.recipe, Linear(weights, offset), 1.0)
            else:
                folded.append(new)
        return folded
