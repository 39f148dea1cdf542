"""The recipes that tuning weighs against each other when the user gives none."""

from ramanlive.processing import Recipe
from ramanlive.processing.steps import Arpls, Despike, Savgol, Vector


def tuning_recipes() -> list[Recipe]:
    """The first is the model's own. The others start from its resampled spectra, and fit no baseline."""
    return [
        Recipe(steps=(Despike(), Savgol(width_cm1=35), Arpls(), Vector())),
        Recipe(steps=(Savgol(width_cm1=40, order=2, derivative=1), Vector())),
        Recipe(steps=(Savgol(width_cm1=15, order=2, derivative=1), Vector())),
    ]
