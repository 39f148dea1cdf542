"""95% intervals that resample whole groups."""

from collections.abc import Callable

import numpy as np

from ramanlive.arrays import Floats, Ints
from ramanlive.models.metrics import Interval

RESAMPLES = 1000
MIN_GROUPS = 5


def with_intervals(
    statistic: Callable[[Floats], Floats], groups: Ints, *, shares: bool = True
) -> tuple[list[float | None], list[Interval | None]]:
    """Values of `statistic(weights)`, and their percentile intervals over resampled groups."""
    from scipy.special import ndtri, stdtrit

    values = statistic(np.ones(len(groups)))
    known = [float(value) if np.isfinite(value) else None for value in values]
    names, units = np.unique(groups, return_inverse=True)
    if len(names) == 1:
        units = np.arange(len(groups))
    count = int(units.max(initial=0)) + 1
    if count < 2:
        return known, [None] * len(values)
    random = np.random.default_rng(0)
    draws = (np.bincount(random.integers(count, size=count), minlength=count) for _ in range(RESAMPLES))
    resampled = np.array([statistic(drawn.astype(np.float64)[units]) for drawn in draws])
    # Percentile intervals are too narrow for few groups, by the ratio of Student's interval to the normal.
    enough = max(count, MIN_GROUPS)
    widening = stdtrit(enough - 1, 0.975) / ndtri(0.975) * np.sqrt(enough / (enough - 1))
    intervals: list[Interval | None] = []
    for value, column in zip(known, resampled.T, strict=True):
        if value is None:
            intervals.append(None)
            continue
        ends = value + widening * (np.nanquantile(column, [0.025, 0.975]) - value)
        if count < MIN_GROUPS:
            ends = value + np.abs(ends - value).max() * np.array([-1, 1])
        if shares:
            # Groups that agree by chance must not narrow it past what counting alone allows.
            counting = _wilson_interval(value, len(groups))
            ends = np.array([min(ends[0], counting[0]), max(ends[1], counting[1])])
        low, high = np.clip(ends, 0, 1 if shares else np.inf).tolist()
        if shares and value in (0, 1):
            # Resampling cannot vary a perfect record; this is the exact binomial bound for one.
            bound = 0.025 ** (1 / count)
            low, high = (bound, 1.0) if value else (0.0, 1 - bound)
        intervals.append((min(low, value), max(high, value)))
    return known, intervals


def _wilson_interval(share: float, count: int) -> Interval:
    pull = 1.96**2 / count
    centre, half = share + pull / 2, np.sqrt(pull * abs(share * (1 - share)) + pull**2 / 4)
    return (centre - half) / (1 + pull), (centre + half) / (1 + pull)
