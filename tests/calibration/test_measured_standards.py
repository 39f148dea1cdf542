import numpy as np
import pytest
from calibration_checks import (
    calcite_pairs,
    lamp_pairs,
    material_of,
    sharp_band_error_cm1,
    standard_files,
    top_cm1,
)

from ramanlive import read
from ramanlive.errors import CalibrationError
from ramanlive.processing.calibration import STANDARDS, calibrate, calibrate_intensity, check_blank


@pytest.mark.parametrize(("standard", "at_least"), [("polystyrene", 8), ("paracetamol", 3)])
def test_sharp_bands_read_within_0_7(measured, standard, at_least):
    paths = standard_files(measured, standard)
    assert len(paths) >= at_least
    for path in paths:
        spectra = read(path)
        calibration = calibrate(spectra, standard)
        assert calibration.error_held_out_cm1 <= 0.7, path
        assert sharp_band_error_cm1(calibration.apply(spectra), standard) <= 0.7, path


def test_polystyrene_places_the_same_instruments_calcite(measured):
    pairs = calcite_pairs(measured)
    assert len(pairs) == 4
    for polystyrene, calcite in pairs:
        calibrated = calibrate(read(polystyrene), "polystyrene").apply(read(calcite))
        assert top_cm1(calibrated, 1086) == pytest.approx(1085.9, abs=1.0), calcite


def test_every_dated_neon_and_acetonitrile_pair_calibrates(measured):
    pairs = lamp_pairs(measured)
    assert len(pairs) == 11
    for sample, lamp in pairs:
        calibration = calibrate(read(sample), "acetonitrile", laser_nm=532, lamp=read(lamp))
        assert calibration.measured_laser_nm == pytest.approx(532, abs=0.2), sample
        # These bands are noisy and about 18 cm⁻¹ wide, so three points do not find their top.
        assert top_cm1(calibration.apply(read(sample)), 2254, reach_cm1=7) == pytest.approx(2253.7, abs=2), (
            sample
        )


def test_each_file_is_accepted_as_its_own_standard_and_no_other(measured):
    # The benchmark tries every day of the dated series; here two days stand for them.
    for path in standard_files(measured):
        if path.name.startswith("2024") and path.name[5:10] not in ("08-20", "09-20"):
            continue
        spectra, own = read(path), material_of(path)
        if own and spectra.axis_unit == "cm-1":
            assert calibrate(spectra, own).standard == own
        for other in set(STANDARDS) - {own}:
            with pytest.raises(CalibrationError):
                calibrate(spectra, other)


def test_two_instruments_agree_better_once_corrected_on_their_glasses(measured):
    ratios = []
    for folder in ("charisma_bwtek785_icv", "charisma_horiba785_fmnt"):
        (glass,), (sample,) = ((measured / "standards" / folder).glob(name) for name in ("NIST*", "PST*"))
        raw = read(sample)
        corrected = calibrate_intensity(read(glass), "SRM 2241").apply(raw)
        ratios.append([band_area(spectra, 1595) / band_area(spectra, 621) for spectra in (raw, corrected)])
    disagreement_raw, disagreement_corrected = np.abs(np.log(np.divide(*ratios)))
    assert disagreement_corrected < 0.15 < disagreement_raw


def band_area(spectra, centre_cm1):
    near = np.abs(spectra.axis - centre_cm1) < 35
    shift, counts = spectra.axis[near], spectra.intensity[0, near]
    return np.trapezoid(counts - np.interp(shift, shift[[0, -1]], counts[[0, -1]]), shift)


def test_the_valid_range_holds_no_band_that_the_fit_made_worse_and_left_past_tolerance(measured):
    sloping = calibrate(read(measured / "failing" / "polystyrene_sloping_error.txt"), "polystyrene")
    assert sloping.valid_range_cm1 == (620.9, 1602.3)
    for standard in ("polystyrene", "paracetamol"):
        for calibration in [
            sloping,
            *(calibrate(read(path), standard) for path in standard_files(measured, standard)),
        ]:
            low, high = calibration.valid_range_cm1
            for peak in calibration.peaks:
                if peak.used and peak.before_cm1 and low <= peak.reference_cm1 <= high:
                    allowed_cm1 = max(calibration.tolerance_cm1, abs(peak.before_cm1 - peak.reference_cm1))
                    assert abs(peak.after_cm1 - peak.reference_cm1) <= allowed_cm1 + 1e-6


def test_measured_glass_is_a_blank_and_measured_cells_are_not(measured):
    check_blank(read(measured / "standards" / "glass_background" / "glass_slide_background.txt"), "glass")
    for name in ("algae_on_glass", "ecoli_growth_phase", "serum_covid"):
        with pytest.raises(CalibrationError, match="bands of a cell"):
            check_blank(read(measured / "labelled" / f"{name}.csv")[0], "quartz")
