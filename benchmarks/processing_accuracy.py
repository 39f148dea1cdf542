"""How well the despiker and EMSC do on measured spectra.

uv run python benchmarks/processing_accuracy.py DATA_FOLDER
"""

import numpy as np
from scipy.signal import find_peaks

from ramanlive import Spectra
from ramanlive.processing import Recipe

# Pixel heights relative to the tallest, by width at the base.
SHAPES = {
    "flat": lambda width, rng: np.ones(width),
    "pointed": lambda width, rng: np.array([[1], [1, 0.5], [0.5, 1, 0.5], [0.4, 1, 0.8, 0.3]][width - 1]),
    "random": lambda width, rng: (heights := rng.uniform(0.05, 1, width)) / heights.max(),
}


def despike(intensity):
    spectra = Spectra(np.arange(intensity.shape[1]), intensity)
    return Recipe.from_names("despike").fit(spectra).apply(spectra, details=True)


def noise_of(intensity):
    """Standard deviation per row, from the median size of the steps between neighbours."""
    steps = np.diff(intensity, axis=-1)
    return 1.4826 * np.median(np.abs(steps - np.median(steps, axis=-1, keepdims=True)), axis=-1) / np.sqrt(2)


def share_removed(clean, width, shape, heights, *, at_edge=False, count=600, seed=0):
    """Plant one spike per spectrum. It counts as removed if under a fifth of its height is left."""
    rng = np.random.default_rng(seed)
    rows = clean[rng.integers(len(clean), size=count)]
    last = rows.shape[1] - width
    starts = rng.choice([0, 1, last - 1, last], count) if at_edge else rng.integers(0, last + 1, count)
    peaks = noise_of(rows) * np.exp(rng.uniform(*np.log(heights), count))
    spikes = np.zeros_like(rows)
    for spike, start, peak in zip(spikes, starts, peaks, strict=True):
        spike[start : start + width] = peak * SHAPES[shape](width, rng)
    left = np.where(spikes > 0, despike(rows + spikes).intensity - rows, 0).max(axis=1)
    return np.mean(left < peaks / 5)


def bands_of(y):
    """Positions and heights of the bands that are 10 times the noise and 3 or more pixels wide."""
    tops, found = find_peaks(y, prominence=10 * noise_of(y), width=3, wlen=101)
    return tops, found["prominences"], found["widths"]
