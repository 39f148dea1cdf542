"""What a rule is learned from: held-out answers, drawn into specimens of every size."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ramanlive.arrays import Floats, Ints

SIZES = (1, 2, 3, 5, 8, 12, 20, 30, 50, 100, 300, 1000)
DRAWN_SPECIMENS, MAX_DRAWN_SPECTRA = 2000, 200_000


class Drawn(NamedTuple):
    """For each drawn specimen: its features' sums, its number of spectra, and where it came from."""

    sums: Floats
    counts: Ints
    specimens: Ints


@dataclass(frozen=True)
class HeldOut:
    """Answered spectra, from models that had not seen their patients.

    Attributes
    ----------
    outputs, target, specimens : per spectrum
        Probabilities or the quantity, the true class or quantity, and the specimen, counted from 0.
    truth, patients : per specimen
    """

    outputs: Floats
    target: NDArray[Any]
    specimens: Ints
    truth: NDArray[Any]
    patients: Ints

    @property
    def patient_count(self) -> int:
        return len(np.unique(self.patients))

    @property
    def counts(self) -> Ints:
        return np.bincount(self.specimens)

    def sizes(self, at_least: int = 1) -> list[int]:
        largest = max(int(self.counts.max()), at_least)
        return [*(size for size in SIZES if size < largest), largest]

    def draw(self, features: Floats, sizes: list[int]) -> list[Drawn]:
        """For each size, that many spectra of each specimen (or all of a smaller one), many times over."""
        counts, random = self.counts, np.random.default_rng(0)
        repeats = max(min(DRAWN_SPECIMENS // len(counts), MAX_DRAWN_SPECTRA // len(features)), 1)
        starts = counts.cumsum() - counts
        taken = np.minimum.outer(sizes, counts)
        sums = np.empty((len(sizes), repeats, len(counts), features.shape[1]))
        running = np.zeros((len(features) + 1, features.shape[1]))
        for repeat in range(repeats):
            shuffled = np.argsort(self.specimens + random.random(len(features)))
            np.cumsum(features[shuffled], axis=0, out=running[1:])
            sums[:, repeat] = running[starts + taken] - running[starts]
        specimens = np.tile(np.arange(len(counts)), repeats)
        return [
            Drawn(table.reshape(len(specimens), -1), np.tile(own, repeats), specimens)
            for table, own in zip(sums, taken, strict=True)
        ]
