"""Combine repeated exposures of one spot, leaving out cosmic rays."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ramanlive.arrays import Bools, Floats
from ramanlive.errors import InputError
from ramanlive.kernels import kernel, subkernel

_SECTION_POINTS = 64
_HIT_DEVIATIONS = 6.0
_SPILL_DEVIATIONS = 2.0


@dataclass(frozen=True)
class Combined:
    """Mean dark-subtracted `counts` per frame, and the pixels where a frame was `repaired`."""

    counts: Floats
    repaired: Bools


def combine_frames(frames: ArrayLike, dark: ArrayLike | None = None) -> Combined:
    """Average `frames` (frames, pixels) less `dark` (pixels,), repairing what stands out in one frame.

    Each frame is compared with the others, allowing for bleaching and a change of brightness. The noise
    is measured from the frames, so the detector's gain need not be known. One frame is returned as it is.
    """
    counts = np.array(frames, dtype=np.float64, ndmin=2, order="C")
    if counts.ndim != 2 or counts.size == 0:
        raise InputError(f"frames must have one row per frame, not shape {counts.shape}")
    if dark is not None:
        if np.shape(dark) != counts.shape[1:]:
            raise InputError(f"the dark has shape {np.shape(dark)}, but a frame has {counts.shape[1]} pixels")
        counts -= np.asarray(dark, dtype=np.float64)
    repaired = np.zeros(counts.shape[1], dtype=bool)
    if len(counts) > 1 and counts.shape[1] >= 16:
        # A gap stays a gap in the mean, and must not blind the comparison of the other pixels.
        whole = np.isfinite(counts).all(axis=0)
        if whole.all():
            _repair(counts, repaired)
        elif whole.sum() >= 16:
            part, marks = np.ascontiguousarray(counts[:, whole]), repaired[whole]
            _repair(part, marks)
            counts[:, whole], repaired[whole] = part, marks
    with np.errstate(invalid="ignore"):
        return Combined(counts.mean(axis=0), repaired)


@kernel
def _repair(counts: Floats, repaired: Bools) -> None:
    frames, points = counts.shape
    others, expected, deviation, spare = (
        np.empty(points),
        np.empty(points),
        np.empty(points),
        np.empty((5, points)),
    )
    for frame in range(frames):
        y = counts[frame]
        # The two frames nearest in time have bleached least differently. A ray in either is outvoted
        # by the other, or by this frame; with only two frames it merely lowers this frame's excess.
        first = min(max(frame - 1, 0), max(frames - 3, 0))
        a = first + (first == frame)
        b = a if frames == 2 else first + 2 - (first + 2 == frame)
        for at in range(points):
            others[at] = (counts[a, at] + counts[b, at]) / 2
        _match_bands(y, others, expected, deviation, spare)
        _expect(y, others, expected, deviation, spare)
        for at in range(points):
            if y[at] - expected[at] <= _HIT_DEVIATIONS * deviation[at]:
                continue
            start, stop = at, at + 1
            while start > 0 and y[start - 1] - expected[start - 1] > _SPILL_DEVIATIONS * deviation[start - 1]:
                start -= 1
            while stop < points and y[stop] - expected[stop] > _SPILL_DEVIATIONS * deviation[stop]:
                stop += 1
            for hit in range(start, stop):
                y[hit], repaired[hit] = expected[hit], True


@subkernel
def _match_bands(y: Floats, others: Floats, floor: Floats, other_floor: Floats, spare: Floats) -> None:
    """Scale the bands of `others` to those of `y`, by the median ratio of the stronger ones."""
    sections = max(y.size // _SECTION_POINTS, 2)
    scratch, heights, ratios = spare[0], spare[1][: 2 * sections], spare[2]
    _smooth_median(y, heights, scratch, floor)
    _smooth_median(others, heights, scratch, other_floor)
    for section in range(heights.size):
        heights[section], ratios[section] = 0.0, 1.0
    for at in range(y.size):
        own, theirs, section = y[at] - floor[at], others[at] - other_floor[at], at * heights.size // y.size
        if min(own, theirs) > heights[section]:
            heights[section], ratios[section] = min(own, theirs), own / theirs
    typical, strong = _median(heights, 0, heights.size, scratch), 0
    for section in range(heights.size):
        if heights[section] > 2 * typical:
            ratios[strong] = ratios[section]
            strong += 1
    # With fewer bands, a ray on one of them could pass for a change of scale.
    if strong >= 3:
        change = _median(ratios, 0, strong, scratch) - 1
        for at in range(y.size):
            others[at] += change * (others[at] - other_floor[at])


@subkernel
def _expect(y: Floats, others: Floats, expected: Floats, deviation: Floats, spare: Floats) -> None:
    """What `y` should read given the other frames, and the standard deviation of its difference from that."""
    points = y.size
    sections = max(points // _SECTION_POINTS, 2)
    scratch, levels, scatters, curve = spare[0], spare[1][:sections], spare[2][:sections], spare[3]

    # Fluorescence bleaches, so the frames also differ by a smooth curve.
    for at in range(points):
        expected[at] = y[at] - others[at]
    _smooth_median(expected, spare[4][: 2 * sections], scratch, curve)
    for at in range(points):
        expected[at] = others[at] + curve[at]
        deviation[at] = abs(y[at] - expected[at])
    _section_medians(deviation, scratch, scatters)

    # Shot noise grows as the root of the signal, so it is higher on a band than the section's typical.
    for at in range(points):
        curve[at] = min(y[at], expected[at])
    _section_medians(curve, scratch, levels)
    gain = _variance_per_count(levels, scatters)
    typical = _median(scatters, 0, sections, scratch)
    for section in range(sections):
        nearby = (scatters[max(section - 1, 0)] + scatters[min(section + 1, sections - 1)]) / 2
        scatter = max((scatters[section] + nearby) / 2, scatters[section], typical / 2)
        for at in range(section * points // sections, (section + 1) * points // sections):
            band = max(curve[at] - levels[section], 0.0)
            # Focus and laser power wander between frames, which changes bands in proportion.
            deviation[at] = np.sqrt((1.4826 * scatter) ** 2 + gain * band + (0.08 * band) ** 2)


@subkernel
def _variance_per_count(levels: Floats, scatters: Floats) -> float:
    """An upper estimate of the gain: all the variance is put down to shot noise."""
    variance = signal = 0.0
    for section in range(levels.size):
        variance += (1.4826 * scatters[section]) ** 2
        signal += max(levels[section], 1.4826 * scatters[section])
    return variance / signal if signal > 0 else 0.0


@subkernel
def _smooth_median(values: Floats, medians: Floats, scratch: Floats, curve: Floats) -> None:
    """Straight lines through the medians of equal sections, continued to both ends."""
    sections = medians.size
    _section_medians(values, scratch, medians)
    for at in range(values.size):
        place = (at + 0.5) * sections / values.size - 0.5
        before = min(max(int(place), 0), sections - 2)
        curve[at] = medians[before] + (place - before) * (medians[before + 1] - medians[before])


@subkernel
def _section_medians(values: Floats, scratch: Floats, medians: Floats) -> None:
    for section in range(medians.size):
        start, stop = section * values.size // medians.size, (section + 1) * values.size // medians.size
        medians[section] = _median(values, start, stop, scratch)


@subkernel
def _median(values: Floats, start: int, stop: int, scratch: Floats) -> float:
    """By insertion sort: sections are short, and numba's own median takes seconds to compile."""
    count = stop - start
    for filled in range(count):
        value, place = values[start + filled], filled
        while place > 0 and scratch[place - 1] > value:
            scratch[place] = scratch[place - 1]
            place -= 1
        scratch[place] = value
    return float(scratch[(count - 1) // 2] + scratch[count // 2]) / 2
