"""Checks on each spectrum as it was measured, and its noise level."""

import numpy as np

from ramanlive.arrays import Floats, Ints
from ramanlive.kernels import kernel, subkernel
from ramanlive.kernels.simd import LANES, if_less, largest, load, magnitude, spread, total
from ramanlive.kernels.spikes import TRIMMED_BEND

GOOD, NOT_FINITE, CONSTANT, FLAT_TOP, FILLED_IN = range(5)

_FULL_SCALE_16_BIT = 65535.0
# One second difference in sixty is this small a share of the noise, so a run of them is no measurement.
_QUIET = 0.05
_LEAST_QUIET_TOP = 10
_LEAST_QUIET_GAP = 16


@kernel
def take_checked(
    rows: Floats, offset: int, first: int, stop: int, out: Floats, noise: Floats, faults: Ints
) -> int:
    """Copy each row's points from `offset` to `out`, judging out[:, first:stop]. Counts the faults.

    The points around that range only give context: gaps in them are filled from their neighbours.
    A row with a gap inside the range becomes zeros.
    """
    width = out.shape[1]
    bends = np.empty(width + LANES)
    count = 0
    for row in range(rows.shape[0]):
        source, y = rows[row, offset : offset + width], out[row]
        for at in range(width):
            y[at] = source[at]
        faults[row] = _fault(y[first:stop], rows[row])
        if faults[row] == NOT_FINITE:
            for at in range(width):
                y[at] = 0.0
        for at in range(first - 1, -1, -1):
            y[at] = y[at] if abs(y[at]) < 1e150 else y[at + 1]
        for at in range(stop, width):
            y[at] = y[at] if abs(y[at]) < 1e150 else y[at - 1]
        noise[row] = _noise(y[first:stop], bends)
        if faults[row] == GOOD:
            faults[row] = _quiet_fault(y[first:stop], bends, noise[row])
        count += faults[row] != GOOD
    return count


@subkernel
def _fault(y: Floats, uncropped: Floats) -> int:
    finite = 0
    for at in range(y.size):
        finite += abs(y[at]) < 1e150  # larger values overflow once squared
    if finite < y.size:
        return NOT_FINITE
    tops, at_top, whole = spread(y[0]), 0, y.size - y.size % LANES
    for at in range(0, whole, LANES):
        tops = if_less(tops, load(y, at), load(y, at), tops)
    top = largest(tops)
    for at in range(whole, y.size):
        top = max(top, y[at])
    for at in range(y.size):
        at_top += y[at] == top
    if at_top >= 2 and _clips_elsewhere_at(uncropped, top, at_top):
        return FLAT_TOP
    if at_top == y.size:
        return CONSTANT
    return FLAT_TOP if _is_clipped(y, top, at_top) else GOOD


@subkernel
def _clips_elsewhere_at(uncropped: Floats, top: float, at_top_in_range: int) -> bool:
    """A narrow range may hold too few clipped points to tell by, or nothing else."""
    at_top = below = 0
    for at in range(uncropped.size):
        at_top += uncropped[at] == top
        below += uncropped[at] < top
    highest = at_top + below == uncropped.size
    return highest and below > 0 and at_top > at_top_in_range and _is_clipped(uncropped, top, at_top)


@subkernel
def _is_clipped(y: Floats, top: float, at_top: int) -> bool:
    """Whether more points share the top level, or form a plateau, than rounding can explain."""
    if top == _FULL_SCALE_16_BIT and at_top >= 2:
        return True
    middle, later, level = y[2:], y[4:], 0
    for at in range(later.size):
        level += (y[at] == middle[at]) & (y[at] == later[at]) & (y[at] == y[at + 1])
    if at_top < 3 and level == 0:
        return False

    # How often neighbours tie by chance, counting each run once, and the smallest step in the data.
    runs, tied_runs, quantum, plateau, length = 1, 0, np.inf, 0, 1
    for at in range(1, y.size):
        if y[at] == y[at - 1]:
            length += 1
            tied_runs += length == 2 and y[at] != top
            continue
        quantum = min(quantum, abs(y[at] - y[at - 1]))
        if length > plateau and at > length and y[at - 1] != 0:
            fall = y[at - 1] - max(y[at], y[at - length - 1])
            plateau = length if fall > 8 * quantum else plateau
        runs, length = runs + 1, 1
    chance = (tied_runs + 0.5) / (runs + 1)
    # Rounding leaves about as many points one level down as at the top, and small steps beside them.
    just_below, drop = 0, 0.0
    for at in range(y.size):
        just_below += top - 1.5 * quantum < y[at] < top
        if y[at] == top:
            drop = max(drop, top - y[max(at - 1, 0)], top - y[min(at + 1, y.size - 1)])
    by_chance = chance ** (at_top - 1)
    plain = at_top >= 3 + 3 * just_below or (at_top >= 4 and drop > 20 * quantum)
    likely = at_top > just_below and drop > 2.5 * quantum
    if top != 0 and at_top >= 3 and ((plain and by_chance < 1e-4) or (likely and by_chance < 1e-7)):
        return True
    return bool(plateau >= 5 and chance ** (plateau - 1) * runs < 1e-6)


@subkernel
def _noise(y: Floats, bends: Floats) -> float:
    """Standard deviation of white noise, from second differences, trimmed of bands and spikes.

    Leaves the second differences in `bends`.
    """
    count = y.size - 2
    middle, later = y[1:], y[2:]
    for at in range(count):
        bends[at] = 2 * middle[at] - y[at] - later[at]
    for at in range(LANES):
        bends[count + at] = np.inf
    mean = np.inf
    for _ in range(4):
        sums = kept = spread(0.0)
        for at in range(0, count, LANES):
            bend = magnitude(load(bends, at))
            sums = sums + if_less(bend, 3.5 * mean, bend, 0.0)
            # Padding and plateaus say nothing of the noise.
            kept = kept + if_less(bend, 3.5 * mean, if_less(0.0, bend, 1.0, 0.0), 0.0)
        if total(kept) == 0:
            return 0.0
        mean = total(sums) / total(kept)
    return float(mean / TRIMMED_BEND)


@subkernel
def _quiet_fault(y: Floats, bends: Floats, noise: float) -> int:
    """A run without noise in a noisy spectrum: padding, a bridged gap, or a flat top that was rescaled."""
    count, limit = y.size - 2, _QUIET * noise
    later = bends[1:]
    quiet_pairs = zigzags = loud = 0
    for at in range(count - 1):
        quiet_pairs += (abs(bends[at]) <= limit) & (abs(later[at]) <= limit)
        loud += abs(bends[at]) > limit
        zigzags += bends[at] * later[at] < -limit * limit
    # Smooth, interpolated and coarsely rounded data are quiet by nature. Noise mostly zigzags.
    if quiet_pairs < _LEAST_QUIET_TOP - 3 or zigzags < 0.3 * loud or loud < 16:
        return GOOD
    # Zeros are plain padding or a floor, and so is a lowest level that the spectrum keeps returning to.
    lowest, returns = y[0], 0
    for at in range(1, y.size):
        returns = 0 if y[at] < lowest else returns + (y[at] == lowest and y[at - 1] != lowest)
        lowest = min(lowest, y[at])
    floor = lowest if returns >= 2 else 0.0
    fault, start, longest, others = GOOD, 0, 0, 0
    for at in range(count + 1):
        if at < count and abs(bends[at]) <= limit and y[at + 1] != 0 and y[at + 1] != floor:
            continue
        points, last = at - start + 2, at + 1
        if points >= _LEAST_QUIET_TOP and start >= 3 and last + 3 < y.size:
            before = y[start] - 3 * (y[start + 1] - y[start]) - y[start - 3]
            after = y[last] + 3 * (y[last] - y[last - 1]) - y[last + 3]
            fault = FLAT_TOP if min(before, after) > 3 * noise else fault
        others += at - start if points < _LEAST_QUIET_TOP else 0
        longest, start = max(longest, points), at + 1
    if others > 0.5 * loud:
        return GOOD
    if fault == GOOD and longest >= max(_LEAST_QUIET_GAP, 0.02 * y.size):
        return FILLED_IN
    return fault
