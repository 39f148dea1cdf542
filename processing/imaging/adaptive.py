"""Map a grid from few of its points: a lattice first, then wherever the map is most in doubt.

Points count along rows from 0, and lengths are in grid steps. A point's evidence is one number for each
class, or one alone for a quantity. Between measured points it is kriged from the nearest few.
"""

import math

import numpy as np
import scipy
from numpy.typing import NDArray

from ramanlive.arrays import Floats, Ints

_NEIGHBOURS = 10
# The noise of one point, against the difference between points one step apart.
_NUGGET = 0.1
# How far the evidence strays from the kriged value, for each unit of kriging spread.
_STRAY = 0.4
_MIN_PROBABILITY = 1e-3
_LATTICE_SHARE = 0.25
_NEARNESS = 8
# The most points that are kriged at once, which bounds both the memory and the time to choose.
_CHUNK = 2000


def class_evidence(probabilities: Floats) -> Floats:
    """Log odds, from about 0 to 1. They change smoothly across a border, where probabilities jump."""
    return np.asarray(1 - np.log(probabilities + _MIN_PROBABILITY) / math.log(_MIN_PROBABILITY))


def usual_budget(points: int) -> int:
    """A tenth. A small map has more border for its area, and gets up to 30%."""
    return max(points // 10, min(points * 3 // 10, 300), min(points, 16))


def lattice(columns: int, rows: int, budget: int, lesion: float | None) -> list[int]:
    """Even rows of points, snaking, so close that no round lesion of that diameter fits between them."""
    share = _LATTICE_SHARE * budget
    gap = max(math.sqrt(columns * rows / share), max(columns, rows) / share)
    if lesion:
        gap = min(gap, math.floor(lesion / math.sqrt(2) + 1e-9))
    across, down = (
        np.linspace(0, size - 1, math.ceil((size - 1) / max(gap, 1)) + 1).round().astype(int).tolist()
        for size in (columns, rows)
    )
    return [row * columns + column for n, row in enumerate(down) for column in across[:: -1 if n % 2 else 1]]


def largest_gap(columns: int, rows: int, measured: Ints) -> float:
    """The diameter of the largest circle, centred on the map, that holds no measured point."""
    unmeasured = np.ones((2 * rows - 1, 2 * columns - 1), dtype=bool)
    unmeasured[2 * (measured // columns), 2 * (measured % columns)] = False
    # In half steps, since a gap's centre mostly lies between points: so this radius is the diameter.
    return float(scipy.ndimage.distance_transform_edt(unmeasured).max())


def infer(columns: int, measured: Ints, evidence: Floats, wanted: Ints) -> Floats:
    """The evidence at the `wanted` points, from that at the `measured` ones."""
    places = _places(measured, columns)
    tree = scipy.spatial.KDTree(np.column_stack([places.real, places.imag]))
    nearest = range(1, min(_NEIGHBOURS, len(measured)) + 1)
    inferred = np.empty((len(wanted), evidence.shape[1]))
    for first in range(0, len(wanted), _CHUNK):
        targets = _places(wanted[first : first + _CHUNK], columns)
        near = tree.query(np.column_stack([targets.real, targets.imag]), k=nearest)[1]
        inferred[first : first + _CHUNK] = _krige(places[near] - targets[:, None], evidence[near])[0]
    return inferred


class AdaptiveSampler:
    """Hands out the `first` points, then the most doubtful. Results may lag behind.

    With `quantity`, doubt is how much the first column of the evidence varies nearby.
    """

    def __init__(self, columns: int, rows: int, first: list[int], *, quantity: bool = False) -> None:
        count = columns * rows
        self._first = first[::-1]
        self._quantity = quantity
        self._size = math.hypot(columns, rows)
        self._lattice_reach = 4 * math.sqrt(count / len(first))
        self._places = _places(np.arange(count), columns)
        self._last = first[0]
        self._pending: set[int] = set()
        self._evidence = np.empty((0, 0))
        # For each point: its nearest measured points, how far each is, and how far the last of them.
        self._near = np.zeros((count, _NEIGHBOURS), dtype=np.int32)
        self._distance = np.full((count, _NEIGHBOURS), np.inf, dtype=np.float32)
        self._reach = np.full(count, np.inf, dtype=np.float32)
        self._doubt = np.zeros(count)
        self._outdated = np.zeros(count, dtype=bool)
        self._taken = np.zeros(count, dtype=bool)

    def next_point(self) -> int:
        """Never the same one twice, so ask for no more than the grid has."""
        self._update_doubt()
        self._last = self._first.pop() if self._first else self._most_doubtful()
        self._taken[self._last] = True
        self._pending.add(self._last)
        return self._last

    def record(self, point: int, evidence: Floats) -> None:
        if not self._evidence.size:
            self._evidence = np.zeros((self._places.size, evidence.size))
        self._evidence[point] = evidence
        self._pending.discard(point)
        distance = np.abs(self._places - self._places[point])
        # While the lattice is under way, a point far off is yet to get nearer neighbours.
        horizon = 3 * self._lattice_reach if self._first else np.inf
        closer = np.flatnonzero(distance < np.minimum(self._reach, horizon))
        farthest = self._distance[closer].argmax(axis=1)
        self._near[closer, farthest], self._distance[closer, farthest] = point, distance[closer]
        self._reach[closer] = self._distance[closer].max(axis=1)
        self._outdated[closer] = True

    def _update_doubt(self) -> None:
        ready = self._reach < (self._lattice_reach if self._first else np.inf)
        points = np.flatnonzero(self._outdated & ready & ~self._taken)[:_CHUNK]
        if not points.size:
            return
        self._outdated[points] = False
        evidence = self._evidence[self._near[points]]
        inferred, spread = _krige(self._places[self._near[points]] - self._places[points, None], evidence)
        if self._quantity:
            self._doubt[points] = spread * evidence[..., 0].std(axis=1)
        else:
            second, first = np.sort(inferred, axis=1)[:, -2:].T
            self._doubt[points] = spread * scipy.special.ndtr((second - first) / (_STRAY * spread))

    def _most_doubtful(self) -> int:
        """Near ones are favoured, to spare the stage, unless they lie by one whose result is to come."""
        # Where nothing is known, or nothing varies, the widest gap comes first.
        worth = self._doubt + 1e-12 * np.minimum(self._reach, self._size)
        worth /= 1 + _NEARNESS * np.abs(self._places - self._places[self._last]) / self._size
        for point in self._pending:
            worth *= np.minimum(
                np.abs(self._places - self._places[point]) / min(self._reach[point], self._size), 1
            )
        return int(np.where(self._taken, -1, worth).argmax())


def _places(points: Ints, columns: int) -> NDArray[np.complex128]:
    return np.asarray(points % columns + 1j * (points // columns))


def _krige(offsets: NDArray[np.complex128], evidence: Floats) -> tuple[Floats, Floats]:
    """Ordinary kriging. A straight line as the variogram has no length of its own, so it suits any step."""
    count = offsets.shape[1]
    system = np.ones((len(offsets), count + 1, count + 1))
    system[:, :count, :count] = np.abs(offsets[:, :, None] - offsets[:, None]) + _NUGGET * (1 - np.eye(count))
    system[:, count, count] = 0
    towards = np.ones((len(offsets), count + 1))
    towards[:, :count] = np.abs(offsets) + _NUGGET
    weights = np.linalg.solve(system, towards[..., None])[..., 0]
    spread = np.sqrt(np.maximum((weights * towards).sum(axis=1), 1e-12))
    return np.einsum("pn,pnc->pc", weights[:, :count], evidence), spread
