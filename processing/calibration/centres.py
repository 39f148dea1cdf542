"""Sub-pixel centres, from a line shape fitted to each peak together with its neighbours."""

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.processing.calibration.peaks import Peaks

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
