"""Variable selectors, by the names that options use."""

from ramanlive.models.selection.cars import Cars
from ramanlive.models.selection.interface import Selection, Selector
from ramanlive.models.selection.intervals import IntervalPls
from ramanlive.models.selection.ranking import McUve, Vip
from ramanlive.models.selection.searches import Annealing, Genetic, Swarm

SELECTORS: dict[str, type[Selector]] = {
    each.name: each for each in (Cars, McUve, IntervalPls, Vip, Genetic, Swarm, Annealing)
}

__all__ = ["SELECTORS", "Selection", "Selector"]
