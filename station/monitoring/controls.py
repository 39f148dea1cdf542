"""The chart of a control sample: its signal, its bands' position and the model's score, run by run."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import mean, stdev
from typing import Literal

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.models import Model
from ramanlive.station.measurement import Measurement, as_given_to, as_spectra, diagnose
from ramanlive.station.monitoring.westgard import broken_rules
from ramanlive.station.replies.bench import Alarm
from ramanlive.station.replies.monitoring import ControlChart, ControlPoint, ControlSeries
from ramanlive.station.store.monitoring import ControlRun

MIN_BASELINE_RUNS, BASELINE_RUNS = 10, 20
_BACKGROUND_CM1, _SMOOTHING_CM1 = 100, 2
_LEAST_SHARE_ALIKE = 0.3
# Runs made in one sitting agree more closely than matters, and limits from them would reject any other day.
_MIN_SD = {"Signal": 2.0, "Band position": 0.25}


def control_chart(
    control: str, runs: Sequence[ControlRun], measurements: Sequence[Measurement], model: Model | None
) -> ControlChart:
    found = _against_first(measurements).T.tolist()
    signal, position = ([None if math.isnan(value) else value for value in values] for values in found)
    series = [
        _series("Signal", "% of the first run", runs, signal),
        _series("Band position", "cm⁻¹", runs, position),
    ]
    if model:
        scores = [_score(model, measurement) for measurement in measurements]
        # The model refuses a control such as polystyrene every time, and that is no fault.
        if None not in scores[:1]:
            unit = model.score_map["axes"][0] if model.info.classes else model.info.target
            series.append(_series("Model's score", unit, runs, scores))
    return ControlChart(control=control, series=series)


def control_alarm(chart: ControlChart) -> Alarm | None:
    faults = [
        f"{series.name.lower()} ({', '.join(series.points[-1].rules)})"
        for series in chart.series
        if series.points[-1].state == "rejected"
    ]
    message = (
        f"The last run of the control “{chart.control}” is out of its limits in {' and '.join(faults)}. "
        "Check the sample, focus, laser power and calibration, then run the control again."
    )
    return Alarm(code="control", message=message) if faults else None


def _against_first(measurements: Sequence[Measurement]) -> Floats:
    """Each run's bands as a multiple of the first run's, per unit of light, and how far they have moved.

    NaN for another sample, which would otherwise widen the limits that the first runs set.
    """
    from scipy.ndimage import gaussian_filter1d

    spectra = [as_spectra([replace(each, intensity=None)]) for each in measurements]
    grid_cm1 = np.arange(spectra[0].axis[0], spectra[0].axis[-1])
    rows = np.array([np.interp(grid_cm1, each.axis, each.intensity[0]) for each in spectra])
    # A spectrometer that measures from a template may tell neither.
    rows /= [
        [(each.details.get("exposure_s") or 1) * (each.details.get("power_mw") or 1)] for each in measurements
    ]
    bands = gaussian_filter1d(rows, _SMOOTHING_CM1) - gaussian_filter1d(rows, _BACKGROUND_CM1 / 4)
    first = np.c_[bands[0], -np.gradient(bands[0])]
    size, slope = fit = np.linalg.lstsq(first, bands.T)[0]
    explained = np.square(first @ fit).sum(axis=0) > _LEAST_SHARE_ALIKE * np.square(bands).sum(axis=1)
    return np.where(
        (explained & (size > 0))[:, None], np.c_[100 * size, slope / np.maximum(size, 0.01)], np.nan
    )


def _score(model: Model, measurement: Measurement) -> float | None:
    """Where it lies along the first discriminant: a probability would sit at 1 and show nothing."""
    (diagnosis,) = diagnose([measurement], model)
    if diagnosis.outcome == "refused" or diagnosis.quantity:
        return diagnosis.quantity.value if diagnosis.quantity else None
    position = model.inspect(as_given_to(model, [measurement])).positions[0]
    return position[0] if position else None


def _series(
    name: str, unit: str, runs: Sequence[ControlRun], values: Sequence[float | None]
) -> ControlSeries:
    """Each run is judged by the limits of the runs before it. A rejected run never widens them."""
    baseline: list[float] = []
    judged: list[float] = []
    points = []
    centre = sd = None
    for run, value in zip(runs, values, strict=True):
        state: Literal["baseline", "accepted", "warning", "rejected"] = "baseline"
        rules = []
        if value is None:
            state, rules = "rejected", ["unlike" if name in _MIN_SD else "refused"]
        elif centre is not None and sd:
            judged.append(value)
            rules = broken_rules([(each - centre) / sd for each in judged[-10:]])
            state = "rejected" if len(rules) > 1 else "warning" if rules else "accepted"
        points.append(ControlPoint(scan_id=run.scan_id, at=run.at, value=value, state=state, rules=rules))
        if value is not None and state != "rejected" and len(baseline) < BASELINE_RUNS:
            baseline.append(value)
            if len(baseline) >= MIN_BASELINE_RUNS:
                centre, sd = mean(baseline), max(stdev(baseline), _MIN_SD.get(name, 0))
    return ControlSeries(name=name, unit=unit, mean=centre, sd=sd, points=points)
