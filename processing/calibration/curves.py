"""The curves that can map a detector's axis to Raman shift, and how each behaves past its outer peaks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.polynomial.polynomial import polyval

from ramanlive.arrays import Bools, Floats
from ramanlive.errors import CalibrationError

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


# Among few peaks a small win is luck, so each parameter must earn this, divided by the number of peaks.
_PARAMETER_COST = 2.5
# A peak that the others place this far off is unconfirmed, even if the curve can bend to meet it.
_UNCONFIRMED_CM1 = 10.0
_OUTLIER_SIGMAS = 4.0


@dataclass(frozen=True, slots=True)
class Fit:
    """`held_out_cm1` is each anchor's error under the curve fitted without it; NaN if it has no peer."""

    name: str
    curve: Curve
    used: Bools
    held_out_cm1: Floats


def choose_fit(anchors: Anchors, forms: list[Form], acceptable: Callable[[Curve, Bools], bool]) -> Fit:
    """The best acceptable curve. Up to a fifth of the anchors may be set aside as gross outliers."""
    used = np.ones(len(anchors), dtype=bool)
    while True:
        fit = _best_form(anchors, used, forms, acceptable)
        misfit = np.abs(fit.curve.errors_cm1(anchors)) / anchors.sigma_cm1
        worst = np.argmax(misfit * used)
        gross = misfit[worst] > _OUTLIER_SIGMAS * max(1, np.median(misfit[used]))
        if not gross:
            surprise = np.nan_to_num(np.abs(fit.held_out_cm1)) * used
            worst = np.argmax(surprise)
            gross = surprise[worst] > _UNCONFIRMED_CM1
        peers = np.sum(used & (anchors.from_lamp == anchors.from_lamp[worst]))
        if not gross or peers < 5 or np.sum(~used) >= len(anchors) // 5:
            return fit
        used[worst] = False


def _best_form(
    anchors: Anchors, used: Bools, forms: list[Form], acceptable: Callable[[Curve, Bools], bool]
) -> Fit:
    kept = anchors[used]
    spare = len(kept) - int(kept.from_lamp.any()) - 1
    best, best_error = None, np.inf
    for form in forms:
        # One spare peak lets a curve be tested at all; bending an axis needs a second.
        needs_two = best is not None and form.parameters > 2
        if form.parameters > max(1, spare - needs_two):
            continue
        curve = form.fit(kept)
        if not acceptable(curve, used):
            continue
        fitted = curve.errors_cm1(anchors)
        held_out = fitted.copy()
        held_out[used] = _held_out_cm1(form, kept)
        misfit = np.where(np.isnan(held_out), fitted, held_out) / anchors.sigma_cm1
        cost = form.handicap * (1 + _PARAMETER_COST / len(kept)) ** form.parameters
        error = cost * float(np.linalg.norm(misfit[used]))
        if error < best_error:
            best, best_error = Fit(form.name, curve, used.copy(), held_out), error
    if best is None:
        raise CalibrationError("every fit folds the axis back on itself: the peaks are too few or misplaced")
    return best


def _held_out_cm1(form: Form, anchors: Anchors) -> Floats:
    errors = np.full(len(anchors), np.nan)
    for index in range(len(anchors)):
        left_out = np.arange(len(anchors)) == index
        others = anchors[~left_out]
        if not others.from_lamp.all():
            errors[index] = form.fit(others).errors_cm1(anchors[left_out])[0]
    return errors
