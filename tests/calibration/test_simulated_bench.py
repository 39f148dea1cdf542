import math

import numpy as np
import pytest
from calibration_checks import measure_on_bench as measure

from ramanlive.errors import CalibrationError
from ramanlive.processing.calibration import calibrate, check_drift
from ramanlive.simulators import SimulatedBench


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("standard", ["polystyrene", "paracetamol"])
def test_the_axis_is_within_0_2_of_the_truth(standard, seed):
    bench = SimulatedBench(seed, math.inf)
    spectra = measure(bench, standard)
    calibration = calibrate(spectra, standard)
    truth = bench.truth.shift_cm1
    error = np.abs(calibration.apply(spectra).shift_cm1 - truth)
    low, high = calibration.valid_range_cm1
    assert calibration.error_before_cm1 > 1.5
    assert error[(truth >= low) & (truth <= high)].max() <= 0.2
    assert error.mean() <= 0.2
    assert error.max() < 1


@pytest.mark.parametrize("sample", ["healthy", "high grade", "glass", "paracetamol", "benzonitrile", "neon"])
def test_other_samples_are_not_taken_for_polystyrene(sample):
    with pytest.raises(CalibrationError):
        calibrate(measure(SimulatedBench(0, math.inf), sample), "polystyrene")


def test_the_drift_of_a_month_is_measured_and_fails():
    bench = SimulatedBench(1, math.inf)
    calibration = calibrate(measure(bench, "polystyrene"), "polystyrene")
    assert check_drift(measure(bench, "paracetamol"), "paracetamol", calibration).passed
    before = bench.truth.shift_cm1
    bench.clock.skip_to(30 * 86_400)
    drift = check_drift(measure(bench, "polystyrene"), "polystyrene", calibration)
    assert not drift.passed
    assert drift.offset_cm1 == pytest.approx(np.median(before - bench.truth.shift_cm1), abs=0.2)
