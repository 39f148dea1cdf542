"""Look at spectra before training: means, principal components, outliers, clusters and a map's images."""

from ramanlive.explore.analysis import Exploration, ExploreSettings, explore
from ramanlive.explore.page import exploration_html

__all__ = ["Exploration", "ExploreSettings", "exploration_html", "explore"]
