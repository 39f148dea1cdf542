import numpy as np
import pytest
from calibration_spectra import MATERIALS, Instrument
from hypothesis import given, settings
from hypothesis import strategies as st

from ramanlive import InputError
from ramanlive.errors import CalibrationError
from ramanlive.processing.calibration import STANDARDS, Standard, calibrate, check_drift
from ramanlive.spectra import shift_from_wavelength

BENCH = Instrument()
WIDE = Instrument(laser_nm=532, pixels=2048, low_cm1=120, high_cm1=3400)
BARE = BENCH.but(unit="pixel")


def true_errors(calibration, instrument):
    """Against the truth, inside the valid range."""
    low, high = calibration.valid_range_cm1
    truth = instrument.true_cm1
    return np.abs(calibration.shift_cm1 - truth)[(truth > low - 2) & (truth < high + 2)]


@pytest.mark.parametrize("standard", STANDARDS)
def test_each_standard_corrects_an_approximate_axis(standard):
    calibration = calibrate(WIDE.measure(standard), standard)
    assert calibration.error_before_cm1 > 2
    assert true_errors(calibration, WIDE).mean() < 0.2


@pytest.mark.parametrize(
    "changes",
    [
        {"unit": "nm", "laser_error_nm": 0.4},
        {"offset_px": 10},
        {"offset_px": -45, "stretch_px": 4},
        {"stretch_px": 25},
        {"fluorescence": 30},
        {"clip": 0.4},
        {"spikes": 6},
        {"signal_to_noise": 150},
        {"slit_px": 1.3},
        {"slit_px": 9},
        {"low_cm1": 900, "high_cm1": 1700},
        {"pixels": 8192, "slit_px": 30},
        {"unit": "pixel"},
        {"unit": "pixel", "reverse": True, "spikes": 3, "fluorescence": 5},
        {"unit": "pixel", "laser_nm": 633, "low_cm1": -100, "high_cm1": 3600, "pixels": 2048},
    ],
    ids=str,
)
@pytest.mark.parametrize("standard", ["polystyrene", "paracetamol"])
def test_awkward_instruments_calibrate(standard, changes):
    instrument = BENCH.but(**changes)
    calibration = calibrate(instrument.measure(standard), standard)
    assert true_errors(calibration, instrument).mean() < 0.35


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from(["cm-1", "nm", "pixel"]))
def test_any_instrument_is_calibrated_rightly_or_refused(seed, unit):
    rng = np.random.default_rng(seed)
    instrument = Instrument.random(rng, unit)
    spectra = instrument.measure("polystyrene", rng)
    try:
        calibration = calibrate(spectra, "polystyrene")
    except CalibrationError:
        return
    assert true_errors(calibration, instrument).mean() < calibration.tolerance_cm1
    assert calibration.apply(spectra).axis.size == instrument.pixels
    assert unit == "pixel" or calibration.error_after_cm1 <= calibration.error_before_cm1


def test_bare_pixels_need_no_laser_wavelength():
    calibration = calibrate(BARE.measure("paracetamol").replace(laser_nm=None), "paracetamol")
    assert calibration.error_before_cm1 is None
    assert true_errors(calibration, BARE).mean() < 0.2


def test_reversed_pixels_come_out_ascending_with_their_counts():
    spectra = BARE.but(reverse=True).measure("polystyrene")
    result = calibrate(spectra, "polystyrene").apply(spectra)
    assert result.shift_cm1[np.argmax(result.intensity)] == pytest.approx(1001.4, abs=1)


@pytest.mark.parametrize("sample", [*MATERIALS, "neon", "random"])
def test_every_other_sample_is_refused(sample):
    spectra = WIDE.measure(sample)
    for standard in set(STANDARDS) - {sample}:
        with pytest.raises(CalibrationError):
            calibrate(spectra, standard)


@pytest.mark.parametrize("sample", ["cell", "toluene", "benzonitrile", "neon", "glass", "blank"])
def test_other_samples_are_refused_on_bare_pixels(sample):
    for standard in ("polystyrene", "paracetamol", "silicon"):
        with pytest.raises(CalibrationError):
            calibrate(BARE.measure(sample), standard)


def test_a_hump_is_not_silicon():
    with pytest.raises(CalibrationError):
        calibrate(BENCH.measure({522: (100, 110)}), "silicon")


def test_a_cosmic_ray_is_not_silicon():
    spectra = BENCH.measure("blank")
    spectra.intensity[0, np.searchsorted(spectra.axis, 520) + np.arange(3)] += [3000, 9000, 4000]
    with pytest.raises(CalibrationError, match="none of the bands"):
        calibrate(spectra, "silicon")


@pytest.mark.parametrize(("value", "cause"), [(0, "blank"), (65535, "blank"), (np.nan, "NaN")])
def test_empty_frames_are_refused(value, cause):
    with pytest.raises(CalibrationError, match=cause):
        calibrate(BENCH.spectra(np.full(BENCH.pixels, value)), "polystyrene")


def test_a_right_axis_is_left_alone():
    spectra = BENCH.but(offset_px=0, stretch_px=0).measure("polystyrene")
    np.testing.assert_allclose(calibrate(spectra, "polystyrene").shift_cm1, spectra.axis, atol=0.05)


def test_a_bent_axis_gets_a_cubic_that_is_not_extrapolated():
    spectra = WIDE.but(offset_px=0, stretch_px=0).measure(
        {shift: band for shift, band in MATERIALS["paracetamol"].items() if shift < 2000}
    )
    bend = 3 * np.clip((spectra.axis - 930) / 720, -1.05, 1.05) ** 3
    calibration = calibrate(spectra.replace(axis=spectra.axis + bend), "paracetamol")
    assert calibration.fit == "cubic"
    assert true_errors(calibration, WIDE).max() < 0.3
    # Extrapolated, this cubic would be 120 cm⁻¹ off at the end of the detector.
    assert np.abs(calibration.shift_cm1 - WIDE.true_cm1).max() < bend.max()


def test_silicon_fixes_an_offset_only_and_takes_its_own_value():
    spectra = BENCH.measure("silicon")
    customary, own = calibrate(spectra, "Silicon"), calibrate(spectra, "silicon:520.45")
    assert (customary.fit, customary.error_held_out_cm1) == ("offset", None)
    np.testing.assert_allclose(np.subtract(customary.shift_cm1, own.shift_cm1), 0.25)


def test_a_missing_band_is_tolerated():
    table = {shift: band for shift, band in MATERIALS["paracetamol"].items() if shift != 1168.5}
    calibration = calibrate(BARE.measure(table), "paracetamol")
    assert 1168.5 not in [peak.reference_cm1 for peak in calibration.peaks]
    assert true_errors(calibration, BARE).max() < 0.4


def test_a_misplaced_band_is_reported_and_not_used():
    table = {1171.3 if shift == 1168.5 else shift: band for shift, band in MATERIALS["paracetamol"].items()}
    calibration = calibrate(BENCH.measure(table), "paracetamol")
    assert [peak.reference_cm1 for peak in calibration.peaks if not peak.used] == [1168.5]
    assert true_errors(calibration, BENCH).max() < 0.2


def test_the_held_out_error_is_reported_and_held_to_the_tolerance():
    rng = np.random.default_rng(1)
    spectra = BENCH.measure({at + rng.normal(0, 0.7): band for at, band in MATERIALS["paracetamol"].items()})
    calibration = calibrate(spectra, "paracetamol")
    sharp = [peak for peak in calibration.peaks if peak.sharp and peak.used]
    held_out = np.mean([abs(peak.held_out_cm1 - peak.reference_cm1) for peak in sharp])
    assert calibration.error_held_out_cm1 == pytest.approx(held_out)
    assert 0.3 < calibration.error_after_cm1 < held_out
    with pytest.raises(CalibrationError, match="past the tolerance"):
        calibrate(spectra, "paracetamol", tolerance_cm1=(calibration.error_after_cm1 + held_out) / 2)


@pytest.mark.parametrize("instrument", [BENCH, BARE], ids=["cm-1", "pixel"])
def test_an_own_peak_list_serves_as_a_standard(instrument):
    toluene = Standard.from_peaks([1605.1, 521.7, 786.5, 1003.6, 1030.6, 1211.4, 1380, 622])
    assert true_errors(calibrate(instrument.measure("toluene"), toluene), instrument).mean() < 0.2
    for other in ("cell", "paracetamol", "naphthalene"):
        with pytest.raises(CalibrationError):
            calibrate(instrument.measure(other), toluene)


@pytest.mark.parametrize(
    ("instrument", "standard"),
    [
        (BARE.but(laser_error_nm=0.3), "polystyrene"),
        (WIDE.but(unit="pixel", reverse=True, laser_error_nm=-0.8), "silicon"),
        (WIDE.but(unit="nm", clip=0.5, laser_error_nm=0.2), "acetonitrile"),
        (WIDE.but(unit="pixel", slit_px=1.5), "calcite"),
    ],
)
def test_a_lamp_gives_the_dispersion_and_the_standard_the_laser_line(instrument, standard):
    calibration = calibrate(instrument.measure(standard), standard, lamp=instrument.measure("neon"))
    assert true_errors(calibration, instrument).mean() < 0.2
    assert np.ptp(calibration.valid_range_cm1) > 1200
    true_nm = instrument.laser_nm + instrument.laser_error_nm
    assert calibration.measured_laser_nm == pytest.approx(true_nm, abs=0.02)


def test_a_lamp_doublet_of_swapped_heights_is_not_swapped():
    instrument = WIDE.but(unit="pixel")
    lamp = instrument.measure("neon")
    weak, strong = shift_from_wavelength(np.array([616.3594, 614.3063]), 532)
    for line_cm1, gain in ((weak, 3), (strong, 0.3)):
        lamp.intensity[:, np.abs(instrument.true_cm1 - line_cm1) < 20] *= gain
    calibration = calibrate(instrument.measure("silicon"), "silicon", lamp=lamp)
    assert max(abs(line.after_cm1 - line.reference_cm1) for line in calibration.lamp_lines) < 0.3
    assert true_errors(calibration, instrument).max() < 0.3


def test_a_wrong_lamp_spectrum_is_refused():
    sample = BARE.measure("polystyrene")
    with pytest.raises(CalibrationError, match="neon"):
        calibrate(sample, "polystyrene", lamp=BARE.measure("paracetamol"))
    with pytest.raises(InputError, match="lamp's spectrum"):
        calibrate(sample, "polystyrene", lamp=BARE.but(pixels=2048).measure("neon"))


@pytest.mark.parametrize(
    ("spectra", "arguments", "cause"),
    [
        (BENCH.measure("polystyrene"), {"standard": "teflon"}, "use one of paracetamol"),
        (BENCH.measure("neon"), {"standard": "neon"}, "lamp alone"),
        (BENCH.measure("silicon"), {"standard": "silicon", "tolerance_cm1": np.nan}, "positive"),
        (
            BENCH.but(unit="nm").measure("silicon").replace(laser_nm=None),
            {"standard": "silicon"},
            "--laser-nm",
        ),
        (BENCH.but(pixels=10).measure("silicon"), {"standard": "silicon"}, "32 points"),
        (BARE.measure("polystyrene").replace(axis_unit="cm-1"), {"standard": "polystyrene"}, "--axis-unit"),
    ],
)
def test_bad_input_names_its_cause(spectra, arguments, cause):
    with pytest.raises(InputError, match=cause):
        calibrate(spectra, **arguments)


@pytest.mark.parametrize("instrument", [BENCH, BARE.but(reverse=True)], ids=["cm-1", "reversed pixels"])
def test_a_drift_of_3_cm1_fails_the_check(instrument):
    calibration = calibrate(instrument.measure("paracetamol"), "paracetamol")
    assert check_drift(instrument.measure("silicon"), "silicon", calibration).passed
    drifted = instrument.measure({shift + 3: band for shift, band in MATERIALS["polystyrene"].items()})
    drift = check_drift(drifted, "polystyrene", calibration)
    assert not drift.passed
    assert drift.offset_cm1 == pytest.approx(3, abs=0.15)
