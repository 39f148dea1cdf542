"""The recipes that tuning weighs against each other when the user gives none."""

from ramanlive.models.settings import TrainSettings
from ramanlive.processing import Recipe
from ramanlive.processing.steps import Arpls, Despike, Savgol, Vector


def recipes_for(settings: TrainSettings) -> list[Recipe]:
    """The first is the model's own. The others start from its resampled spectra, and fit no baseline."""
    if settings.recipe or not settings.tuned:
        return [settings.recipe or Recipe.default()]
    broad_slope = Recipe(steps=(Savgol(width_cm1=40, order=2, derivative=1), Vector()))
    if settings.quantitative:
        # A quantity may lie in the absolute intensity, which the last of these keeps.
        return [Recipe.default(), broad_slope, Recipe(steps=())]
    if settings.select or not settings.kinds()[0].averaged:
        return [Recipe.default()]
    narrow_slope = Recipe(steps=(Savgol(width_cm1=15, order=2, derivative=1), Vector()))
    return [Recipe(steps=(Despike(), Savgol(width_cm1=35), Arpls(), Vector())), broad_slope, narrow_slope]
