"""The recipes that tuning weighs against each other when the user gives none."""

from ramanlive.models.settings import TrainSettings
from ramanlive.processing import Recipe
from ramanlive.processing.steps import Arpls, Despike, Modpoly, Savgol, Vector


def recipes_for(settings: TrainSettings) -> list[Recipe]:
    """The first is the model's own. The others start from its resampled spectra, and are cheap."""
    if settings.recipe or not settings.tuned:
        return [settings.recipe or Recipe.default()]
    if settings.quantitative:
        # A quantity may lie in the absolute intensity, which the last of these keeps.
        return [Recipe.default(), _slope(40), Recipe(steps=())]
    if settings.select or not settings.kinds()[0].averaged:
        return [Recipe.default()]
    return [Recipe(steps=(Despike(), Savgol(width_cm1=35), Arpls(), Vector())), _slope(40), _slope(15)]


def _slope(width_cm1: float) -> Recipe:
    # Without iterations this is a plain polynomial, which takes out the slope of the fluorescence.
    trend = Modpoly(order=4, max_iter=0)
    return Recipe(steps=(Savgol(width_cm1=width_cm1, order=2, derivative=1), trend, Vector()))
