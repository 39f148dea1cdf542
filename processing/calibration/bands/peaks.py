"""Find the peaks of one spectrum, and their sub-pixel centres. Positions and widths are in points."""

from dataclasses import dataclass

import numpy as np

from ramanlive.arrays import Bools, Floats

MAX_PEAKS = 60
_NOISE_BLOCK = 64
_DETECTION_SIGMAS = 7.0
# A third of all normal deviates are smaller than this.
_THIRD_OF_NORMAL = 0.426


@dataclass(frozen=True, slots=True)
class Peaks:
    """Peaks, strongest first, and the spectrum that they came from.

    `untrusted` marks points that are clipped or hit by a cosmic ray.
    """

    position: Floats
    width: Floats
    prominence: Floats
    counts: Floats
    noise: Floats
    untrusted: Bools

    def __len__(self) -> int:
        return self.position.size


def find_peaks(counts: Floats, saturated: Bools) -> Peaks:
    noise = local_noise(counts)
    spikes = abrupt_runs(counts, noise)
    peaks = _find(counts, noise, saturated, spikes)
    # Where lines themselves are under two points wide, abruptness is no sign of a cosmic ray.
    if spikes.any() and len(peaks) >= 5 and np.median(peaks.width[:5]) < 2.3:
        return _find(counts, noise, saturated, np.zeros_like(spikes))
    return peaks


def _find(counts: Floats, noise: Floats, saturated: Bools, spikes: Bools) -> Peaks:
    bridged = bridge(counts, spikes)
    signal = bridged - _background(bridged)
    # The first pass learns the line width, to which the second pass matches its smoothing.
    position, width, prominence = _prominent(signal, noise, 1.0)
    if position.size:
        by_area = np.argsort(-prominence * width)[:7]
        smoothing = np.percentile(width[by_area], 25) / 8
        position, width, prominence = _prominent(signal, noise, max(0.5, float(smoothing)))
    return Peaks(position, width, prominence, counts, noise, saturated | spikes | _flat_top(bridged, noise))


def abrupt_runs(counts: Floats, noise: Floats) -> Bools:
    """Runs of up to three points that stand on no foot at all, which light through a slit cannot do."""
    abrupt = np.zeros(counts.size, dtype=bool)
    for length in (1, 2, 3):
        windows = np.lib.stride_tricks.sliding_window_view(counts, length + 4)
        above = windows - np.linspace(windows[:, 0], windows[:, -1], length + 4, axis=1)
        lowest, foot = above[:, 2:-2].min(axis=1), np.maximum(above[:, 1], above[:, -2])
        for first in np.flatnonzero((lowest > 10 * foot) & (lowest > 8 * noise[: lowest.size])) + 2:
            abrupt[first : first + length] = True
    return abrupt


def bridge(counts: Floats, gaps: Bools) -> Floats:
    points = np.arange(counts.size)
    return np.asarray(np.interp(points, points[~gaps], counts[~gaps]))


def local_noise(counts: Floats) -> Floats:
    """The standard deviation at each point, from differences of high order, which bands barely reach."""
    blocks = np.array_split(np.arange(counts.size), max(1, counts.size // _NOISE_BLOCK))

    def spread(stencil: list[int]) -> Floats:
        differences = np.convolve(counts, np.array(stencil) / np.linalg.norm(stencil), "valid")
        sizes = np.abs(np.pad(differences, 2, mode="reflect"))
        return np.array([np.percentile(sizes[block], 33) / _THIRD_OF_NORMAL for block in blocks])

    # Close differences miss the noise of smoothed or interpolated spectra; wide ones pick up crowded bands.
    close, wide = spread([1, -4, 6, -4, 1]), spread([1, 0, -2, 0, 1])
    sigma = np.minimum(wide, np.maximum(1.3 * close, 2 * np.percentile(wide, 25)))
    sigma = np.maximum(sigma, 1e-5 * np.ptp(counts))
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
    upper_width, _, left, right = peak_widths(smooth, tops[order], 0.3, bases)
    # Half way down, a peak may already have merged with a neighbour or with a hump beneath it.
    width = np.minimum(peak_widths(smooth, tops[order], 0.5, bases)[0], 1.7 * upper_width)
    return (left + right) / 2, width, bases[0]


_FOUR_LN2 = 4 * np.log(2)
_REACH_WIDTHS = 1.3
_MAX_NEIGHBOURS = 3


def fit_centre(peaks: Peaks, index: int) -> tuple[float, float]:
    """The centre of one peak and its standard error, both in points."""
    # A peak on the flank of another looks narrower than it is, and none is narrower than the slit.
    widths = np.maximum(peaks.width, peaks.width[:3].min())
    position, width = float(peaks.position[index]), float(widths[index])
    reach = np.maximum(_REACH_WIDTHS * widths, 3.5)
    gap = np.abs(peaks.position - position)
    touching = (gap < reach + reach[index]) & (peaks.prominence > 0.03 * peaks.prominence[index])
    touching &= widths < 4 * width
    touching[index] = False
    members = np.r_[index, np.flatnonzero(touching)[:_MAX_NEIGHBOURS]]
    # A neighbour is followed only to just past its top: its far side may be yet another band.
    reach[members[1:]] = np.maximum(0.4 * widths[members[1:]], 2)
    first = max(0, round(np.min(peaks.position[members] - reach[members])))
    last = min(peaks.counts.size - 1, round(np.max(peaks.position[members] + reach[members])))
    points = np.arange(first, last + 1)
    points = points[~peaks.untrusted[points]]
    if points.size <= 3 * members.size + 3:
        return position, 0.15 * width

    # Lengths are in widths of the peak and heights in its prominence, so one set of tolerances serves.
    x = (points - position) / width
    y = (peaks.counts[points] - peaks.counts[points].min()) / peaks.prominence[index]
    lines = np.c_[
        (peaks.position[members] - position) / width,
        widths[members] / width,
        peaks.prominence[members] / peaks.prominence[index],
    ]
    offset, error = _fit_lines(x, y, lines, float(peaks.noise[round(position)] / peaks.prominence[index]))
    if abs(offset) > 0.45:
        return position, 0.25 * width
    return position + offset * width, error * width


def _fit_lines(x: Floats, y: Floats, lines: Floats, noise: float) -> tuple[float, float]:
    """Fit rows of (centre, width, height) on a straight line. Gives the first centre and its error."""
    from scipy.optimize import least_squares

    centre, width, height = lines.T
    start = np.r_[0.0, 0.0, 0.5, centre, width, height]
    low = np.r_[-np.inf, -np.inf, -1.0, centre - width / 2, width / 3, 0 * height]
    high = np.r_[np.inf, np.inf, 1.0, centre + width / 2, width * 3, np.inf * height]
    result = least_squares(
        lambda parameters: _profile(x, parameters)[0] - y,
        start,
        lambda parameters: _profile(x, parameters)[1],
        (low, high),
        loss="soft_l1",
        f_scale=max(2 * noise, 0.03),
        ftol=1e-4,
        max_nfev=30,
    )
    spread = max(noise, np.sqrt(2 * result.cost / (x.size - start.size)))
    variance = np.linalg.pinv(result.jac.T @ result.jac, hermitian=True)[3, 3]
    return float(result.x[3]), float(spread * np.sqrt(variance))


def _profile(x: Floats, parameters: Floats) -> tuple[Floats, Floats]:
    """Pseudo-Voigt lines of one shape on a straight line, and the derivative by each parameter.

    A negative Lorentzian share gives the square shoulders of a wide slit.
    """
    level, slope, lorentzian_share = parameters[:3]
    centre, width, height = parameters[3:].reshape(3, -1)
    distance = (x[:, None] - centre) / width
    gaussian = np.exp(-_FOUR_LN2 * distance**2)
    lorentzian = 1 / (1 + 4 * distance**2)
    shape = gaussian + lorentzian_share * (lorentzian - gaussian)
    steepness = 8 * lorentzian_share * lorentzian**2 + 2 * _FOUR_LN2 * (1 - lorentzian_share) * gaussian
    by_centre = height * steepness * distance / width
    derivatives = np.column_stack(
        [np.ones_like(x), x, (lorentzian - gaussian) @ height, by_centre, by_centre * distance, shape]
    )
    return level + slope * x + shape @ height, derivatives
