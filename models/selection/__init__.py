"""Variable selectors, by the names that options use."""

from ramanlive.models.selection.cars import Cars
from ramanlive.models.selection.interface import Selection, Selector
from ramanlive.models.selection.intervals import IntervalPls
from ramanlive.models.selection.ranking import McUve, Vip

SELECTORS: dict[str, type[Selector]] = {each.name: each for each in (Cars, McUve, IntervalPls, Vip)}

__all__ = ["SELECTORS", "Selection", "Selector"]
