"""Spectra that no model of cells or body fluids may give a class, on a cohort's own axis."""

from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ramanlive import Spectra, read

MEASURED = {
    "polystyrene": ("charisma_*/PST*", "wasatch_785/polystyrene.csv"),
    "calcite": ("charisma_*/nCAL*", "wasatch_785/calcium carbonate.csv"),
    "bare glass": ("glass_background/*",),
    "other chemicals": ("wasatch_785/ace*", "wasatch_785/cyclohexane.csv", "charisma_*/S0N*"),
}
# Rough likenesses, as (centre, half width, height) of Lorentzian bands.
CONTAMINANTS = {
    "paraffin": [(1063, 4, 0.6), (1133, 4, 0.5), (1296, 4, 1), (1441, 9, 0.9)],
    "polystyrene": [(621, 3, 0.16), (1001, 3, 1), (1032, 3, 0.27), (1602, 5, 0.28)],
    "ethanol": [(883, 6, 1), (1052, 8, 0.3), (1096, 8, 0.3), (1454, 9, 0.4)],
    "glass": [(790, 40, 0.4), (1095, 55, 1), (1380, 90, 0.6)],
}
MEASURED_CONTAMINANTS = (
    *(
        f"wasatch_785/{name}.csv"
        for name in ("acetaminophen", "acetonitrile", "cyclohexane", "calcium carbonate", "polystyrene")
    ),
    "glass_background/glass_slide_background.txt",
)
NOISE_OF_HEIGHT = (0, 1e-5, 1e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1)


def bad_spectra(good: Spectra, range_cm1: tuple[float, float], standards: Path) -> dict[str, np.ndarray]:
    """Each kind at ten noise levels, and at random scales from 1e-6 to 1e6.

    Measured spectra are continued flat where they fall short, so that none is refused just for its range.
    """
    random, axis = np.random.default_rng(0), good.axis
    inside = (axis >= range_cm1[0]) & (axis <= range_cm1[1])
    cells = good.intensity[random.permutation(len(good))[:40]]
    clean = {}
    for name, patterns in MEASURED.items():
        files = [read(path) for pattern in patterns for path in sorted(standards.glob(pattern))]
        clean[name] = np.resize(
            [np.interp(axis, file.shift_cm1, file.intensity[0]) for file in files], cells.shape
        )
    centres, widths = random.uniform(200, 2200, (40, 1)), random.uniform(150, 900, (40, 1))
    clean["fluorescence"] = np.exp(-0.5 * ((axis - centres) / widths) ** 2)
    clean["own background"] = gaussian_filter1d(cells, 100 / np.diff(axis[inside]).mean(), mode="nearest")
    clean["reversed"] = cells[:, ::-1]
    clean["reversed in range"] = cells.copy()
    clean["reversed in range"][:, inside] = cells[:, inside][:, ::-1]
    bad = {}
    for name, rows in clean.items():
        spread = np.ptp(rows[:, inside], axis=1, keepdims=True)
        bad[name] = np.vstack([random.normal(rows, level * spread) for level in NOISE_OF_HEIGHT])
    white = random.normal(size=(400, len(axis)))
    bad["noise"] = np.vstack([white, 100 + white, gaussian_filter1d(white, 3), white.cumsum(axis=1)])
    bad["zeros"] = np.vstack([np.zeros(len(axis)), np.ones(len(axis))])
    # Fewer than four points at the top are no sign of clipping.
    levels = np.minimum([0.5, 0.8, 0.95, 0.98], 1 - 4 / inside.sum())
    tops = np.quantile(cells[:, inside], levels, axis=1, keepdims=True)
    bad["clipped"] = np.vstack(np.minimum(cells, tops))
    return {name: rows * 10 ** random.uniform(-6, 6, (len(rows), 1)) for name, rows in bad.items()}


def contaminant_spectra(axis: np.ndarray, range_cm1: tuple[float, float], standards: Path) -> list:
    """Four generated ones, six measured ones, and eight of up to six random bands, each about 1 high."""
    random, inside = np.random.default_rng(11), (axis >= range_cm1[0]) & (axis <= range_cm1[1])
    bands = list(CONTAMINANTS.values())
    for count in random.integers(1, 7, 8):
        widths, tops = np.exp(random.uniform(np.log(3), np.log(25), count)), random.uniform(0.2, 1, count)
        bands.append(list(zip(random.uniform(*range_cm1, count), widths, tops / tops.max(), strict=True)))
    found = [sum(top / (1 + ((axis - centre) / width) ** 2) for centre, width, top in own) for own in bands]
    for path in MEASURED_CONTAMINANTS:
        file = read(standards / path)
        measured = np.interp(axis, file.shift_cm1, file.intensity[0])
        found.append((measured - measured[inside].min()) / np.ptp(measured[inside]))
    return found


def band_heights(good: Spectra, range_cm1: tuple[float, float]) -> np.ndarray:
    """Each spectrum's, as a column."""
    axis, rows = good.axis, good.intensity
    inside = (axis >= range_cm1[0]) & (axis <= range_cm1[1])
    bands, background = (gaussian_filter1d(rows, width / np.diff(axis[inside]).mean()) for width in (5, 80))
    return np.ptp((bands - background)[:, inside], axis=1, keepdims=True)
