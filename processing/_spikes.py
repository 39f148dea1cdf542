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
# The same two, for the ratio of the steps beside a run to the jumps onto it.
_BAND_LEAD = (0.0, 1.08, 0.59, 0.48, 0.35)
_RAY_LEAD = (0.0, 0.5, 0.28, 0.22, 0.17)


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
    """Where the spectrum curves, compare the jumps onto a run with the steps that lead up to them."""
    noise, best, best_start, best_stop, best_bulge = -1.0, np.inf, 0, 0, 0.0
    for width in range(1, WIDEST + 1):
        for start in range(max(suspect - width + 1, 3), min(suspect, y.size - width - 3) + 1):
            stop = start + width
            slope = (y[stop] - y[start - 1]) / (width + 1)
            rise, fall = y[start] - y[start - 1] - slope, y[stop - 1] - y[stop] + slope
            lead_in, lead_out = y[start - 1] - y[start - 2] - slope, y[stop] - y[stop + 1] + slope
            beyond = abs(y[start - 2] - y[start - 3] - slope) + abs(y[stop + 1] - y[stop + 2] + slope)
            jumps, leads = rise + fall, max(abs(lead_in) + abs(lead_out), 0.6 * beyond)
            if min(rise, fall) <= 0 or leads >= _BAND_LEAD[width] * jumps or jumps < threshold * row_noise:
                continue
            if noise < 0:
                noise = _local_noise(y, suspect, row_noise)
            step, bend = _surroundings(y, start, stop)
            structure = min(5 * step, _RAY_LEAD[width] * jumps)
            limit = min(_BAND_LEAD[width] * jumps - 7 * noise, structure + 4 * noise)
            score = leads + 1.5 * noise * width
            if jumps > threshold * max(2.5 * noise, bend) and leads < limit and score < best:
                best, best_start, best_stop = score, start, stop
                best_bulge = (lead_in + lead_out) / (2 * (width + 2))
    before, after = best_start - 1, best_stop
    for at in range(best_start, best_stop):
        chord = y[before] + (y[after] - y[before]) * (at - before) / (after - before)
        y[at], marks[at] = min(chord + best_bulge * (at - before) * (after - at), y[at]), True


@kernel
def _surroundings(y: Floats, start: int, stop: int) -> tuple[float, float]:
    """The mean step and bend on both sides of a run, past the flanks that it would have as a band."""
    count, steps, bends = 0, 0.0, 0.0
    for at in range(max(start - 7, 1), min(stop + 7, y.size - 1)):
        if at < start - 1 or at > stop:
            count += 1
            steps += abs(y[at] - y[at - 1 if at < start else at + 1])
            bends += abs(2 * y[at] - y[at - 1] - y[at + 1])
    return steps / count, bends / count
