"""Forward interval PLS: add the stretch of the spectrum that helps most, for as long as one does."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from ramanlive.models.fitting.training_set import TrainingSet
from ramanlive.models.selection.interface import Selection
from ramanlive.models.selection.subset_scoring import PlsSelector, SubsetScorer


class IntervalPls(PlsSelector):
    """Forward interval PLS.

    Parameters
    ----------
    intervals
        How many equal stretches the spectrum is cut into.
    most
        How many of them may be kept. 1 gives the plain method.
    """

    name: ClassVar[str] = "ipls"

    intervals: int = Field(20, ge=2, le=200)
    most: int = Field(5, ge=1)

    def select(self, samples: TrainingSet) -> Selection:
        scorer = SubsetScorer(samples, self)
        left = np.array_split(scorer.everything, min(self.intervals, len(scorer.everything)))
        alone = np.repeat([scorer.score(interval).error for interval in left], list(map(len, left)))
        subsets, least = [scorer.everything[:0]], np.inf
        while left and len(subsets) <= self.most:
            trials = [np.union1d(subsets[-1], interval) for interval in left]
            errors = [scorer.score(trial).error for trial in trials]
            best = int(np.argmin(errors))
            subsets.append(trials[best])
            if errors[best] >= least:
                break
            least = errors[best]
            del left[best]
        return scorer.best_of(subsets[1:], interval_errors=alone)
