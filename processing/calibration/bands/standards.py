"""Reference materials and their bands.

Certified shifts are those of ASTM E1840, but for calcite (CWA 18133) and silicon (the customary value).
Strengths and uncertified bands are rough: they serve to recognise a material, never to fit an axis.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, Self

from ramanlive.errors import InputError
from ramanlive.spectra import vacuum_wavenumber_cm1

MAX_BANDS = 200


@dataclass(frozen=True, slots=True)
class CertifiedBand:
    """A `sharp` band is trusted most, a `broad` one less, and an `uncertified` one is not fitted."""

    shift_cm1: float
    strength: float = 1.0
    kind: Literal["sharp", "broad", "uncertified"] = "sharp"


@dataclass(frozen=True, slots=True)
class Standard:
    """Bands in ascending order. If `complete`, they and their strengths describe the whole spectrum."""

    name: str
    bands: tuple[CertifiedBand, ...]
    complete: bool = True
    is_lamp: bool = False

    @classmethod
    def from_peaks(cls, shifts_cm1: Iterable[float], name: str = "the listed standard") -> Self:
        """A standard of your own. List its strongest bands; the spectrum may hold others."""
        shifts = sorted(map(float, shifts_cm1))
        if not 1 <= len(shifts) <= MAX_BANDS:
            raise InputError(f"a peak list needs 1 to {MAX_BANDS} shifts, not {len(shifts)}")
        for shift in shifts:
            if not 0 < shift < 6000:
                raise InputError(f"the peak list holds {shift:g}: give Raman shifts between 0 and 6000 cm⁻¹")
        for low, high in pairwise(shifts):
            if high - low < 0.5:
                raise InputError(f"the peak list holds {low:g} twice")
        return cls(name, tuple(CertifiedBand(shift) for shift in shifts), complete=False)

    @property
    def peaks_cm1(self) -> tuple[float, ...]:
        """The certified shifts."""
        return tuple(band.shift_cm1 for band in self.bands if band.kind != "uncertified")


def _standard(
    name: str, sharp: dict[float, float], broad: dict[float, float], uncertified: dict[float, float]
) -> Standard:
    bands = [CertifiedBand(*item, "sharp") for item in sharp.items()]
    bands += [CertifiedBand(*item, "broad") for item in broad.items()]
    bands += [CertifiedBand(*item, "uncertified") for item in uncertified.items()]
    return Standard(name, tuple(sorted(bands, key=lambda band: band.shift_cm1)))


def _silicon(name: str, shift_cm1: float) -> Standard:
    return _standard(name, {shift_cm1: 100}, {}, {302: 3, 945: 4, 975: 4})


# fmt: off
STANDARDS: dict[str, Standard] = {standard.name: standard for standard in (
    _standard(
        "paracetamol",
        {329.2: 20, 390.9: 35, 465.1: 15, 504.0: 14, 651.6: 45, 710.8: 15, 797.2: 50, 834.5: 14, 857.9: 100,
         968.7: 17, 1105.5: 11, 1168.5: 60, 1236.8: 70, 1278.5: 40, 1323.9: 90, 1371.5: 40, 1561.6: 35,
         1648.4: 65},
        {213.3: 25, 1515.1: 8, 2931.1: 30, 3064.6: 30, 3102.4: 20, 3326.6: 8},
        {413: 3, 604: 7, 627: 10, 1017: 6, 1257: 20, 1446: 8, 1610: 70, 1619: 60},
    ),
    _standard(
        "polystyrene",
        {620.9: 16, 1001.4: 100, 1031.8: 27, 1155.3: 13, 1583.1: 12, 1602.3: 28},
        {795.8: 10, 1450.5: 8, 2852.4: 9, 2904.5: 13, 3054.3: 32},
        {222: 8, 405: 3, 760: 5, 841: 2, 906: 2, 1070: 2, 1183: 13, 1198: 13, 1305: 3, 1329: 4, 2976: 4,
         3002: 4, 3163: 2, 3202: 2},
    ),
    _standard(
        "cyclohexane",
        {384.1: 2, 426.3: 3, 801.3: 100, 1028.3: 20, 1157.6: 6, 1266.4: 17, 1444.4: 15, 2852.9: 100},
        {2664.4: 8, 2923.8: 60, 2938.3: 65},
        {1347: 2, 1466: 2, 2633: 3, 2698: 3, 2890: 10},
    ),
    _standard(
        "benzonitrile",
        {460.9: 18, 548.5: 8, 751.3: 10, 767.1: 10, 1000.7: 100, 1026.6: 13, 1177.9: 20, 1192.6: 22,
         1598.9: 42, 2229.4: 80},
        {3072.3: 30},
        {172: 15, 381: 2, 625: 7, 1162: 5, 1448: 1, 1492: 2, 3148: 2, 3197: 2},
    ),
    _standard(
        "naphthalene",
        {513.8: 35, 763.8: 60, 1021.6: 30, 1147.2: 7, 1382.2: 100, 1464.5: 18, 1576.6: 17},
        {3056.4: 30},
        {393: 5, 1168: 3, 1244: 3, 1445: 4, 1628: 3, 3005: 4},
    ),
    _standard(
        "acetonitrile",
        {919.0: 25, 2253.7: 70, 2292.6: 8},
        {378.5: 15, 2940.8: 100},
        {750: 1, 1374: 9, 1415: 3, 1448: 3, 2732: 3, 2848: 2, 2887: 2, 3003: 12},
    ),
    _standard(
        "calcite",
        {711.95: 10, 1085.91: 100, 1435.22: 2, 1748.91: 2},
        {155.21: 12, 281.26: 28},
        {},
    ),
    _silicon("silicon", 520.7),
)}
# fmt: on

_OTHER_NAMES = {"acetaminophen": "paracetamol", "4-acetamidophenol": "paracetamol", "tylenol": "paracetamol"}


def find_standard(standard: str | Standard) -> Standard:
    """By name. Wafers differ a little, so silicon can carry its own value: "silicon:520.45"."""
    if isinstance(standard, Standard):
        return standard
    name = standard.strip().lower()
    if own_value := re.fullmatch(r"silicon:(5[12]\d(?:\.\d+)?)", name):
        return _silicon(name, float(own_value[1]))
    if name == "neon":
        raise InputError(
            "a lamp alone cannot place the laser line: calibrate on a Raman standard, "
            "and add the neon spectrum as the lamp (--lamp)"
        )
    try:
        return STANDARDS[_OTHER_NAMES.get(name, name)]
    except KeyError:
        raise InputError(f"unknown standard {standard!r}: use one of {', '.join(STANDARDS)}") from None


# Neon lines: NIST wavelengths in air, in nm, each with a rough strength in a small glow lamp.
# fmt: off
_LINES_NM = {
    540.0562: 2, 556.2766: 0.1, 565.6659: 0.2, 571.9225: 0.1, 574.8298: 0.4, 576.4419: 2, 580.4450: 0.3,
    582.0156: 1.3, 585.2488: 100, 587.2828: 0.8, 588.1895: 15, 590.2462: 0.6, 594.4834: 28, 596.5471: 0.5,
    597.5534: 8, 598.7907: 0.3, 602.9997: 8, 607.4338: 28, 609.6163: 40, 612.8450: 2, 614.3063: 70,
    616.3594: 22, 618.2146: 0.3, 621.7281: 17, 626.6495: 43, 630.4789: 18, 633.4428: 48, 638.2991: 65,
    640.2248: 110, 650.6528: 60, 653.2882: 23, 659.8953: 28, 667.8277: 48, 671.7043: 28, 692.9467: 35,
    702.4050: 2, 703.2413: 70, 705.9108: 0.6, 717.3938: 6, 724.5166: 28, 748.8871: 2, 753.5774: 2,
    754.4044: 1, 794.3180: 0.3, 808.2458: 0.1, 811.8550: 0.05, 813.6406: 0.2, 830.0325: 0.7, 836.5746: 0.1,
    837.7607: 4, 841.8427: 0.55, 846.3357: 0.08, 849.5359: 2.4, 854.4695: 0.03, 857.1354: 0.05,
    859.1258: 0.45, 863.4647: 0.7, 865.4383: 0.9, 870.4112: 0.08, 877.1658: 0.2, 878.0623: 1, 878.3754: 0.7,
    885.3867: 0.4, 891.9501: 0.1, 898.8556: 0.03, 914.8672: 0.1, 920.1759: 0.08, 927.5519: 0.01,
    930.0853: 0.05, 932.6507: 0.04, 937.3308: 0.01, 942.5380: 0.03, 945.9211: 0.02, 948.6682: 0.02,
    953.4164: 0.03, 954.7405: 0.015, 966.5420: 0.04,
}
# Lines that show in a lamp's spectrum, placed only well enough to be recognised.
_UNCERTIFIED_NM = {743.89: 7, 747.24: 0.3, 826.7: 0.15, 868.1: 0.35, 886.55: 0.25}
# fmt: on


def neon_lines(laser_nm: float) -> Standard:
    """The lines that a Raman spectrometer on this laser could see, at their apparent shifts."""
    laser_cm1 = vacuum_wavenumber_cm1(laser_nm)
    bands = [
        CertifiedBand(
            float(laser_cm1 - vacuum_wavenumber_cm1(nm)),
            strength,
            "sharp" if nm in _LINES_NM else "uncertified",
        )
        for nm, strength in sorted((_LINES_NM | _UNCERTIFIED_NM).items())
    ]
    return Standard("neon", tuple(band for band in bands if -300 < band.shift_cm1 < 4500), is_lamp=True)
