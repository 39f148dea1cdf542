"""Generated cohorts and bad spectra for the model tests. They do not use the simulator."""

import numpy as np

from ramanlive import Spectra

SHIFT_CM1 = np.linspace(600, 1800, 400)
CLASSES = ("benign", "high", "low")
BANDS = [(727, 9), (786, 8), (853, 10), (936, 12), (1003, 5), (1090, 16), (1250, 22), (1336, 16), (1448, 14)]
BANDS += [(1577, 11), (1657, 18)]
HEIGHTS = np.array([0.2, 0.5, 0.3, 0.3, 0.8, 0.4, 0.6, 0.6, 1.0, 0.3, 0.9])
# Each class after the first raises one band: 786, then 1336.
MARKERS = (None, 1, 7, 3)


def peaks(centres_and_widths, axis=SHIFT_CM1):
    return np.array([1 / (1 + ((axis - centre) / width) ** 2) for centre, width in centres_and_widths])


def fluorescence(random, count, axis=SHIFT_CM1):
    centres, widths = random.uniform(400, 2000, (count, 1)), random.uniform(400, 900, (count, 1))
    return np.exp(-0.5 * ((axis - centres) / widths) ** 2)


def cohort(seed=0, groups=18, each=8, classes=CLASSES, effect=0.5, noise=0.02, axis=SHIFT_CM1, prefix="P"):
    """Each group has one class, and its own band heights. The `dose` column is the 786 band's height."""
    random = np.random.default_rng(seed)
    group = np.repeat(np.arange(groups), each)
    code = group % len(classes)
    heights = HEIGHTS * random.lognormal(0, 0.07, (groups, len(BANDS)))[group]
    heights *= random.lognormal(0, 0.04, heights.shape)
    for index in range(1, len(classes)):
        heights[code == index, MARKERS[index]] *= 1 + effect
    signal = heights @ peaks(BANDS, axis) + 4 * fluorescence(random, len(group), axis)
    counts = 1000 * random.lognormal(0, 0.2, (len(group), 1)) * signal
    columns = {
        "label": np.array(classes)[code],
        "group": np.array([f"{prefix}atient-{seed}-{number}" for number in group]),
        "dose": heights[:, 1] / np.linalg.norm(heights, axis=1),
    }
    return Spectra(axis, counts + random.normal(0, 1000 * noise, counts.shape), columns=columns)


def with_columns(spectra, **columns):
    """None removes a column."""
    merged = spectra.columns | columns
    return spectra.replace(columns={name: values for name, values in merged.items() if values is not None})


def bad_spectra(good, seed=0):
    """name -> rows that no model of `good` may give a class, each at many noise levels."""
    random, axis = np.random.default_rng(seed), good.axis
    polystyrene = [(621, 3), (796, 5), (1001, 2.5), (1032, 3), (1155, 4), (1451, 8), (1583, 4), (1602, 4)]
    clean = {
        "polystyrene": [0.16, 0.1, 1, 0.27, 0.13, 0.08, 0.12, 0.28] @ peaks(polystyrene, axis),
        "calcite": [0.1, 1] @ peaks([(712, 3), (1086, 2.5)], axis),
        "glass": [0.4, 1, 0.6] @ peaks([(790, 40), (1095, 55), (1380, 90)], axis),
        "fluorescence": fluorescence(random, 40, axis),
        "reversed": good.intensity[:40, ::-1],
        "inverted": -good.intensity[:40],
        "ramp": axis,
    }
    bad = {}
    for name, rows in clean.items():
        rows = np.atleast_2d(rows)
        levels = np.ptp(rows, axis=1)[:, None] * np.array([0, *np.logspace(-6, 0, 13)])[:, None, None]
        bad[name] = (rows + levels * random.normal(size=(14, *rows.shape))).reshape(-1, len(axis))
    white = random.normal(size=(100, len(axis)))
    lit = good.intensity[:40]
    return bad | {
        "noise": 1500 + 10 * white,
        "drift": white.cumsum(axis=1),
        "zeros": np.zeros((1, len(axis))),
        "clipped": np.minimum(lit, np.quantile(lit, 0.9, axis=1, keepdims=True)),
    }
