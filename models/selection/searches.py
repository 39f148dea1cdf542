"""Random searches over subsets of intervals: a genetic algorithm, a particle swarm and simulated annealing.

As Leardi advises for GA-PLS (J. Chemometrics 14, 643, 2000), they search on the means of intervals: single
points give so many subsets that one of them fits the folds by chance.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

import numpy as np
from pydantic import Field

from ramanlive.arrays import Bools, Floats
from ramanlive.models.fitting.training_set import TrainingSet
from ramanlive.models.selection.interface import Selection
from ramanlive.models.selection.subset_scoring import PlsSelector, SubsetScorer

# The costs of (m, intervals) subsets, each a row of flags.
Costs = Callable[[Bools], Floats]
STARTING_SHARE = 0.2
FINALISTS = 10


class _Search(PlsSelector):
    """The settings that the searches share.

    Parameters
    ----------
    intervals
        How many equal stretches the spectrum is cut into. More are finer, and need more trials.
    trials
        How many subsets are tried.
    parsimony
        A subset's RMSECV is raised by this times its share of the intervals. Higher keeps fewer.
    """

    intervals: int = Field(100, ge=2, le=1000)
    trials: int = Field(1500, ge=10, le=100_000)
    parsimony: float = Field(0.5, ge=0, le=100)

    def select(self, samples: TrainingSet) -> Selection:
        scorer = SubsetScorer(samples, self)
        width, count = len(scorer.everything), min(self.intervals, len(scorer.everything))
        interval = scorer.everything * count // width
        sizes = np.bincount(interval)
        means = np.add.reduceat(samples.features, np.cumsum(sizes) - sizes, axis=1) / sizes
        coarse = SubsetScorer(replace(samples, features=means), self)
        tried: dict[bytes, float] = {}

        def cost(kept: Bools) -> float:
            if not kept.any():
                return np.inf
            # For classes too: an error rate is flat between one spectrum and the next, and shows no way on.
            rmsecv = coarse.score(np.flatnonzero(kept)).rmsecv
            return tried.setdefault(kept.tobytes(), rmsecv * (1 + self.parsimony * float(kept.mean())))

        cost(np.ones(count, dtype=bool))
        self.search(lambda subsets: np.array([cost(kept) for kept in subsets]), count, scorer.random)
        ranked = np.array([np.frombuffer(key, dtype=bool) for key in sorted(tried, key=tried.__getitem__)])
        return scorer.best_of(
            [np.flatnonzero(kept[interval]) for kept in ranked[:FINALISTS]],
            frequency=ranked[: max(len(ranked) // 5, 1)].mean(axis=0)[interval],
            lowest_costs=np.minimum.accumulate(list(tried.values())),
        )

    @abstractmethod
    def search(self, costs: Costs, intervals: int, random: np.random.Generator) -> None:
        """Ask for the costs of about `trials` subsets."""


class Genetic(_Search):
    """Genetic algorithm: tournaments of two, uniform crossover, and survival of the best.

    Parameters
    ----------
    population
        Subsets in a generation. A larger one explores more widely, for fewer generations.
    mutations
        Intervals that flip in a child, on average.
    """

    name: ClassVar[str] = "ga"

    population: int = Field(30, ge=4, le=1000)
    mutations: float = Field(1.5, ge=0, le=100)

    def search(self, costs: Costs, intervals: int, random: np.random.Generator) -> None:
        shape = (self.population, intervals)
        living = random.random(shape) < STARTING_SHARE
        for _ in range(self.trials // self.population):
            # A copy of a living subset takes no place, or the best would soon fill the population.
            living = np.unique(living, axis=0)
            living = living[np.argsort(costs(living), kind="stable")[: self.population]]
            mothers, fathers = living[random.integers(len(living), size=(2, 2, self.population)).min(axis=0)]
            children = np.where(random.random(shape) < 0.5, mothers, fathers)
            living = np.vstack([living, children ^ (random.random(shape) < self.mutations / intervals)])


class Swarm(_Search):
    """Binary particle swarm (Kennedy and Eberhart, 1997): a speed sets the odds of keeping an interval.

    Parameters
    ----------
    particles
        Subsets that fly at once. More explore more widely, for fewer steps.
    pull
        How strongly each is drawn to its own best subset, and to the swarm's.
    """

    name: ClassVar[str] = "pso"

    particles: int = Field(20, ge=2, le=1000)
    pull: float = Field(2.0, gt=0, le=10)

    def search(self, costs: Costs, intervals: int, random: np.random.Generator) -> None:
        shape = (self.particles, intervals)
        speeds = np.full(shape, np.log(STARTING_SHARE / (1 - STARTING_SHARE)))
        # At full speed, about one interval of each particle still flips in a step.
        fastest = np.log(intervals)
        best, lowest = np.zeros(shape), np.full(self.particles, np.inf)
        for _ in range(max(self.trials // self.particles, 1)):
            kept = random.random(shape) < 1 / (1 + np.exp(-speeds))
            found = costs(kept)
            best[found < lowest], lowest = kept[found < lowest], np.minimum(found, lowest)
            own, social = self.pull * random.random((2, *shape))
            speeds += own * (best - kept) + social * (best[lowest.argmin()] - kept)
            speeds = speeds.clip(-fastest, fastest)


class Annealing(_Search):
    """Simulated annealing (Kirkpatrick et al., 1983). A step adds, drops or swaps an interval.

    Parameters
    ----------
    temperature
        At first, a step that costs this share more is taken with a chance of 1/e. It cools a hundredfold.
    """

    name: ClassVar[str] = "sa"

    temperature: float = Field(0.03, gt=0, le=10)

    def search(self, costs: Costs, intervals: int, random: np.random.Generator) -> None:
        kept, cost = random.random(intervals) < STARTING_SHARE, np.inf
        for temperature in np.geomspace(self.temperature, self.temperature / 100, self.trials):
            trial = kept.copy()
            for keep in ((True,), (False,), (True, False))[random.integers(3)]:
                if len(others := np.flatnonzero(kept != keep)):
                    trial[random.choice(others)] = keep
            (found,) = costs(trial[None])
            if found <= cost * np.exp(temperature * random.exponential()):
                kept, cost = trial, found
