"""Choose among curves by how well each predicts a peak that it was not fitted to."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ramanlive.arrays import Bools, Floats
from ramanlive.errors import CalibrationError
from ramanlive.processing.calibration.curves import Anchors, Curve, Form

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
