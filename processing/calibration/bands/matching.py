"""Decide which peak is which band.

A guess is a rough axis and a few pairs of peak and band. It grows one pair at a time, always by the pair
least likely to be chance, while a Bayesian polynomial tracks what is still unknown of the axis.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ramanlive.arrays import Floats, Ints
from ramanlive.processing.calibration.bands.peaks import Peaks
from ramanlive.processing.calibration.bands.standards import Standard

_MAX_OFFSET_CM1 = 100.0
# Linear, quadratic and cubic errors as shares of the span: of an axis that has drifted, and of a crude one.
_DISTORTIONS = ((0.005, 0.002, 0.0005), (0.03, 0.02, 0.005))
_SEED_PEAKS = 10
_SEED_BANDS = 16
_GUESSES_GROWN = 40
_WIDEST_CM1 = {"sharp": 50.0, "broad": 100.0, "uncertified": 150.0}


@dataclass(frozen=True, slots=True)
class Match:
    """Pairs of indices into the peaks and the standard's bands, and the rough axis that they imply.

    `evidence` is the natural logarithm of the odds against so good an agreement by chance.
    It is minus infinity if the guess began by taking a hump for a band.
    """

    peak: Ints
    band: Ints
    shift_cm1: Floats
    evidence: float


def at_points(values: Floats, position: Floats) -> Floats:
    """Values given for each point, read at fractional positions."""
    return np.interp(position, np.arange(values.size), values)


def cm1_per_point(shift_cm1: Floats, position: Floats) -> Floats:
    return np.abs(at_points(np.gradient(shift_cm1), position))


def matches_near(peaks: Peaks, standard: Standard, shift_cm1: Floats) -> Iterator[Match]:
    """Candidate matches for an axis that is roughly right."""
    bands_cm1 = np.array([band.shift_cm1 for band in standard.bands])
    apart = np.abs(at_points(shift_cm1, peaks.position[:_SEED_PEAKS])[:, None] - bands_cm1)
    span = float(np.ptp(shift_cm1))
    seeds = np.argwhere(apart < _MAX_OFFSET_CM1)[: 2 * _GUESSES_GROWN].tolist()
    for distortion in _DISTORTIONS:
        doubt_cm1 = np.r_[30, span * np.array(distortion)]
        grown: set[tuple[int, int]] = set()
        for peak, band in seeds:
            if (peak, band) not in grown:
                match = _grow(peaks, standard, shift_cm1, doubt_cm1, [(peak, band)])
                grown.update(zip(match.peak[:2].tolist(), match.band[:2].tolist(), strict=True))
                yield match


def matches_anywhere(peaks: Peaks, standard: Standard, laser_nm: float) -> Iterator[Match]:
    """Candidate matches for bare pixels, in either order. Three pairs fix a parabola in wavelength."""
    bands_cm1 = np.array([band.shift_cm1 for band in standard.bands])
    strongest = np.argsort([-band.strength for band in standard.bands], kind="stable")[:_SEED_BANDS]
    by_position = np.argsort(peaks.position[:_SEED_PEAKS])
    if min(strongest.size, by_position.size) < 3:
        return
    peak_trios = np.array(list(combinations(by_position, 3)))
    band_trios = np.array(list(combinations(np.sort(strongest), 3)))
    band_trios = np.r_[band_trios, band_trios[:, ::-1]]

    laser_cm1 = 1e7 / laser_nm
    detector = np.linspace(-1, 1, peaks.counts.size)
    powers = np.vander(at_points(detector, peaks.position), 3, increasing=True)
    parabolas = np.einsum(
        "pij,bj->pbi", np.linalg.inv(powers[peak_trios]), 1e7 / (laser_cm1 - bands_cm1[band_trios])
    )
    middle, slope, bend = np.moveaxis(parabolas, -1, 0)
    low_cm1 = laser_cm1 - 1e7 / (middle - np.abs(slope) + bend)
    high_cm1 = laser_cm1 - 1e7 / (middle + np.abs(slope) + bend)
    span = high_cm1 - low_cm1
    plausible = (np.abs(bend) < 0.2 * np.abs(slope)) & (low_cm1 > -1500) & (span > 200) & (span < 5500)
    peak_trio, band_trio = np.nonzero(plausible)
    parabolas, span = parabolas[plausible], span[plausible]

    placed_cm1 = laser_cm1 - 1e7 / (parabolas @ powers[:20].T)
    nearest = np.searchsorted((bands_cm1[1:] + bands_cm1[:-1]) / 2, placed_cm1)
    miss = (placed_cm1 - bands_cm1[nearest]) / (0.003 * span[:, None])
    strength = np.array([band.strength for band in standard.bands])
    height = peaks.prominence[:20]
    agreement = (np.exp(-0.5 * miss**2) * strength[nearest] ** 0.25) @ np.minimum(height, height[2]) ** 0.25
    totals = np.r_[0, np.cumsum(np.sqrt(strength))]
    covered = [totals[np.searchsorted(bands_cm1, end[plausible])] for end in (low_cm1, high_cm1)]
    promise = agreement / (covered[1] - covered[0]) ** 0.25

    grown: list[set[tuple[int, int]]] = []
    for guess in np.argsort(-promise)[: 50 * _GUESSES_GROWN]:
        seed_peaks, seed_bands = peak_trios[peak_trio[guess]], band_trios[band_trio[guess]]
        pairs = list(zip(seed_peaks.tolist(), seed_bands.tolist(), strict=True))
        if any(known.issuperset(pairs) for known in grown):
            continue
        shift_cm1 = laser_cm1 - 1e7 / np.polyval(parabolas[guess, ::-1], detector)
        match = _grow(peaks, standard, shift_cm1, span[guess] * np.array([0.5, 0.3, 0.02, 0.003]), pairs)
        grown.append(set(zip(match.peak.tolist(), match.band.tolist(), strict=True)))
        yield match
        if len(grown) == _GUESSES_GROWN:
            return


def _grow(
    peaks: Peaks, standard: Standard, shift_cm1: Floats, doubt_cm1: Floats, seeds: list[tuple[int, int]]
) -> Match:
    """`doubt_cm1` is the prior standard deviation of each power of the axis's error, over the detector."""
    bands_cm1 = np.array([band.shift_cm1 for band in standard.bands])
    band_variance = np.array([0.8 if band.kind == "sharp" else 2.0 for band in standard.bands]) ** 2
    detector = np.linspace(-1, 1, shift_cm1.size)
    powers = np.vander(at_points(detector, peaks.position), doubt_cm1.size, increasing=True)
    apart = bands_cm1 - at_points(shift_cm1, peaks.position)[:, None]
    step_cm1 = cm1_per_point(shift_cm1, peaks.position)
    scatter = (step_cm1**2 * (0.15**2 + (0.06 * peaks.width) ** 2))[:, None] + band_variance
    # Chance is judged against the peaks at least as strong: it is easy to land near some ripple.
    log_density = np.log((np.arange(len(peaks)) + 2) / np.ptp(shift_cm1))[:, None]

    widest_cm1 = np.array([_WIDEST_CM1[band.kind] for band in standard.bands])
    log_density = np.where((peaks.width * step_cm1)[:, None] > widest_cm1, np.inf, log_density)

    mean, covariance = np.zeros(doubt_cm1.size), np.diag(doubt_cm1**2)
    taken = np.zeros(apart.shape, dtype=bool)
    pairs: list[tuple[int, int]] = []
    evidence = 0.0
    while True:
        miss = apart - (powers @ mean)[:, None]
        leverage = powers @ covariance
        variance = scatter + np.sum(leverage * powers, axis=1)[:, None]
        log_odds = -0.5 * (miss**2 / variance + np.log(2 * np.pi * variance)) - log_density
        log_odds[taken] = -np.inf
        if len(pairs) < len(seeds):
            peak, band = seeds[len(pairs)]
        else:
            peak, band = divmod(int(np.argmax(log_odds)), bands_cm1.size)
            if log_odds[peak, band] < 0:
                break
        evidence += log_odds[peak, band]
        gain = leverage[peak] / variance[peak, band]
        mean = mean + gain * miss[peak, band]
        covariance = covariance - np.outer(gain, leverage[peak])
        taken[peak] = taken[:, band] = True
        pairs.append((peak, band))
    matched_peaks, matched_bands = np.array(pairs).T
    return Match(matched_peaks, matched_bands, shift_cm1 + np.polyval(mean[::-1], detector), float(evidence))
