"""Generated spectra for the processing tests, and one configured example of every step."""

import numpy as np

from ramanlive import Spectra
from ramanlive.processing import Recipe
from ramanlive.processing.steps import STEPS

AXIS = np.linspace(400, 1800, 701)
NOISE = 10.0


def lorentzian(centre_cm1, width_cm1, axis=AXIS):
    return 1 / (1 + (2 * (axis - centre_cm1) / width_cm1) ** 2)


def bands(axis=AXIS):
    table = [(786, 16, 300), (1004, 10, 800), (1250, 50, 400), (1450, 30, 700), (1660, 40, 600)]
    return sum(height * lorentzian(centre, width, axis) for centre, width, height in table)


def glass(axis=AXIS):
    return 2000 * np.exp(-0.5 * ((axis - 1380) / 70) ** 2) + 500 * np.exp(-0.5 * ((axis - 800) / 40) ** 2)


def cells(count=30, axis=AXIS, noise=NOISE, seed=0):
    random = np.random.default_rng(seed)
    glow = random.uniform(2000, 4000, (count, 1)) * np.exp(-axis / 1500)
    signal = random.uniform(0.7, 1.3, (count, 1)) * bands(axis)
    return Spectra(axis, signal + glow + random.normal(0, noise, (count, axis.size)))


def run(steps, spectra, grid=None):
    recipe = Recipe.from_names(steps) if isinstance(steps, str) else Recipe(steps=steps)
    return recipe.fit(spectra, grid).apply(spectra, details=True)


def codes(processed):
    return {row: reasons[0].code for row, reasons in processed.reasons.items()}


_SETTINGS = {
    "resample": {"spacing_cm1": 3},
    "crop": {"low_cm1": 600, "high_cm1": 1700},
    "exclude": {"low_cm1": 1100, "high_cm1": 1200},
    "pca": {"components": 3},
    "pybaselines": {"method": "snip", "settings": {"max_half_window": 20}},
    "emsc": {"interferents": [Spectra(AXIS, glass())]},
    "pds": {
        "source": cells(4, seed=1),
        "target": cells(4, seed=1).replace(intensity=2 * cells(4, seed=1).intensity + 5),
    },
}
EXAMPLES = {name: step(**_SETTINGS.get(name, {})) for name, step in STEPS.items()}
