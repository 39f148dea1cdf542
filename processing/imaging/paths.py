"""The order in which the stage visits places."""

import itertools
from collections.abc import Iterator

import numpy as np
import scipy

from ramanlive.arrays import Floats, Ints


def short_path(points: Floats, start: tuple[float, float]) -> Ints:
    """Indices of `points`: nearest neighbour first, then every stretch reversed that shortens it (2-opt)."""
    places = np.vstack([start, points])
    # The path may end anywhere, as if at one more place that is no distance from any other.
    distance = np.pad(scipy.spatial.distance.cdist(places, places), (0, 1))
    order, left = [0], set(range(1, len(places)))
    while left:
        order.append(min(left, key=distance[order[-1]].__getitem__))
        left.remove(order[-1])
    path, shortened = np.array([*order, len(places)]), True
    while shortened:
        shortened = False
        for first in range(1, len(path) - 2):
            before, lasts, afters = path[first - 1], path[first + 1 : -1], path[first + 2 :]
            saved = distance[before, path[first]] + distance[lasts, afters]
            saved -= distance[before, lasts] + distance[path[first], afters]
            if saved.max() > 1e-9:
                stretch = slice(first, first + 2 + saved.argmax())
                path[stretch], shortened = path[stretch][::-1].copy(), True
    return np.asarray(path[1:-1] - 1, dtype=np.int64)


def spiral(rings: int) -> Iterator[tuple[int, int]]:
    """The tiles of a square, from (0, 0) outwards, each beside the last."""
    yield 0, 0
    for ring in range(1, rings + 1):
        x, y = ring, -ring
        for (dx, dy), _ in itertools.product(((0, 1), (-1, 0), (0, -1), (1, 0)), range(2 * ring)):
            x, y = x + dx, y + dy
            yield x, y
