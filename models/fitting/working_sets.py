"""Gaussian support vector machines on many points, solved a working set at a time (Joachims, 1999).

It is libsvm's problem and stopping rule. libsvm computes each kernel value alone, and again once its cache
is full. Here they come from matrix products.

The duals are signed: they maximise signs @ duals - duals @ K @ duals / 2, within their bounds, with sum 0.
"""

from itertools import combinations

import numpy as np

from ramanlive.arrays import Floats, Ints
from ramanlive.kernels import kernel

WORKING_POINTS = 1024
ROWS_AT_ONCE = 256
TOLERANCE = 1e-3
# Rounding grows with the cost and the largest exponent. Up to this product, single precision will do.
MAX_SINGLE_PRECISION = 500


def solve_pairs(points: Floats, target: Ints, costs: Floats, gamma: float) -> tuple[Floats, Floats]:
    """Duals (k - 1, n) and intercepts of each pair of k classes, in libsvm's layout."""
    duals, intercepts = np.zeros((target.max(), len(points))), []
    for first, second in combinations(range(target.max() + 1), 2):
        rows = np.flatnonzero((target == first) | (target == second))
        earlier = target[rows] == first
        found, intercept = _solve(points[rows], np.where(earlier, 1, -1) * costs[rows], gamma)
        duals[np.where(earlier, second - 1, first), rows] = found
        intercepts.append(intercept)
    return duals, np.array(intercepts)


def _solve(points: Floats, signed_costs: Floats, gamma: float) -> tuple[Floats, float]:
    """The duals, and the intercept. A point's cost is positive for one class and negative for the other."""
    offsets, ones = -gamma * np.vecdot(points, points), np.ones(len(points))
    single = np.abs(signed_costs).max() * max(-offsets.min(), 1) <= MAX_SINGLE_PRECISION
    precision: type[np.floating] = np.float32 if single else np.float64
    # Their products are -gamma times the squared distances.
    left = np.column_stack([points, offsets, ones]).astype(precision)
    right = np.column_stack([2 * gamma * points, ones, offsets]).astype(precision)
    low, high = np.minimum(signed_costs, 0), np.maximum(signed_costs, 0)
    duals, gradient, newest = np.zeros(len(points)), np.sign(signed_costs), np.empty(0, dtype=np.int64)
    while True:
        rising, falling = np.where(duals < high, gradient, -np.inf), np.where(duals > low, gradient, np.inf)
        if (gap := rising.max() - falling.min()) < TOLERANCE:
            free = (low < duals) & (duals < high)
            return duals, float(gradient[free].mean() if free.any() else falling.min() + gap / 2)
        # The worst on either side join those of the last round, or the two sets would undo each other.
        earlier, count = newest, min(WORKING_POINTS // 4, len(points) - 1)
        newest = np.concatenate([np.argpartition(each, count)[:count] for each in (-rising, falling)])
        working = np.union1d(earlier, newest)
        own, better = right[working].T, duals[working]
        tolerance = max(gap / 10, TOLERANCE / 2)
        _improve(
            np.exp(left[working] @ own), better, gradient[working], low[working], high[working], tolerance
        )
        change, duals[working] = better - duals[working], better
        moved, change = own[:, change != 0], change[change != 0].astype(precision)
        for start in range(0, len(points), ROWS_AT_ONCE):
            compared = left[start : start + ROWS_AT_ONCE] @ moved
            gradient[start : start + ROWS_AT_ONCE] -= np.exp(compared, out=compared) @ change


@kernel
def _improve(
    likeness: Floats, duals: Floats, gradient: Floats, low: Floats, high: Floats, tolerance: float
) -> None:
    """Move one pair of duals at a time, chosen by the gain (Fan, Chen and Lin, 2005)."""
    count = len(duals)
    own = np.empty(count)
    for at in range(count):
        own[at] = likeness[at, at]
    for _ in range(100 * count):
        up, steepest = 0, -np.inf
        for at in range(count):
            if gradient[at] > steepest and duals[at] < high[at]:
                up, steepest = at, gradient[at]
        down, step, most, gap = 0, 0.0, 0.0, 0.0
        for at in range(count):
            slope = max(steepest - gradient[at], 0.0) if duals[at] > low[at] else 0.0
            gap, bend = max(gap, slope), max(own[up] + own[at] - 2 * likeness[up, at], 1e-12)
            if slope * slope > most * bend:
                down, step, most = at, slope / bend, slope * slope / bend
        if gap < tolerance:
            return
        room_up, room_down = high[up] - duals[up], duals[down] - low[down]
        step = min(step, room_up, room_down)
        duals[up] = high[up] if step == room_up else duals[up] + step
        duals[down] = low[down] if step == room_down else duals[down] - step
        for at in range(count):
            gradient[at] -= step * (likeness[up, at] - likeness[down, at])
