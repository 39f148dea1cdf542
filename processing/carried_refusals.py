"""Refusals that travel with a processed table, since processing can hide their cause."""

import numpy as np

from ramanlive.arrays import Bools, Floats
from ramanlive.reasons import Reason
from ramanlive.spectra import Spectra

CODE_COLUMN, SPAN_COLUMN = "refused", "refused_cm1"
LOCAL_CODES = ("saturated", "range_not_covered")
_CODES = (*LOCAL_CODES, "not_finite", "no_signal", "substrate_only", "unsteady", "bad_dark")
# Smoothing carries a fault about this far.
_SPREAD_CM1 = 20.0


def carried_reasons(spectra: Spectra, grid_cm1: Floats) -> dict[int, Reason]:
    """The rows that `process` or a station refused, less those whose fault lies outside the grid's range."""
    if CODE_COLUMN not in spectra.columns:
        return {}
    codes, spans = spectra.columns[CODE_COLUMN].astype(str), spectra.columns.get(SPAN_COLUMN)
    reasons = {}
    for row in np.flatnonzero(np.isin(codes, _CODES)).tolist():
        low, high = parse_span("" if spans is None else str(spans[row]))
        if not (high < grid_cm1[0] or low > grid_cm1[-1]):
            reasons[row] = Reason(
                codes.item(row), "The spectrum was refused when it was processed. Measure it again."
            )
    return reasons


def parse_span(text: str) -> tuple[float, float]:
    """From "110 to 240". Anything else is the whole spectrum."""
    try:
        low, high = map(float, text.split(" to "))
    except ValueError:
        return -np.inf, np.inf
    return low, high


def span_text(low_cm1: float, high_cm1: float) -> str:
    return f"{low_cm1:.0f} to {high_cm1:.0f}" if np.isfinite([low_cm1, high_cm1]).all() else ""


def fault_span(spectra: Spectra, row: int, grid_cm1: Floats) -> tuple[float, float]:
    """The shifts that enclose all of a row's clipped or filled-in points within the grid's range."""
    inside = (spectra.axis >= grid_cm1[0]) & (spectra.axis <= grid_cm1[-1])
    suspect = unmeasured_points(spectra.intensity[row, inside])
    if spectra.saturated is not None:
        suspect |= spectra.saturated[row, inside]
    shifts = spectra.axis[inside][suspect]
    return (shifts[0] - _SPREAD_CM1, shifts[-1] + _SPREAD_CM1) if shifts.size else (-np.inf, np.inf)


def unmeasured_points(y: Floats) -> Bools:
    """Points that share the top level, or lie in a run of five without noise."""
    if y.size < 5:
        return np.ones(y.size, dtype=bool)
    top, bends = y == y.max(), np.abs(np.diff(y, 2))
    quiet = bends <= np.quantile(bends, 0.75) / 50
    starts = quiet[:-2] & quiet[1:-1] & quiet[2:]
    return np.asarray((top & (top.sum() > 1)) | (np.convolve(starts, np.ones(5)) > 0))
