"""What each material emits.

These tables are the simulator's own, so that an error in the calibration's tables cannot cancel out.
Positions are published values (ASTM E1840, CWA 18133, NIST); heights and widths are only plausible.
"""

from dataclasses import dataclass

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.spectra import vacuum_wavenumber_cm1


@dataclass(frozen=True, eq=False)
class Bands:
    """Positions in cm⁻¹: Raman shifts, or absolute wavenumbers for a lamp, which needs no laser."""

    centre_cm1: Floats
    fwhm_cm1: Floats
    is_lamp: bool = False


@dataclass(eq=False)
class Spot:
    """What lies in the focus. Heights are in electrons per mJ, or per second for a lamp.

    `dose_mj` is the light that it has received, which bleaches its fluorescence.
    """

    name: str
    bands: Bands
    heights: Floats
    fluorescence: float = 0.0
    fluorescence_peak_cm1: float = 700.0
    srm_2241: float = 0.0
    dose_mj: float = 0.0


# shift: relative height. Only bands near the spectrograph's range are listed.
_STANDARDS: dict[str, dict[float, float]] = {
    "polystyrene": {
        620.9: 16, 795.8: 10, 1001.4: 100, 1031.8: 27, 1155.3: 13, 1182.0: 9, 1200.0: 11, 1450.5: 8,
        1583.1: 12, 1602.3: 28,
    },
    "paracetamol": {
        213.3: 22, 329.2: 20, 390.9: 33, 465.1: 14, 504.0: 15, 651.6: 42, 710.8: 20, 797.2: 55, 834.5: 19,
        857.9: 92, 968.7: 13, 1105.5: 8, 1168.5: 66, 1236.8: 72, 1278.5: 40, 1323.9: 100, 1371.5: 36,
        1515.1: 10, 1561.6: 36, 1609.5: 70, 1618.5: 55, 1648.4: 68,
    },
    "cyclohexane": {384.1: 4, 426.3: 6, 801.3: 100, 1028.3: 24, 1157.6: 7, 1266.4: 20, 1444.4: 18},
    "benzonitrile": {
        460.9: 22, 548.5: 9, 751.3: 9, 767.1: 12, 1000.7: 100, 1026.6: 14, 1177.9: 22, 1192.6: 24, 1598.9: 44,
    },
    "naphthalene": {513.8: 34, 763.8: 62, 1021.6: 26, 1147.2: 7, 1382.2: 100, 1464.5: 17, 1576.6: 18},
    "toluene/acetonitrile": {
        378.5: 10, 521.7: 12, 786.5: 48, 919.0: 13, 1003.6: 100, 1030.6: 24, 1211.4: 19, 1605.1: 8,
    },
    "sulfur": {153.8: 62, 219.1: 100, 473.2: 72},
    "silicon": {520.45: 100},
    "calcite": {155.21: 9, 281.26: 28, 711.95: 11, 1085.91: 100, 1435.22: 3, 1748.91: 2},
}  # fmt: skip

# air wavelength in nm: relative height
_NEON = {
    808.2458: 6, 811.8550: 4, 813.6406: 17, 830.0325: 30, 836.5746: 5, 837.7607: 100, 841.8427: 26,
    846.3357: 4, 849.5359: 69, 854.4695: 2, 857.1354: 3, 859.1258: 41, 863.4647: 35, 865.4383: 64,
    870.4112: 3, 877.1658: 10, 878.0623: 57, 878.3754: 43, 885.3867: 27, 891.9501: 6, 898.8556: 2,
    914.8672: 12, 920.1759: 9, 927.5519: 2,
}  # fmt: skip

SRM_2241_POLYNOMIAL = (9.71937e-2, 2.28325e-4, -5.86762e-8, 2.16023e-10, -9.77171e-14, 1.15596e-17)


def _standard(name: str, table: dict[float, float]) -> Spot:
    bands = Bands(np.array(list(table)), np.full(len(table), 4.0))
    return Spot(name, bands, 140.0 * np.array(list(table.values())), fluorescence=60.0)


_NEON_LINES = Bands(vacuum_wavenumber_cm1(list(_NEON)), np.zeros(len(_NEON)), is_lamp=True)

REFERENCES = {name: _standard(name, table) for name, table in _STANDARDS.items()} | {
    "neon": Spot("neon", _NEON_LINES, 8000.0 * np.array(list(_NEON.values()))),
    "SRM 2241": Spot("SRM 2241", Bands(np.empty(0), np.empty(0)), np.empty(0), srm_2241=30000.0),
}
