"""Cells on glass: a mix of biochemical components that varies by class, patient and cell."""

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.simulators.materials import Bands, Spot

CLASSES = ("healthy", "low grade", "high grade")

# (shift, width, height). Positions mostly follow Meade et al., Anal. Bioanal. Chem. 387, 1717 (2007).
_COMPONENTS = {
    "protein": (
        (622, 9, 0.12), (643, 10, 0.13), (757, 12, 0.20), (830, 14, 0.16), (853, 16, 0.30), (936, 26, 0.28),
        (1003, 6, 1.00), (1032, 10, 0.26), (1127, 14, 0.20), (1206, 13, 0.20), (1250, 36, 0.42),
        (1270, 28, 0.30), (1338, 28, 0.44), (1452, 28, 0.78), (1555, 18, 0.12), (1611, 20, 0.22),
        (1662, 38, 0.85),
    ),
    "nucleic acid": (
        (727, 12, 0.22), (746, 12, 0.12), (786, 16, 0.52), (828, 18, 0.12), (1094, 22, 0.32),
        (1235, 24, 0.14), (1336, 20, 0.24), (1375, 16, 0.14), (1486, 16, 0.18), (1577, 16, 0.30),
    ),
    "lipid": (
        (718, 12, 0.10), (1065, 16, 0.16), (1082, 22, 0.12), (1130, 12, 0.12), (1267, 20, 0.14),
        (1302, 18, 0.36), (1439, 22, 0.50), (1657, 18, 0.30), (1738, 22, 0.08),
    ),
    "glycogen": (
        (480, 18, 0.36), (577, 16, 0.07), (855, 24, 0.14), (938, 22, 0.18), (1048, 22, 0.10),
        (1084, 22, 0.13), (1125, 20, 0.17), (1338, 28, 0.13), (1381, 24, 0.11),
    ),
    "carotenoid": ((1157, 14, 0.10), (1520, 18, 0.13)),
    # Under 785 nm light, glass luminesces near 1400 cm⁻¹ more strongly than it scatters.
    "glass": ((560, 170, 0.35), (790, 90, 0.08), (1095, 130, 0.30), (1390, 300, 1.00), (1850, 420, 0.25)),
}  # fmt: skip
_TABLE = np.array([band for bands in _COMPONENTS.values() for band in bands])
_BANDS = Bands(_TABLE[:, 0], _TABLE[:, 1])
_COMPONENT_OF_BAND = np.repeat(np.arange(len(_COMPONENTS)), [len(bands) for bands in _COMPONENTS.values()])
_IS_GLASS = np.equal(_COMPONENT_OF_BAND, len(_COMPONENTS) - 1)
_HEIGHTS = 700.0 * _TABLE[:, 2]

# Natural logarithms of amounts, in the order of _COMPONENTS. Nuclei grow and glycogen falls with grade.
_CLASS_MEAN = {
    "healthy": np.array([0.0, -0.30, 0.10, 0.10, 0.10, 0.0]),
    "low grade": np.array([0.0, -0.03, 0.16, -0.25, -0.10, 0.0]),
    "high grade": np.array([0.0, 0.22, -0.08, -0.55, -0.30, 0.0]),
}
_PATIENT_SD = np.array([0.03, 0.10, 0.10, 0.15, 0.22, 0.08])
_CELL_SD = np.array([0.02, 0.05, 0.06, 0.08, 0.12, 0.12])
_PATIENT_BAND_SD = 0.02
_CELL_BAND_SD = 0.015


def typical_makeup(label: str) -> Floats:
    """The log amount behind each band, for the average patient of a class."""
    return _CLASS_MEAN[label][_COMPONENT_OF_BAND]


def patient_makeup(label: str, rng: np.random.Generator) -> Floats:
    return typical_makeup(label) + _vary(_PATIENT_SD, _PATIENT_BAND_SD, rng)


def cell(label: str, makeup: Floats, rng: np.random.Generator) -> Spot:
    thickness = np.where(_IS_GLASS, 1.0, rng.lognormal(0.0, 0.15))
    heights = _HEIGHTS * thickness * np.exp(makeup + _vary(_CELL_SD, _CELL_BAND_SD, rng))
    return Spot(label, _BANDS, heights, 900.0 * rng.lognormal(0.0, 0.3), rng.normal(700.0, 120.0))


def clump(label: str, makeup: Floats, rng: np.random.Generator) -> Spot:
    """Cells on top of each other, with mucus that fluoresces."""
    one = cell(label, makeup, rng)
    return Spot("clump", _BANDS, one.heights * np.where(_IS_GLASS, 0.3, 2.0), 12 * one.fluorescence)


def debris(rng: np.random.Generator) -> Spot:
    return Spot("debris", _BANDS, _HEIGHTS * _IS_GLASS, 20_000.0 * rng.lognormal(0.0, 0.3))


def glass() -> Spot:
    return Spot("glass", _BANDS, 1.6 * _HEIGHTS * _IS_GLASS, fluorescence=80.0)


def lies_on_glass(spot: Spot) -> bool:
    return spot.bands is _BANDS


def _vary(component_sd: Floats, band_sd: float, rng: np.random.Generator) -> Floats:
    by_component = component_sd * rng.standard_normal(component_sd.size)
    return rng.normal(by_component[_COMPONENT_OF_BAND], band_sd)
