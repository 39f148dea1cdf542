"""The curves that can map a detector's axis to Raman shift, and how each behaves past its outer peaks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.polynomial.polynomial import polyval

from ramanlive.arrays import Bools, Floats

# Half the detector's length over the focal length: its usual value and spread, for when peaks say little.
_USUAL_FIELD = 0.12
_FIELD_SPREAD = 0.1


@dataclass(frozen=True, slots=True)
class Anchors:
    """Peaks at `x`, on the axis to calibrate, that should read `shift_cm1` give or take `sigma_cm1`."""

    x: Floats
    shift_cm1: Floats
    sigma_cm1: Floats
    from_lamp: Bools

    def __len__(self) -> int:
        return self.x.size

    def __getitem__(self, keep: Bools) -> "Anchors":
        return Anchors(self.x[keep], self.shift_cm1[keep], self.sigma_cm1[keep], self.from_lamp[keep])


@dataclass(frozen=True, slots=True)
class Curve:
    """`laser_error_cm1` is how far all lamp lines lie off, because their shifts assume a laser line."""

    shift_cm1: Callable[[Floats], Floats]
    laser_error_cm1: float

    def errors_cm1(self, anchors: Anchors) -> Floats:
        return self.shift_cm1(anchors.x) + self.laser_error_cm1 * anchors.from_lamp - anchors.shift_cm1


@dataclass(frozen=True, slots=True)
class Form:
    name: str
    parameters: int
    fit: Callable[[Anchors], Curve]
    handicap: float = 1.0


def corrections() -> list[Form]:
    """Forms for an axis already in approximate cm⁻¹, simplest first."""
    names = ("unchanged", "offset", "linear", "quadratic", "cubic")
    return [Form(name, terms, partial(_correction, terms)) for terms, name in enumerate(names)]


def dispersions(pixels: Floats, laser_nm: float) -> list[Form]:
    """Forms for bare pixels, simplest first. A polynomial must be clearly better than the physics."""
    scaled = _scaler(pixels)
    grating = partial(_best_grating, scaled, 1e7 / laser_nm)
    return [
        Form("linear", 2, partial(_polynomial, scaled, 2)),
        Form("grating", 3, grating),
        Form("quadratic", 3, partial(_bounded_polynomial, scaled, 3, grating), handicap=2),
        Form("cubic", 4, partial(_bounded_polynomial, scaled, 4, grating), handicap=2),
    ]


def _scaler(x: Floats) -> Callable[[Floats], Floats]:
    middle, half = (x.max() + x.min()) / 2, np.ptp(x) / 2 or 1.0
    return lambda values: (values - middle) / half


def _solve(design: Floats, target_cm1: Floats, anchors: Anchors) -> tuple[Floats, float]:
    weight = 1 / anchors.sigma_cm1
    weighted = np.column_stack([design, anchors.from_lamp]) * weight[:, None]
    solution = np.linalg.lstsq(weighted, target_cm1 * weight)[0]
    return np.asarray(solution[:-1], dtype=np.float64), float(solution[-1])


def _correction(terms: int, anchors: Anchors) -> Curve:
    scaled = _scaler(anchors.x)
    design = np.vander(scaled(anchors.x), terms, increasing=True)
    inner, laser_error = _solve(design, anchors.shift_cm1 - anchors.x, anchors)
    outer = _solve(design[:, :3], anchors.shift_cm1 - anchors.x, anchors)[0] if terms > 3 else inner

    def shift_cm1(x: Floats) -> Floats:
        if not terms:
            return x
        # Past the outer peaks the correction follows a parabola at most, and soon levels off.
        within = np.clip(scaled(x), -1, 1)
        beyond = within + np.tanh(scaled(x) - within)
        return np.asarray(x + polyval(within, inner) + polyval(beyond, outer) - polyval(within, outer))

    return Curve(shift_cm1, laser_error)


def _polynomial(scaled: Callable[[Floats], Floats], terms: int, anchors: Anchors) -> Curve:
    design = np.vander(scaled(anchors.x), terms, increasing=True)
    coefficients, laser_error = _solve(design, anchors.shift_cm1, anchors)
    return Curve(lambda x: np.asarray(polyval(scaled(x), coefficients)), laser_error)


def _bounded_polynomial(
    scaled: Callable[[Floats], Floats], terms: int, fit_outer: Callable[[Anchors], Curve], anchors: Anchors
) -> Curve:
    """A polynomial between the outer peaks, continued past them by another curve."""
    inner, outer = _polynomial(scaled, terms, anchors), fit_outer(anchors)

    def shift_cm1(x: Floats) -> Floats:
        within = np.clip(x, anchors.x.min(), anchors.x.max())
        return inner.shift_cm1(within) + outer.shift_cm1(x) - outer.shift_cm1(within)

    return Curve(shift_cm1, inner.laser_error_cm1)


def _grating(scaled: Callable[[Floats], Floats], laser_cm1: float, field: float, anchors: Anchors) -> Curve:
    """The grating equation, λ = d (sin α + sin(β + θ)), is linear in 1, sin θ and cos θ.

    θ is the angle from the middle of a flat detector, whose ends lie at tan θ = ±`field`.
    """

    def terms(x: Floats) -> Floats:
        angle = np.arctan(field * scaled(x))
        return np.column_stack([np.ones_like(x), np.sin(angle) / field, (1 - np.cos(angle)) / field**2])

    scattered_cm1 = laser_cm1 - anchors.shift_cm1
    # Scaled so that each residual in wavelength counts as the shift that it amounts to.
    coefficients, laser_error = _solve(terms(anchors.x) * scattered_cm1[:, None] ** 2, scattered_cm1, anchors)
    return Curve(lambda x: laser_cm1 - 1 / (terms(x) @ coefficients), laser_error)


def _best_grating(scaled: Callable[[Floats], Floats], laser_cm1: float, anchors: Anchors) -> Curve:
    from scipy.optimize import minimize_scalar

    def misfit(field: float) -> float:
        errors = _grating(scaled, laser_cm1, field, anchors).errors_cm1(anchors) / anchors.sigma_cm1
        return float(errors @ errors) + ((field - _USUAL_FIELD) / _FIELD_SPREAD) ** 2

    field = minimize_scalar(misfit, bounds=(0.01, 0.5), options={"xatol": 1e-3}).x
    return _grating(scaled, laser_cm1, field, anchors)
