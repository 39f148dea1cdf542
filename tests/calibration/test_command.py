import numpy as np
import pytest
from calibration_spectra import MATERIALS, Instrument

from ramanlive import Spectra
from ramanlive.formats import write
from ramanlive.processing.calibration import CERTIFICATES, load_calibration

BENCH = Instrument(unit="nm")
TOLUENE = [521.7, 786.5, 1003.6, 1030.6, 1211.4, 1605.1]
SRM_2241 = CERTIFICATES["SRM 2241"].relative_intensity


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for sample in ("polystyrene", "toluene", "neon"):
        write(f"{sample}.csv", BENCH.measure(sample, frames=2).replace(laser_nm=None))
    write("glass.csv", BENCH.spectra(1e5 * SRM_2241(BENCH.true_cm1) * BENCH.response()))


@pytest.fixture
def calibrate(cli):
    return lambda arguments: cli("calibrate", *arguments.split(), "--laser-nm", 785)


def test_it_writes_the_file_and_reports_each_peak(calibrate):
    report = calibrate("polystyrene.csv --standard Polystyrene -o cal.json --json").json
    assert report["error_before_cm1"] > 2 > 0.2 > report["error_held_out_cm1"]
    assert len(report["peaks"]) == 8
    assert load_calibration("cal.json").error_after_cm1 == report["error_after_cm1"]
    text = calibrate("polystyrene.csv --standard polystyrene --lamp neon.csv -o cal.json").out
    assert all(word in text for word in ("1001.4", "neon", "held out", "laser line is at 785.0"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("toluene.csv --standard polystyrene", "not polystyrene"),
        ("polystyrene.csv --standard polystyrene --tolerance 0.0001", "past the tolerance"),
        ("polystyrene.csv --standard polystyrene --lamp toluene.csv", "neon"),
        ("polystyrene.csv --standard SRM2241 --calibration cal.json", "SRM 2241"),
        ("glass.csv --standard SRM2241", "--calibration cal.json"),
        ("missing.csv --standard polystyrene", "missing.csv"),
        ("polystyrene.csv", "--standard"),
        ("polystyrene.csv --peaks absent.txt", "absent.txt"),
    ],
)
def test_a_failed_run_keeps_the_last_good_file(calibrate, tmp_path, arguments, cause):
    calibrate("polystyrene.csv --standard polystyrene -o cal.json")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    outcome = calibrate(f"{arguments} -o cal.json --json")
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert cause in outcome.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_measurement_is_never_overwritten(calibrate):
    assert "named twice" in calibrate("polystyrene.csv --standard polystyrene -o polystyrene.csv").err


def test_peak_lists_inline_or_as_people_save_them(calibrate, tmp_path):
    expected = calibrate(f"toluene.csv --peaks {','.join(map(str, TOLUENE))} -o cal.json --json").json
    assert [peak["reference_cm1"] for peak in expected["peaks"]] == TOLUENE
    lines = "\r\n".join(map(str, TOLUENE))
    for text, encoding in [(lines, "utf-8-sig"), (f"Toluène\n\n{lines.replace('.', ',')}\n\n", "utf-16")]:
        (tmp_path / "peaks.txt").write_text(text, encoding)
        assert calibrate("toluene.csv --peaks peaks.txt -o cal.json --json").json == expected
    (tmp_path / "peaks.txt").write_text("521,16\n786,55\n")
    assert "line 1" in calibrate("toluene.csv --peaks peaks.txt -o cal.json").err


@pytest.mark.parametrize("glass", ["--standard SRM2241", "--curve certified.csv"])
def test_one_file_holds_both_halves_through_a_new_axis_calibration(calibrate, glass):
    shifts = np.arange(200.0, 2500, 20)
    write("certified.csv", Spectra(shifts, SRM_2241(shifts)))
    axis = "polystyrene.csv --standard polystyrene -o cal.json"
    assert calibrate(axis).code == 0
    assert "Intensity on" in calibrate(f"glass.csv {glass} --calibration cal.json -o cal.json").out
    assert "intensity calibration, which would be lost" in calibrate(axis).err
    assert calibrate(f"{axis} --calibration cal.json --json").json["intensity"]
    white = load_calibration("cal.json").apply(BENCH.spectra(BENCH.response()))
    np.testing.assert_allclose(white.shift_cm1, BENCH.true_cm1, atol=0.4)
    assert np.ptp(white.intensity) < 0.002 * white.intensity.mean()


def test_check_exits_1_once_the_axis_has_drifted(calibrate):
    calibrate("polystyrene.csv --standard polystyrene -o cal.json")
    assert calibrate("polystyrene.csv --standard polystyrene --check cal.json --json").json["passed"]
    write("later.csv", BENCH.measure({shift + 3: band for shift, band in MATERIALS["silicon"].items()}))
    outcome = calibrate("later.csv --standard silicon --check cal.json")
    assert outcome.code == 1
    assert "calibrate again" in outcome.out
