import json
from pathlib import Path

import numpy as np
import pytest
from calibration_spectra import Instrument

from ramanlive import InputError, Spectra
from ramanlive.processing.calibration import Calibration, calibrate, load_calibration

BENCH = Instrument()
VERSION_1 = Path(__file__).with_name("format_version_1.json")


def cropped(spectra, points):
    return spectra.replace(axis=spectra.axis[points], intensity=spectra.intensity[:, points])


@pytest.fixture(scope="module")
def calibrations():
    return {
        unit: calibrate(BENCH.but(unit=unit).measure("paracetamol"), "paracetamol")
        for unit in ("cm-1", "nm", "pixel")
    }


@pytest.mark.parametrize("unit", ["cm-1", "nm", "pixel"])
def test_only_the_axis_changes_however_the_file_is_cropped(calibrations, unit):
    cells = BENCH.but(unit=unit).measure("cell", frames=2).replace(columns={"label": ["a", "b"]})
    for points in (slice(None), slice(200, 900)):
        part = cropped(cells, points)
        result = calibrations[unit].apply(part.replace(axis=part.axis.round(2)))
        np.testing.assert_allclose(result.shift_cm1, BENCH.true_cm1[points], atol=0.3)
        np.testing.assert_array_equal(result.intensity, part.intensity)
        assert list(result.columns["label"]) == ["a", "b"]


@pytest.mark.parametrize("unit", ["cm-1", "nm"])
def test_spectra_may_reach_past_the_standards_file(unit):
    instrument = BENCH.but(unit=unit)
    calibration = calibrate(cropped(instrument.measure("polystyrene"), slice(100, 900)), "polystyrene")
    np.testing.assert_allclose(calibration.apply(instrument.measure("cell")).axis, BENCH.true_cm1, atol=0.4)


@pytest.mark.parametrize(
    ("unit", "other"),
    [
        ("cm-1", {"unit": "nm"}),
        ("cm-1", {"unit": "pixel"}),
        ("cm-1", {"pixels": 2048}),
        ("cm-1", {"low_cm1": 400, "high_cm1": 2000}),
        ("nm", {"unit": "nm", "laser_nm": 532}),
        ("pixel", {"unit": "cm-1"}),
        ("pixel", {"unit": "pixel", "pixels": 512}),
        ("pixel", {"unit": "pixel", "pixels": 2048}),
        ("pixel", {"unit": "pixel", "laser_nm": 532}),
    ],
    ids=str,
)
def test_another_detector_unit_or_laser_is_refused(calibrations, unit, other):
    with pytest.raises(InputError, match="the calibration"):
        calibrations[unit].apply(BENCH.but(**other).measure("cell"))


def test_spectra_are_not_calibrated_twice(calibrations):
    with pytest.raises(InputError, match="raw spectra"):
        calibrations["cm-1"].apply(calibrations["cm-1"].apply(BENCH.measure("cell")))


def test_a_calibration_survives_its_file(calibrations, tmp_path):
    (tmp_path / "cal.json").write_text(calibrations["nm"].model_dump_json())
    assert load_calibration(tmp_path / "cal.json") == calibrations["nm"]


def test_format_version_1_still_opens_and_applies():
    stored = json.loads(VERSION_1.read_text())
    calibration = load_calibration(VERSION_1)
    assert isinstance(calibration, Calibration)
    assert calibration.peaks
    assert calibration.lamp_lines
    result = calibration.apply(Spectra.on_axis(stored["axis"], "pixel", np.ones(len(stored["axis"]))))
    np.testing.assert_array_equal(result.shift_cm1, stored["intensity"]["shift_cm1"])
    np.testing.assert_array_equal(result.intensity[0], stored["intensity"]["factor"])


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda text: text.replace('"format_version":1', '"format_version":2,"new":0'), "version 2.*upgrade"),
        (lambda text: text[:500], "not a whole calibration"),
        (lambda text: "[1, 2]", "not a whole calibration"),
        (lambda text: text.replace('"axis":[0.0,', '"axis":[5.5,'), "folds back"),
        (lambda text: text.replace('"factor":[', '"factor":[-'), "positive factor"),
    ],
)
def test_a_newer_or_damaged_file_is_refused(tmp_path, edit, cause):
    (tmp_path / "cal.json").write_text(edit(VERSION_1.read_text()))
    with pytest.raises(InputError, match=cause):
        load_calibration(tmp_path / "cal.json")
