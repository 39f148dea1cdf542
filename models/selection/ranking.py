"""Selectors that give every variable a merit in one go: MC-UVE and VIP."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from ramanlive.models.fitting.training_set import TrainingSet
from ramanlive.models.selection.cars import schedule
from ramanlive.models.selection.interface import Selection
from ramanlive.models.selection.subset_scoring import PlsSelector, SubsetScorer, heaviest

SIZES_TRIED = 30
DRAWS_AT_ONCE = 25


class McUve(PlsSelector):
    """Monte Carlo uninformative variable elimination: merit is a coefficient's mean over its spread.

    Parameters
    ----------
    draws, share
        How many random subsets of the spectra are fitted, and their size. More draws give a steadier ranking.
    keep
        How many variables. By default cross-validation chooses.
    """

    name: ClassVar[str] = "mc-uve"

    draws: int = Field(200, ge=3, le=10_000)
    share: float = Field(0.8, gt=0, lt=1)
    keep: int | None = Field(None, ge=1)

    def select(self, samples: TrainingSet) -> Selection:
        scorer = SubsetScorer(samples, self)
        components = scorer.score(scorer.everything).components
        sums = squares = np.zeros(1)
        for done in range(0, self.draws, DRAWS_AT_ONCE):
            drawn = np.array([scorer.draw(self.share) for _ in range(min(DRAWS_AT_ONCE, self.draws - done))])
            coefficients = scorer.fit(scorer.everything, drawn, components).coefficients()
            sums, squares = sums + coefficients.sum(axis=0), squares + (coefficients**2).sum(axis=0)
        signal = ((sums / self.draws) ** 2).sum(axis=0)
        variance = (squares.sum(axis=0) - self.draws * signal) / (self.draws - 1)
        merit = np.sqrt(signal / np.maximum(variance, 1e-14 * signal + 1e-300))
        sizes = [self.keep] if self.keep else np.unique(schedule(len(merit), SIZES_TRIED))[::-1].tolist()
        return scorer.best_of([heaviest(merit, size) for size in sizes], merit=merit)


class Vip(PlsSelector):
    """Variable importance in projection.

    Parameters
    ----------
    threshold
        The least importance that is kept. The squares average 1.
    keep
        How many variables, in place of `threshold`.
    """

    name: ClassVar[str] = "vip"

    threshold: float = Field(1.0, ge=0)
    keep: int | None = Field(None, ge=1)

    def select(self, samples: TrainingSet) -> Selection:
        scorer = SubsetScorer(samples, self)
        fits = scorer.fit(scorer.everything, components=scorer.score(scorer.everything).components)
        explained = (fits.loadings[:, 0] ** 2).sum(axis=1)
        merit = np.sqrt(len(scorer.everything) * explained @ fits.weights[:, 0] ** 2 / (explained.sum() or 1))
        size = self.keep or int((merit >= self.threshold).sum()) or 1
        return scorer.best_of([heaviest(merit, size)], merit=merit)
