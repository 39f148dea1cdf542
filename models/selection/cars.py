"""Competitive adaptive reweighted sampling: Li, Liang, Xu and Cao, Anal. Chim. Acta 648, 77 (2009)."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from ramanlive.arrays import Ints
from ramanlive.models.fitting.training_set import TrainingSet
from ramanlive.models.selection.interface import Selection
from ramanlive.models.selection.subset_scoring import PlsSelector, SubsetScorer, heaviest

QUANTITY_SHARE, CLASS_SHARE = 0.9, 0.95


class Cars(PlsSelector):
    """Keep the variables with the largest PLS coefficients, fewer in each run.

    Parameters
    ----------
    version
        "original" draws spectra and variables at random; "simplified" does neither.
    runs
        Steps from all variables down to two. More try sizes that lie closer.
    """

    name: ClassVar[str] = "cars"

    version: Literal["simplified", "original"] = "simplified"
    runs: int = Field(50, ge=2, le=500)

    def select(self, samples: TrainingSet) -> Selection:
        scorer, sampled = SubsetScorer(samples, self), self.version == "original"
        variables, width = scorer.everything, len(scorer.everything)
        subsets, paths = [], np.zeros((self.runs, width))
        for run, kept in enumerate([*schedule(width, self.runs)[1:], 1]):
            subsets.append(variables)
            drawn = (
                scorer.draw(CLASS_SHARE if samples.class_count else QUANTITY_SHARE)[None] if sampled else None
            )
            # For two classes these are PLS-LDA's coefficients too, but for a common factor.
            coefficients = scorer.fit(variables, drawn).coefficients()[0]
            weights = np.linalg.norm(coefficients, axis=0)
            paths[run, variables] = coefficients[0] if len(coefficients) == 1 else weights
            survivors = heaviest(weights, kept)
            variables, weights = variables[survivors], weights[survivors]
            if sampled and weights.any():
                variables = np.unique(scorer.random.choice(variables, width, p=weights / weights.sum()))
        return scorer.best_of(subsets, coefficients=paths)


def schedule(width: int, runs: int) -> Ints:
    """How many variables each run may keep: from all, falling exponentially, to two."""
    return np.floor(np.geomspace(width, min(width, 2), runs) + 0.5).astype(np.int64)
