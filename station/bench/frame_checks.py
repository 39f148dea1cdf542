"""Faults that only show between the frames of a measurement, or against its dark."""

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.reasons import Reason

STEADY_SHARE = 0.3
SECTIONS = 32

UNSTEADY = Reason(
    "unsteady", "The light changed between frames. Check the laser and the sample, then scan again."
)
BAD_DARK = Reason(
    "bad_dark",
    "The dark was no darker than this spectrum. "
    "Scan again, with no light during the dark and the beam on after it.",
)


def frame_fault(frames: Floats, dark: Floats, *, dark_on_trust: bool) -> Reason | None:
    """`dark_on_trust`: the dark is new, and only a person's word says that the beam was blocked for it."""
    signal, scatter = frames.mean(axis=1) - dark.mean(), 3 * np.abs(dark[1:] - dark[:-1]).mean()
    # With the beam left on, the sample's spectrum is in the dark, and little of it in the difference.
    if signal.max() < -scatter or (dark_on_trust and _relief(frames.mean(axis=0) - dark) < _relief(dark) / 2):
        return BAD_DARK
    # No sample bleaches this fast. Combining such frames would take its bands for cosmic rays.
    brighter, dimmer = np.maximum(signal[1:], signal[:-1]), np.minimum(signal[1:], signal[:-1])
    return UNSTEADY if ((dimmer < STEADY_SHARE * brighter) & (brighter > scatter)).any() else None


def _relief(counts: Floats) -> float:
    """How far from flat, leaving out noise and hot pixels."""
    return float(
        np.std([np.median(section) for section in np.array_split(counts, min(SECTIONS, counts.size))])
    )
