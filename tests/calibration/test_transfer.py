import numpy as np
import pytest
from cohorts import SHIFT_CM1, cohort, peaks
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d

from ramanlive import Spectra, read
from ramanlive.errors import CalibrationError
from ramanlive.formats import write
from ramanlive.models import TrainSettings, train
from ramanlive.processing import resample
from ramanlive.processing.calibration import fit_transfer, load_calibration

WIDE_CM1 = np.linspace(520, 1880, 700)


def standards(count=4, seed=0):
    random = np.random.default_rng(seed)
    bands = [[(centre, 5) for centre in random.uniform(580, 1820, 12)] for _ in range(count)]
    rows = [random.uniform(500, 5000, 12) @ peaks(each, WIDE_CM1) for each in bands]
    return Spectra(WIDE_CM1, rows + random.normal(100, 5, (count, WIDE_CM1.size)))


def on_second_instrument(spectra, brightness=1.0):
    """It reads 8 cm⁻¹ high and stretched, with a response that falls by half across the range."""
    t = (spectra.axis - 1200) / 600
    moved = CubicSpline(spectra.axis, spectra.intensity, axis=1)(spectra.axis - 8 - 2 * t)
    return spectra.replace(intensity=brightness * moved * np.exp(-0.4 * t + 0.1 * t**2))


def test_standards_carry_a_model_to_a_second_instrument():
    model = train(cohort(), TrainSettings(components=8))
    test = cohort(seed=1, axis=WIDE_CM1)
    elsewhere = on_second_instrument(test, brightness=7)
    transfer = fit_transfer(on_second_instrument(standards(), 0.3), standards())
    assert transfer.error_held_out < 0.05 < 0.5 < transfer.error_before

    def right(spectra):
        return np.mean([each.label for each in model.classify(spectra)] == test.columns["label"])

    assert right(elsewhere) < 0.5
    assert right(transfer.apply(elsewhere)) >= right(test) - 0.03 > 0.85


def test_a_sharper_instrument_is_blurred_and_its_cosmic_rays_are_not():
    sharp = standards()
    step_cm1 = WIDE_CM1[1] - WIDE_CM1[0]
    transfer = fit_transfer(sharp, sharp.replace(intensity=gaussian_filter1d(sharp.intensity, 4 / step_cm1)))
    assert transfer.blur_cm1 == pytest.approx(4, abs=0.2)
    cell = cohort(axis=WIDE_CM1)[:1]
    hit = cell.replace(intensity=cell.intensity + 5000 * (np.arange(WIDE_CM1.size) == 300))
    spike = (transfer.apply(hit).intensity - transfer.apply(cell).intensity)[0]
    assert np.flatnonzero(spike > 100).tolist() == [300]


@pytest.mark.parametrize(
    ("order", "fault"),
    [
        (np.roll(np.arange(10), 1), "pairs do not match"),
        (np.r_[:8, 9, 8], "pair (9|10) does not match"),
        (np.arange(9), "not 10 and 9"),
    ],
)
def test_pairs_out_of_order_are_refused(order, fault):
    with pytest.raises(CalibrationError, match=fault):
        fit_transfer(on_second_instrument(standards(10)), standards(10)[order])


def test_a_transfer_that_does_not_help_is_refused():
    with pytest.raises(CalibrationError, match="does not help"):
        fit_transfer(standards(), standards())


def test_two_measured_instruments(measured):
    def three_standards(folder):
        files = [next((measured / "standards" / folder).glob(f"{name}*")) for name in ("PST", "S0N", "nCAL")]
        grid = np.arange(200.0, 2000)
        return Spectra(grid, [resample(read(path), grid).intensity.mean(axis=0) for path in files])

    horiba, bwtek = three_standards("charisma_horiba785_fmnt"), three_standards("charisma_bwtek785_icv")
    transfer = fit_transfer(bwtek, horiba)
    assert transfer.error_held_out < 0.75 * transfer.error_before
    with pytest.raises(CalibrationError, match="do not match"):
        fit_transfer(bwtek, horiba[[1, 0, 2]])


def test_the_commands(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("here.csv", on_second_instrument(standards()))
    write("there.csv", standards())
    assert "held out" in cli("calibrate", "here.csv", "--transfer-to", "there.csv", "-o", "t.json").out
    assert load_calibration("t.json").pairs == 4
    assert cli("process", "here.csv", "--calibration", "t.json", "-o", "moved.csv").code == 0
    moved, wanted = (resample(each, SHIFT_CM1).intensity for each in (read("moved.csv"), standards()))
    assert np.corrcoef(moved.ravel(), wanted.ravel())[0, 1] > 0.999
