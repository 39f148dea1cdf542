"""Autofocus: how sharp a picture or a spectrum is, the search for the sharpest, and the slide's tilt."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import scipy

from ramanlive.arrays import Floats, Picture
from ramanlive.errors import InputError
from ramanlive.processing.imaging.nuclei import binned

MAX_LOOKS = 10
_WORKING_PX = 1000
# A score counts as lower once it is under this share of the best.
_CLEARLY_LOWER = 0.9
_CLOSEST_LOOKS_UM = 0.7
# No slide tilts by much more than 1%, which settles the slope across a line of points.
_TILT, _FOCUS_ERROR_UM = 0.01, 0.3


class NoFocus(InputError):
    """The search found no sharpest position."""


def picture_sharpness(picture: Picture) -> float:
    """Mean squared gradient above the noise's own scale, whatever the lamp's brightness."""
    image = binned(picture, -(-max(picture.shape) // _WORKING_PX))
    down, across = np.gradient(scipy.ndimage.gaussian_filter(image, 1.2))
    return float((down.var() + across.var()) / max(float(image.mean()), 1e-9) ** 2) + 1e-30


def spectrum_sharpness(counts: Floats) -> float:
    """The power in narrow bands. Total counts would lead into the glass, whose glow is broad."""
    band_px = max(counts.size / 500, 1)
    clean = scipy.ndimage.median_filter(counts, 5, mode="nearest")
    bands = scipy.ndimage.gaussian_filter1d(clean, band_px) - scipy.ndimage.gaussian_filter1d(
        clean, 3 * band_px
    )
    return float(np.mean(bands**2)) + 1e-30


def find_focus(
    sharpness_at: Callable[[float], float], start_um: float, limits_um: tuple[float, float], step_um: float
) -> float:
    """Walk uphill until the sharpness falls on both sides, then close in. No look is beyond the limits."""
    low_um, high_um = limits_um
    scores: dict[float, float] = {}

    def look(z_um: float) -> None:
        z_um = min(max(z_um, low_um), high_um)
        scores[z_um] = sharpness_at(z_um)

    look(start_um)
    while True:
        best = max(scores.values())
        ends = [(min(scores), -1, low_um), (max(scores), 1, high_um)]
        open_ends = [end for end in ends if scores[end[0]] > _CLEARLY_LOWER * best]
        if not (free_ends := [end for end in open_ends if end[0] != end[2]]):
            break
        z_um, direction, _ = max(free_ends, key=lambda end: scores[end[0]])
        look(z_um + direction * step_um * max(len(scores) - 3, 1))
    if min(scores.values()) > _CLEARLY_LOWER * best:
        raise NoFocus(
            f"nothing comes into focus from {low_um:.0f} to {high_um:.0f} µm: "
            "check the lamp, and that a specimen is under the objective"
        )
    for _ in range(max(MAX_LOOKS - len(scores), 3)):
        below_um, best_um, above_um = _bracket(scores)
        gap_um = max(below_um - best_um, above_um - best_um, key=abs)
        if abs(gap_um) <= 3 * _CLOSEST_LOOKS_UM:
            break
        stride_um = _summit(scores) - best_um
        # A look beside the best one tells little, and one on the far side narrows the bracket.
        if abs(stride_um) < _CLOSEST_LOOKS_UM:
            stride_um = np.sign(gap_um) * max(abs(gap_um) / 5, 2 * _CLOSEST_LOOKS_UM)
        look(float(best_um + stride_um))
    if (best_um := _bracket(scores)[1]) in limits_um:
        raise NoFocus(
            f"the focus lies beyond {best_um:.0f} µm, where the search must stop: "
            "focus roughly by hand, and check the focus drive's safe travel"
        )
    return _summit(scores)


def _bracket(scores: dict[float, float]) -> tuple[float, float, float]:
    positions = sorted(scores)
    at = positions.index(max(scores, key=scores.__getitem__))
    return positions[max(at - 1, 0)], positions[at], positions[min(at + 1, len(positions) - 1)]


def _summit(scores: dict[float, float]) -> float:
    """Sharpness falls off like a Lorentzian, whose reciprocal is a parabola."""
    below, best, above = _bracket(scores)
    left, right = (
        (1 / scores[z] - 1 / scores[best]) * abs(other - best)
        for z, other in ((below, above), (above, below))
    )
    if left + right == 0:
        return best
    return best + 0.5 * (left * (above - best) - right * (best - below)) / (left + right)


@dataclass
class FocusPlane:
    """The slide's surface, from the places at which the focus was found."""

    found_um: list[tuple[float, float, float]] = field(default_factory=list)

    def z_um(self, x_um: float, y_um: float) -> float:
        """The nearest place's focus, carried over along the tilt, since no slide is quite flat."""
        found = np.array(self.found_um)
        centred = found - found.mean(axis=0)
        across, heights = centred[:, :2], centred[:, 2]
        prior = (_FOCUS_ERROR_UM / _TILT) ** 2 * np.eye(2)
        slopes = np.linalg.solve(across.T @ across + prior, across.T @ heights)
        ways = (x_um, y_um) - found[:, :2]
        nearest = np.hypot(*ways.T).argmin()
        return float(found[nearest, 2] + ways[nearest] @ slopes)
