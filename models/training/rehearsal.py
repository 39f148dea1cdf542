"""numba compiles on one core at a time, but another process can fill its cache meanwhile."""

import gc

import numpy as np

from ramanlive.models.settings import TrainSettings
from ramanlive.models.training.procedure import train
from ramanlive.processing import Recipe
from ramanlive.spectra import Spectra


def rehearse() -> None:
    """Train on a few made-up spectra, which compiles all kernels but those of the steps."""
    gc.disable()
    axis, group = np.linspace(600, 1800, 64), np.arange(24) // 2
    counts = np.random.default_rng(0).poisson(
        1e4 * (3 + np.sin(axis / 20) + np.outer(group % 2, axis > 1200))
    )
    cohort = Spectra(axis, counts, columns={"label": (group % 2).astype(str), "group": group.astype(str)})
    train(cohort, TrainSettings(recipe=Recipe(steps=()), cv=2), jobs=1)
