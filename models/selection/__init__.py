"""Variable selectors, by the names that options use."""

from ramanlive.models.selection.interface import Selection, Selector

SELECTORS: dict[str, type[Selector]] = {}

__all__ = ["SELECTORS", "Selection", "Selector"]
