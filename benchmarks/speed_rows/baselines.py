"""The three penalised baselines, with pybaselines' default settings on both sides."""

from collections.abc import Iterator

import numpy as np
from pybaselines import Baseline

from ramanlive.processing import Recipe
from ramanlive.processing.steps import Airpls, Arpls, Asls
from speed_rows._cells import cells
from speed_rows._timing import Row, agreement, best_seconds


def rows() -> Iterator[Row]:
    for title, step in (("AsLS", Asls(lam=1e6)), ("arPLS", Arpls(lam=1e5)), ("airPLS", Airpls(lam=1e6))):
        yield _row(title, step)


def _row(title: str, step: Asls | Arpls | Airpls) -> Row:
    spectra = cells(1000)
    pipeline = Recipe(steps=(step,)).fit(spectra)
    method = getattr(Baseline(spectra.axis, check_finite=False, assume_sorted=True), step.name)

    def peer() -> np.ndarray:
        return np.array([row - method(row, lam=step.lam)[0] for row in spectra.intensity])

    difference = agreement(pipeline.transform(spectra.intensity), peer(), 1e-7)
    peer_s, ours_s = best_seconds(peer, lambda: pipeline.transform(spectra.intensity))
    against = "pybaselines with numba and pentapy"
    return Row(f"{title}: batch, each", against, peer_s / len(spectra), ours_s / len(spectra), 15, difference)
