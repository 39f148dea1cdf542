"""The recipes that tuning weighs against each other when the user gives none."""

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.models.settings import TrainSettings
from ramanlive.processing import Recipe
from ramanlive.processing.steps import Arpls, Compress, Despike, Modpoly, Savgol, Vector

# Smoothed as widely as the averaging recipes are, finer points add only work.
WIDEST_STEP_CM1 = 4.2
MIN_THINNED_POINTS = 128


def recipes_for(settings: TrainSettings, *, many_groups: bool) -> list[Recipe]:
    """The first is the model's own. The others start from its resampled spectra, and are cheap."""
    if _averages(settings):
        slope = _slope(32, 3, Compress()) if many_groups else _slope(60, 3, Vector())
        return [Recipe(steps=(Despike(), Savgol(width_cm1=35), Arpls(), Vector())), slope]
    if settings.quantitative and settings.tuned and not settings.recipe:
        # A quantity may lie in the absolute intensity, which the last of these keeps.
        return [Recipe.default(), _slope(40, 4, Vector()), Recipe(steps=())]
    return [settings.recipe or Recipe.default()]


def grid_for(settings: TrainSettings, grid_cm1: Floats) -> Floats:
    return thinned(grid_cm1) if _averages(settings) else grid_cm1


def thinned(grid_cm1: Floats) -> Floats:
    """Every n-th point. Resampling averages over those in between."""
    every = int(WIDEST_STEP_CM1 / np.median(np.diff(grid_cm1)))
    every = max(min(every, len(grid_cm1) // MIN_THINNED_POINTS), 1)
    return grid_cm1[(len(grid_cm1) - 1) % every // 2 :: every]


def _averages(settings: TrainSettings) -> bool:
    fixed = settings.recipe or settings.select or settings.quantitative
    return settings.tuned and not fixed and settings.kinds()[0].averaged


def _slope(width_cm1: float, trend_order: int, scale: Vector | Compress) -> Recipe:
    # Without iterations this is a plain polynomial, which takes out the slope of the fluorescence.
    trend = Modpoly(order=trend_order, max_iter=0)
    return Recipe(steps=(Savgol(width_cm1=width_cm1, order=2, derivative=1), trend, scale))
