"""How long to expose, and when there are enough frames."""

import math
from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ramanlive.acquisition.interfaces import Frame, SpectrometerInfo
from ramanlive.arrays import Floats
from ramanlive.errors import InputError

FIRST_TRY_S = 0.02
MAX_TRIES = 12
# Exposures come from a ladder, so that darks can be reused.
RUNGS_PER_DECADE = 10
# Wider than any Raman band, as a share of the detector.
BASELINE_WINDOW = 0.06


def find_exposure(
    expose: Callable[[float], Frame], info: SpectrometerInfo, target_fill: float, longest_s: float
) -> float:
    """The longest rung whose brightest pixel stays under `target_fill` of full scale."""
    if info.full_scale is None:
        raise InputError("this spectrometer has no known full scale: give exposure_s as a number")

    def allowed(exposure_s: float) -> float:
        rung = math.floor(math.log10(exposure_s) * RUNGS_PER_DECADE + 1e-6)
        on_ladder = float(f"{10 ** (rung / RUNGS_PER_DECADE):.3g}")
        return max(min(on_ladder, longest_s, info.max_exposure_s), info.min_exposure_s)

    exposure_s, too_long_s = allowed(FIRST_TRY_S), math.inf
    for _ in range(MAX_TRIES):
        # The lower of two frames has no cosmic ray.
        first, second = expose(exposure_s), expose(exposure_s)
        fill = float(np.minimum(first.counts, second.counts).max()) / info.full_scale
        if (first.saturated & second.saturated).any():
            factor = 0.2
        else:
            factor = min(target_fill / max(fill, 1e-6), 30)
        if factor < 1:
            too_long_s = exposure_s
        better_s = allowed(min(exposure_s * factor, too_long_s * 0.95))
        if better_s == exposure_s or (factor >= 1 and better_s < exposure_s):
            break
        exposure_s = better_s
    return exposure_s


def signal_height(counts: Floats) -> float:
    """The tallest band's height above the local floor. A spike of one pixel is no band."""
    smooth = np.median(sliding_window_view(counts, 3), axis=1)
    half = max(int(counts.size * BASELINE_WINDOW / 2), 1)
    floor = np.median(sliding_window_view(np.pad(smooth, half, mode="edge"), 2 * half + 1), axis=1)
    return float((smooth - floor).max())


def signal_to_noise(counts: Floats) -> float:
    """`signal_height` over the noise of one pixel."""
    # Second differences of white noise have six times its variance, and bands barely move their median.
    noise = 1.4826 * float(np.median(np.abs(np.diff(counts, 2)))) / math.sqrt(6)
    return signal_height(counts) / noise if noise else 0.0
