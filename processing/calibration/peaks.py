"""Find the peaks of one spectrum. Positions and widths are in points, so no axis is needed."""

from dataclasses import dataclass

import numpy as np

from ramanlive.arrays import Bools, Floats

MAX_PEAKS = 60
_NOISE_BLOCK = 64
_DETECTION_SIGMAS = 7.0


@dataclass(frozen=True, slots=True)
class Peaks:
    """Peaks, strongest first, and the spectrum that they came from."""

    position: Floats
    width: Floats
    prominence: Floats
    counts: Floats
    noise: Floats
    clipped: Bools

    def __len__(self) -> int:
        return self.position.size


def find_peaks(counts: Floats, saturated: Bools) -> Peaks:
    noise = local_noise(counts)
    signal = counts - _background(counts)
    clipped = saturated | _flat_top(counts, noise)
    # The first pass learns the line width, to which the second pass matches its smoothing.
    position, width, prominence = _prominent(signal, noise, 1.0)
    if position.size:
        by_area = np.argsort(-prominence * width)[:7]
        smoothing = np.percentile(width[by_area], 25) / 8
        position, width, prominence = _prominent(signal, noise, max(0.5, float(smoothing)))
    return Peaks(position, width, prominence, counts, noise, clipped)


def local_noise(counts: Floats) -> Floats:
    """The standard deviation at each point, from second differences, which bands barely reach."""
    blocks = np.array_split(np.arange(counts.size), max(1, counts.size // _NOISE_BLOCK))
    # Neighbours share their noise in smoothed or interpolated spectra, so the differences skip a point.
    curvature = np.abs(np.pad(counts[4:] - 2 * counts[2:-2] + counts[:-4], 2, mode="reflect"))
    lower_third = np.array([np.percentile(curvature[block], 33) for block in blocks])
    sigma = np.maximum(lower_third / (0.426 * np.sqrt(6)), 1e-5 * np.ptp(counts))
    return np.asarray(np.interp(np.arange(counts.size), [block.mean() for block in blocks], sigma))


def _background(counts: Floats) -> Floats:
    from scipy.ndimage import grey_opening, uniform_filter1d

    window = max(15, counts.size // 10) | 1
    background = np.zeros_like(counts)
    # An opening climbs into a band that stands on a steep slope; the second one sees no slope.
    for _ in range(2):
        opened = grey_opening(counts - background, window, mode="nearest")
        background += uniform_filter1d(opened, window, mode="nearest")
    return background


def _flat_top(counts: Floats, noise: Floats) -> Bools:
    """Points that share the highest level. A subtracted dark leaves that level only nearly flat."""
    top: Bools = counts >= counts.max() - min(4 * np.median(noise), 0.01 * np.ptp(counts))
    return top if top.sum() >= 3 else np.zeros_like(top)


def _prominent(signal: Floats, noise: Floats, smoothing: float) -> tuple[Floats, Floats, Floats]:
    from scipy.ndimage import gaussian_filter1d
    from scipy.signal import find_peaks as find_maxima
    from scipy.signal import peak_widths

    smooth = gaussian_filter1d(signal, smoothing, mode="nearest")
    noise_left = max(0.4, (2 * np.sqrt(np.pi) * smoothing) ** -0.5)
    tops, found = find_maxima(smooth, prominence=_DETECTION_SIGMAS * noise_left * noise)
    order = np.argsort(-found["prominences"])[:MAX_PEAKS]
    bases = (found["prominences"][order], found["left_bases"][order], found["right_bases"][order])
    width = peak_widths(smooth, tops[order], 0.5, bases)[0]
    _, _, left, right = peak_widths(smooth, tops[order], 0.3, bases)
    return (left + right) / 2, width, bases[0]
