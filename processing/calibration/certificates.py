"""Certified emission curves of luminescent glasses, from NIST's certificates."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.errors import InputError
from ramanlive.spectra import Spectra


@dataclass(frozen=True, slots=True)
class Certificate:
    """`relative_intensity` maps shifts inside `range_cm1` to the true spectrum, on any scale."""

    name: str
    laser_nm: float | None
    range_cm1: tuple[float, float]
    relative_intensity: Callable[[Floats], Floats]

    @classmethod
    def from_curve(cls, curve: Spectra, name: str = "own curve") -> Self:
        """A tabulated curve: one spectrum of certified intensities against shift."""
        if len(curve) != 1 or curve.axis_unit != "cm-1":
            raise InputError("a certified curve is one column of intensities against Raman shift in cm⁻¹")
        values = curve.intensity[0]
        if not (np.isfinite(values).all() and values.min() >= 0 and values.max() > 0):
            raise InputError(
                "a certified curve holds no negative, missing or infinite value, and is not all zero"
            )
        ends = (float(curve.axis[0]), float(curve.axis[-1]))
        return cls(name, curve.laser_nm, ends, lambda shift_cm1: np.interp(shift_cm1, curve.axis, values))


def _polynomial(*coefficients: float) -> Callable[[Floats], Floats]:
    return lambda shift_cm1: np.asarray(np.polyval(coefficients[::-1], shift_cm1))


def _log_normal(
    height: float, width: float, asymmetry: float, top_cm1: float, slope: float, level: float
) -> Callable[[Floats], Floats]:
    def curve(shift_cm1: Floats) -> Floats:
        stretched = np.log1p((shift_cm1 - top_cm1) * (asymmetry**2 - 1) / (width * asymmetry))
        return np.asarray(
            height * np.exp2(-((stretched / np.log(asymmetry)) ** 2)) + slope * shift_cm1 + level
        )

    return curve


# fmt: off
CERTIFICATES: dict[str, Certificate] = {certificate.name: certificate for certificate in (
    Certificate("SRM 2241", 785, (200, 3500),
                _polynomial(9.71937e-2, 2.28325e-4, -5.86762e-8, 2.16023e-10, -9.77171e-14, 1.15596e-17)),
    Certificate("SRM 2242a", 532, (150, 4000),
                _log_normal(0.99747, 3100.6, 1.1573, 2972.1, -3.7168e-6, 1.2864e-2)),
    # Its certified range was not at hand, so it gets the range that the other three share.
    Certificate("SRM 2245", 633, (200, 3000),
                _log_normal(0.95071, 1657.7, 0.95207, 1960.0, 1.8981e-5, 1.1698e-2)),
    Certificate("SRM 2246a", 830, (110, 3000),
                _log_normal(1.0178, 3082.3, 0.98252, 2353.1, -1.1825e-7, -1.75e-2)),
)}
# fmt: on


def names_a_glass(name: str) -> bool:
    return _glass_number(name) is not None


def find_certificate(certificate: str | Certificate | Spectra) -> Certificate:
    """By name ("SRM 2241", "srm2241", "2241"), or from a tabulated curve."""
    if isinstance(certificate, Certificate):
        return certificate
    if isinstance(certificate, Spectra):
        return Certificate.from_curve(certificate)
    try:
        return CERTIFICATES[f"SRM {_glass_number(certificate)}"]
    except KeyError:
        raise InputError(
            f"no certificate for {certificate!r}: use one of {', '.join(CERTIFICATES)} or your own curve"
        ) from None


def _glass_number(name: str) -> str | None:
    found = re.fullmatch(r"(?:nist)?(?:srm)?(\d{4}[a-z]?)", re.sub(r"[\s_-]", "", name.lower()))
    return found[1] if found else None
