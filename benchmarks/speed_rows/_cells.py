"""Generated cell spectra: bands on fluorescence, with shot noise and the odd cosmic ray."""

import numpy as np

from ramanlive import Spectra

_CENTRES_CM1 = np.array([622, 727, 786, 853, 936, 1003, 1090, 1250, 1336, 1448, 1577, 1657])
_HALF_WIDTHS_CM1 = np.array([6, 8, 8, 10, 12, 4, 16, 22, 16, 14, 11, 18])
_HEIGHTS = np.array([0.1, 0.2, 0.5, 0.3, 0.3, 0.8, 0.4, 0.6, 0.6, 1.0, 0.3, 0.9])


def cells(count: int, points: int = 1024, *, seed: int = 0, offset_cm1: float = 0.0) -> Spectra:
    """Three classes, ten spectra to a patient. `offset_cm1` moves the points, as a new calibration does."""
    random = np.random.default_rng(seed)
    axis = np.linspace(400, 1800, points) + offset_cm1
    patient = np.arange(count) // 10
    heights = _HEIGHTS * random.lognormal(0, 0.07, (patient[-1] + 1, _HEIGHTS.size))[patient]
    heights *= random.lognormal(0, 0.05, heights.shape)
    heights[:, 2] *= 1 + 0.25 * (patient % 3)
    bands = 1 / (1 + ((axis - _CENTRES_CM1[:, None]) / _HALF_WIDTHS_CM1[:, None]) ** 2)
    glow = np.exp(-0.5 * ((axis - np.array([[500], [1100], [1700]])) / 600) ** 2)
    counts = random.poisson(800 * heights @ bands + random.uniform(500, 2000, (count, 3)) @ glow).astype(
        float
    )
    hit = np.flatnonzero(random.random(count) < 0.1)
    counts[hit, random.integers(points, size=hit.size)] += random.integers(2000, 20000, hit.size)
    label = np.array(["healthy", "low grade", "high grade"])[patient % 3]
    return Spectra(axis, counts, columns={"label": label, "group": np.char.add("P", patient.astype(str))})
