"""Cosmic rays in a single frame, told from narrow bands by their flanks.

A ray adds charge to at most four pixels and none to the next. A band, however strong, has flanks in
proportion to its height. Pixels are repaired only where a band three pixels wide at half height is
ruled out: the flanks are lower than that band's would be, by a margin of three noise deviations.
"""

import numpy as np

from ramanlive.arrays import Bools, Floats
from ramanlive.kernels import kernel

WIDEST = 4
CONTEXT = 32  # pixels on either side that a decision can depend on
MIN_POINTS = 16

# By width of the suspect run: the flank-to-height ratio of the narrowest band that must survive,
# and the ratio that a ray's own spill may reach, which also spares strong bands that are narrower.
_BAND_FLANK = (0.0, 1.2, 0.9, 0.5, 0.3)
_RAY_FLANK = (0.0, 0.4, 0.25, 0.08, 0.05)
_FLANK_NOISE = 1.63
# On a band the flanks are the band's. There a ray is what holds nearly all the local roughness.
_ROUGHNESS_LEFT = (0.0, 0.2, 0.08)


@kernel
def remove_spikes(rows: Floats, noise: Floats, threshold: float, repaired: Bools) -> None:
    """Repair `rows` in place, and mark the changed pixels."""
    points = rows.shape[1]
    if points < MIN_POINTS:
        return
    for row in range(rows.shape[0]):
        y, marks = rows[row], repaired[row]
        middle, later = y[1:], y[2:]
        least_bend = 1.2 * threshold * noise[row]
        for at in range(points - 2):
            if 2 * middle[at] - y[at] - later[at] > least_bend:
                _examine(y, at + 1, noise[row], threshold, marks)
        for end, inward in ((0, 1), (points - 1, -1)):
            if y[end] - y[end + WIDEST * inward] > threshold * noise[row] / 2:
                _examine(y, end, noise[row], threshold, marks)


@kernel
def _examine(y: Floats, suspect: int, row_noise: float, threshold: float, marks: Bools) -> None:
    """Repair the run around `suspect` that best explains it as a ray, if any does."""
    noise, best, best_start, best_stop, best_level, best_slope = -1.0, np.inf, 0, 0, 0.0, 0.0
    for width in range(1, WIDEST + 1):
        for start in range(max(suspect - width + 1, 0), min(suspect, y.size - width) + 1):
            level, slope, height, flank = _profile(y, start, start + width)
            if flank >= min(_BAND_FLANK[width], 0.6) * height or height < threshold * row_noise / 2:
                continue
            if (start == 0 or start + width == y.size) and height < 5 * abs(slope):
                continue  # the foot of the laser line, steepening towards the end of the detector
            if noise < 0:
                noise = _local_noise(y, suspect, row_noise)
            margin = 3 * _FLANK_NOISE * noise
            limit = min(_BAND_FLANK[width] * height - margin, _RAY_FLANK[width] * height + margin)
            score = flank + 1.5 * noise * width
            if height > threshold * noise and flank < limit and score < best:
                best, best_start, best_stop, best_level, best_slope = (
                    score,
                    start,
                    start + width,
                    level,
                    slope,
                )
    if best_stop == 0:
        _examine_on_band(y, suspect, row_noise, threshold, marks)
    for at in range(best_start, best_stop):
        background = best_level + best_slope * (at - best_start)
        if y[at] - background > 2 * noise:
            y[at], marks[at] = background, True


@kernel
def _profile(y: Floats, start: int, stop: int) -> tuple[float, float, float, float]:
    """The line under a run (level at `start`, slope), the run's height over it, and its flanks'."""
    reach = 4 if start >= 3 and stop <= y.size - 3 else 8
    low, high = max(start - reach, 0), min(stop + reach, y.size)
    count = sum_x = sum_y = sum_xx = sum_xy = 0.0
    for at in range(low, high):
        if at < start - 1 or at > stop:
            x = at - start
            count, sum_x, sum_y = count + 1, sum_x + x, sum_y + y[at]
            sum_xx, sum_xy = sum_xx + x * x, sum_xy + x * y[at]
    slope = (count * sum_xy - sum_x * sum_y) / (count * sum_xx - sum_x * sum_x)
    level = (sum_y - slope * sum_x) / count
    height = left = right = misfit = 0.0
    for at in range(low, high):
        excess = y[at] - level - slope * (at - start)
        if at == start - 1:
            left = excess
        elif at == stop:
            right = excess
        elif start <= at < stop:
            height = max(height, excess)
        else:
            misfit = max(misfit, abs(excess))
    flank = max(abs(left + right), abs(left), abs(right), misfit)
    # Under the run, its two neighbours say more than the line through the points beyond them.
    return level + (left + right) / 4, slope, height, flank


@kernel
def _local_noise(y: Floats, suspect: int, row_noise: float) -> float:
    """Shot noise varies along a spectrum, so measure it beside the suspect."""
    mean = np.inf
    for _ in range(4):
        kept, bends = 0, 0.0
        for at in range(max(suspect - CONTEXT + 1, 1), min(suspect + CONTEXT, y.size - 1)):
            bend = abs(2 * y[at] - y[at - 1] - y[at + 1])
            if abs(at - suspect) > WIDEST and 0 < bend < 3.5 * mean:
                kept, bends = kept + 1, bends + bend
        if kept == 0:
            return row_noise
        mean = bends / kept
    return max(float(mean) / 1.915, row_noise / 2)


@kernel
def _examine_on_band(y: Floats, suspect: int, row_noise: float, threshold: float, marks: Bools) -> None:
    """Repair one or two pixels by the cubic through their neighbours, which keeps a band's top."""
    for start, width in ((suspect, 1), (suspect - 1, 2), (suspect, 2)):
        stop = start + width
        if start < 2 or stop > y.size - 2:
            continue
        a, b, c, d = y[start - 2], y[start - 1], y[stop], y[stop + 1]
        if width == 1:
            first, second = y[start] - (4 * (b + c) - a - d) / 6, 0.0
        else:
            first = y[start] - (b + 0.5 * c - 0.3 * a - 0.2 * d)
            second = y[start + 1] - (c + 0.5 * b - 0.3 * d - 0.2 * a)
        if min(first, second) < 0 or max(first, second) < threshold * row_noise:
            continue
        roughness = 0.0
        for at in range(max(start - 4, 1), min(stop + 4, y.size - 1)):
            roughness += (2 * y[at] - y[at - 1] - y[at + 1]) ** 2
        left = roughness - (6 * first**2 + 6 * second**2 - 8 * first * second)
        if left < _ROUGHNESS_LEFT[width] * roughness and max(first, second) > 1.5 * threshold * _local_noise(
            y, suspect, row_noise
        ):
            y[start] -= first
            y[start + 1] -= second
            marks[start] = marks[stop - 1] = True
            return
