"""Cosmic rays in a single frame, told from narrow bands by their flanks.

A ray adds charge to at most four pixels and none to the next. A band, however strong, has flanks in
proportion to its height. A run of pixels is repaired only where a band three pixels wide at half height
is ruled out: the flanks are lower than that band's would be, by three standard deviations of the noise.

There are two measures of a flank. On a straight background it is the height of the run's neighbours over
the line through the points beyond them, which is the more precise. On a curved one it is the steps that
lead up to the run, against the jumps onto it.
"""

import numpy as np

from ramanlive.arrays import Bools, Floats
from ramanlive.kernels import kernel, subkernel
from ramanlive.kernels.simd import LANES, largest, load

CONTEXT = 32  # pixels on either side that a decision can depend on
# Mean magnitude of the second difference of unit white noise, trimmed at 3.5 times that mean.
TRIMMED_BEND = 1.915

_WIDEST = 4
_MIN_POINTS = 16
# By width of the run. The first ratio is the least that a Gaussian or Lorentzian band of three pixels
# gives. The second is the most that a ray's own spill may give, which also spares strong narrower bands.
_BAND_FLANK = (0.0, 1.2, 0.9, 0.5, 0.3)
_RAY_FLANK = (0.0, 0.4, 0.25, 0.08, 0.05)
_BAND_LEAD = (0.0, 1.08, 0.59, 0.48, 0.35)
_RAY_LEAD = (0.0, 0.5, 0.28, 0.22, 0.17)
# Three standard deviations of each measure, in units of the noise.
_FLANK_MARGIN = 4.9
_LEAD_MARGIN = 7.0


@kernel
def remove_spikes(rows: Floats, noise: Floats, threshold: float, repaired: Bools) -> None:
    """Repair `rows` in place, and mark the changed pixels."""
    points = rows.shape[1]
    if points < _MIN_POINTS:
        return
    for row in range(rows.shape[0]):
        y, least = rows[row], threshold * noise[row]
        for start in range(0, points - 2, LANES):
            if start + LANES <= points - 2:
                bends = 2.0 * load(y, start + 1) - load(y, start) - load(y, start + 2)
                if largest(bends) <= 1.2 * least:
                    continue
            for at in range(start + 1, min(start + LANES + 1, points - 1)):
                if 2 * y[at] - y[at - 1] - y[at + 1] > 1.2 * least:
                    _examine(y, at, noise[row], threshold, repaired[row])
        for end, inward in ((0, _WIDEST), (points - 1, -_WIDEST)):
            if y[end] - y[end + inward] > least / 2:
                _examine(y, end, noise[row], threshold, repaired[row])


@subkernel
def _examine(y: Floats, suspect: int, row_noise: float, threshold: float, marks: Bools) -> None:
    """Repair the run around `suspect` that best explains it as a ray, if any does."""
    noise, best, best_start, best_stop = -1.0, np.inf, 0, 0
    for width in range(1, _WIDEST + 1):
        for start in range(max(suspect - width + 1, 0), min(suspect, y.size - width) + 1):
            stop = start + width
            jumps, leads, _ = _jumps_and_leads(y, start, stop)
            if leads > max(
                _BAND_LEAD[width] * jumps, _RAY_FLANK[width] * 2 * jumps + 2 * _LEAD_MARGIN * row_noise
            ):
                continue  # plainly a band, by either measure
            height, lower_end, flank = _over_line(y, start, stop)
            abrupt_on_line = (
                flank < min(_BAND_FLANK[width], 0.6) * height and height > threshold * row_noise / 2
            )
            abrupt_on_curve = leads < _BAND_LEAD[width] * jumps and jumps > threshold * row_noise
            if not (abrupt_on_line or abrupt_on_curve):
                continue
            if noise < 0:
                noise = _local_noise(y, suspect, row_noise)
            margin = _FLANK_MARGIN * noise
            # Spill is judged by the lower end, so that a tall ray on a band does not take the band with it.
            spill = _RAY_FLANK[width] * min(height, 2 * lower_end)
            # On a band both the background and its shot noise are higher, so flanks count against a ray.
            is_ray = height - flank > threshold * noise and flank < min(
                _BAND_FLANK[width] * height - margin, spill + margin
            )
            if abrupt_on_curve and not is_ray:
                step, bend = _surroundings(y, start, stop)
                structure = min(5 * step, _RAY_LEAD[width] * jumps) + 4 * noise
                is_ray = jumps > threshold * max(2.5 * noise, bend) and leads < min(
                    _BAND_LEAD[width] * jumps - _LEAD_MARGIN * noise, structure
                )
            score = min(flank, leads) + 1.5 * noise * width
            if is_ray and score < best:
                best, best_start, best_stop = score, start, stop
    if best_stop:
        _bridge(y, best_start, best_stop, noise, marks)


@subkernel
def _bridge(y: Floats, start: int, stop: int, noise: float, marks: Bools) -> None:
    """Replace a run by the chord between its neighbours, bowed where it lies on a band or in a valley."""
    before, after = start - 1, stop
    left, right = y[before if before >= 0 else after], y[after if after < y.size else before]
    climb = _jumps_and_leads(y, start, stop)[2]
    # Over more than two pixels, the curvature beside a run says little about that under it.
    bowed = stop - start <= 2 and abs(climb) > 4 * noise and start > 2 and stop < y.size - 2
    bow = climb / (2 * (after - before + 1)) if bowed else 0.0
    for at in range(start, stop):
        background = (
            left + (right - left) * (at - before) / (after - before) + bow * (at - before) * (after - at)
        )
        if y[at] - background > 2 * noise:
            y[at], marks[at] = background, True


@subkernel
def _over_line(y: Floats, start: int, stop: int) -> tuple[float, float, float]:
    """Heights over the line through the points beyond a run: of its top, its lower end and its flanks."""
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
    if (start == 0 or stop == y.size) and height < 5 * abs(slope):
        height = 0.0  # the foot of the laser line, steepening towards the end of the detector
    lower_end = min(y[start], y[stop - 1] - slope * (stop - 1 - start)) - level
    return height, lower_end, max(abs(left + right), abs(left), abs(right), misfit)


@subkernel
def _jumps_and_leads(y: Floats, start: int, stop: int) -> tuple[float, float, float]:
    """Summed over both sides of a run: the jumps onto it, the size of the steps before those, their climb."""
    slope = (y[stop] - y[start - 1]) / (stop - start + 1) if start > 0 and stop < y.size else 0.0
    rise, lead_in, far_in = _approach(y, start, -1, slope)
    fall, lead_out, far_out = _approach(y, stop - 1, 1, -slope)
    # At an end of the detector, the side that is there speaks for both.
    if start < 3:
        rise, lead_in, far_in = rise if start > 0 else fall, lead_out, far_out
    elif stop > y.size - 3:
        fall, lead_out, far_out = fall if stop < y.size else rise, lead_in, far_in
    leads = max(abs(lead_in) + abs(lead_out), 0.6 * (abs(far_in) + abs(far_out)))
    return min(rise + fall, 4 * min(rise, fall)), leads, lead_in + lead_out


@subkernel
def _approach(y: Floats, end: int, outward: int, slope: float) -> tuple[float, float, float]:
    """The jump onto a run's `end` pixel and the two steps before it, less `slope`."""
    last = y.size - 1
    one = min(max(end + outward, 0), last)
    two = min(max(one + outward, 0), last)
    three = min(max(two + outward, 0), last)
    return y[end] - y[one] - slope, y[one] - y[two] - slope, y[two] - y[three] - slope


@subkernel
def _surroundings(y: Floats, start: int, stop: int) -> tuple[float, float]:
    """The mean step and bend on both sides of a run, past the flanks that it would have as a band."""
    count, steps, bends = 0, 0.0, 0.0
    for at in range(max(start - 7, 1), min(stop + 7, y.size - 1)):
        if at < start - 1 or at > stop:
            count += 1
            steps += abs(y[at] - y[at - 1 if at < start else at + 1])
            bends += abs(2 * y[at] - y[at - 1] - y[at + 1])
    return steps / count, bends / count


@subkernel
def _local_noise(y: Floats, suspect: int, row_noise: float) -> float:
    """Shot noise varies along a spectrum, so measure it beside the suspect."""
    mean = np.inf
    for _ in range(4):
        kept, bends = 0, 0.0
        for at in range(max(suspect - CONTEXT + 1, 1), min(suspect + CONTEXT, y.size - 1)):
            bend = abs(2 * y[at] - y[at - 1] - y[at + 1])
            if abs(at - suspect) > _WIDEST and 0 < bend < 3.5 * mean:
                kept, bends = kept + 1, bends + bend
        if kept == 0:
            return row_noise
        mean = bends / kept
    return max(float(mean) / TRIMMED_BEND, 0.75 * row_noise)
