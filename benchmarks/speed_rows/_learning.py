"""Processed spectra to learn from, and the peers that the tests also compare with."""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ramanlive.models.fitting.training_set import TrainingSet
from ramanlive.processing import Recipe
from speed_rows._cells import cells
from speed_rows._timing import best_seconds

sys.path.append(str(Path(__file__).parents[2] / "tests" / "support"))
from kinds_peers import PeerSelection, peer_of

__all__ = ["SIZES", "PeerSelection", "peer_of", "processed", "side_by_side"]

# Spectra and points: small, long and wide.
SIZES = ((200, 500), (50_000, 256), (1000, 4096))


def side_by_side(peer: Callable[[], object], ours: Callable[[], object]) -> list[float]:
    """Quick works run again, since first use of fresh memory can take longer than they do."""
    once = best_seconds(peer, ours, rounds=1)
    return once if sum(once) > 2 else best_seconds(peer, ours)


def processed(count: int, points: int, *, quantity: bool = False, seed: int = 7) -> TrainingSet:
    """Three overlapping classes by patient, or a noisy measure of one band for independent spectra."""
    spectra = cells(count, points, seed=seed)
    features = Recipe.default().fit(spectra).apply(spectra).intensity
    if quantity:
        band = features[:, np.abs(spectra.axis - 786) < 10].mean(axis=1)
        noise = np.random.default_rng(seed).normal(0, 0.1 * band.std(), count)
        return TrainingSet(features, band + noise, np.arange(count), 0)
    return TrainingSet(
        features, np.unique(spectra.columns["label"], return_inverse=True)[1], np.arange(count) // 10, 3
    )
