"""Kohonen's self-organising map, by his batch algorithm (Neural Networks 37, 52, 2013)."""

import numpy as np

from ramanlive.arrays import Floats, Ints

# The neighbourhood ends this narrow, in grid steps: units then follow their own spectra, but stay in order.
FINAL_RADIUS = 0.7


def fit_map(points: Floats, side: int = 8, epochs: int = 30) -> Floats:
    """The (side * side, a) units of a square map, row by row.

    The first two columns of `points` (n, a) should be principal component scores: the map starts on their
    plane, so nothing is random.
    """
    units = flat_map(points, side)
    for radius in np.geomspace(side / 2, FINAL_RADIUS, epochs):
        units = neighbourhood_means(points, nearest_units(points, units), side, radius)
    return units


def map_clusters(points: Floats, clusters: int) -> Ints:
    """A cluster for each point, by k-means on the map's units (Vesanto and Alhoniemi, 2000)."""
    from sklearn.cluster import KMeans

    units = fit_map(points, side=max(8, int(np.ceil(2 * np.sqrt(clusters)))))
    used, places, hits = np.unique(nearest_units(points, units), return_inverse=True, return_counts=True)
    means = KMeans(min(clusters, len(used)), n_init=10, random_state=0)
    return np.asarray(means.fit_predict(units[used], sample_weight=hits)[places], dtype=np.int64)


def flat_map(points: Floats, side: int) -> Floats:
    """Units spread evenly over the first two columns, to one standard deviation either way."""
    units, plane = np.tile(points.mean(axis=0), (side * side, 1)), points[:, :2]
    units[:, : plane.shape[1]] += (2 * _places(side) / (side - 1) - 1)[:, : plane.shape[1]] * plane.std(
        axis=0
    )
    return units


def nearest_units(points: Floats, units: Floats) -> Ints:
    return np.asarray((points @ units.T - (units * units).sum(axis=1) / 2).argmax(axis=1))


def neighbourhood_means(values: Floats, nearest: Ints, side: int, radius: float) -> Floats:
    """For each unit, the mean of the rows of `values`, weighted by a Gaussian of their unit's distance."""
    places = _places(side)
    pull = np.exp(-((places[:, None] - places) ** 2).sum(axis=2) / (2 * radius**2)) + 1e-300
    sums = np.column_stack([np.bincount(nearest, column, len(places)) for column in values.T])
    return np.asarray(pull @ sums / (pull @ np.bincount(nearest, minlength=len(places)))[:, None])


def _places(side: int) -> Floats:
    return np.indices((side, side), dtype=np.float64).reshape(2, -1).T
