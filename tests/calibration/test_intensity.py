import numpy as np
import pytest
from calibration_spectra import Instrument

from ramanlive import InputError, Spectra
from ramanlive.errors import CalibrationError
from ramanlive.processing.calibration import CERTIFICATES, calibrate_intensity, find_certificate

BENCH = Instrument(low_cm1=100, high_cm1=2400, offset_px=0, stretch_px=0)
SHIFT = BENCH.true_cm1
FRINGED = BENCH.response() * (1 + 0.1 * np.sin(SHIFT / 9))


def glass(curve=CERTIFICATES["SRM 2241"].relative_intensity):
    return BENCH.spectra(np.random.default_rng(0).poisson(2e6 * curve(SHIFT) * FRINGED))


@pytest.mark.parametrize(
    ("name", "expected"),
    [("srm2241", [0.2179, 0.3967, 0.7705, 0.9806]), ("NIST SRM-2242A", [0.1107, 0.2592, 0.6433, 0.9990])],
)
def test_certificates_give_their_check_values(name, expected):
    shifts = np.array([500.0, 1000, 1800, 3000])
    np.testing.assert_allclose(find_certificate(name).relative_intensity(shifts), expected, atol=6e-5)


@pytest.mark.parametrize("certificate", CERTIFICATES.values(), ids=CERTIFICATES)
def test_each_certificate_is_positive_and_peaks_near_1(certificate):
    curve = certificate.relative_intensity(np.linspace(*certificate.range_cm1, 200))
    assert curve.min() > 0
    assert curve.max() == pytest.approx(1, abs=0.02)


def test_the_response_is_removed_despite_a_cosmic_ray():
    measured, light = glass(), 1 + np.sin(SHIFT / 200) ** 2
    measured.intensity[0, 300:302] *= 3
    result = calibrate_intensity(measured, "SRM 2241").apply(BENCH.spectra(light * FRINGED))
    ratio = result.intensity[0] / light[SHIFT >= 200]
    assert result.intensity_corrected
    assert result.axis[0] == SHIFT[SHIFT >= 200][0]
    np.testing.assert_allclose(ratio / np.median(ratio), 1, atol=0.015)


def test_an_own_curve_corrects_its_range_and_keeps_the_saturation_mask():
    own = Spectra([500, 1000, 2000], [1, 2, 2.5])
    calibration = calibrate_intensity(glass(lambda x: np.interp(x, own.axis, own.intensity[0])), own)
    result = calibration.apply(BENCH.spectra(FRINGED).replace(saturated=np.abs(SHIFT - 700) < 3))
    assert calibration.valid_range_cm1 == pytest.approx((500, 2000), abs=3)
    assert np.ptp(result.intensity) < 0.01 * result.intensity.mean()
    assert result.axis[result.saturated[0]] == pytest.approx(700, abs=3)


@pytest.mark.parametrize(
    ("spectra", "cause"),
    [
        (BENCH.but(fluorescence=2).measure("polystyrene"), "has a band"),
        (BENCH.but(fluorescence=0.5).measure("glass"), "has a band"),
        (BENCH.but(fluorescence=0).measure("blank"), "no strong, broad glow"),
        (BENCH.spectra(np.random.default_rng(0).normal(1500, 6, SHIFT.size)), "no strong, broad glow"),
        (BENCH.spectra(np.minimum(glass().intensity, 1.1e6)), "saturated"),
        (glass().replace(intensity_corrected=True), "already corrected"),
    ],
)
def test_what_is_not_the_glass_is_refused(spectra, cause):
    with pytest.raises(CalibrationError, match=cause):
        calibrate_intensity(spectra, "SRM 2241")


@pytest.mark.parametrize(("name", "cause"), [("SRM 2242a", "785 nm laser"), ("SRM 2242", "own curve")])
def test_the_wrong_certificate_is_refused(name, cause):
    with pytest.raises(InputError, match=cause):
        calibrate_intensity(glass(), name)


def test_it_applies_once_and_to_its_own_instrument():
    calibration = calibrate_intensity(glass(), "SRM 2241")
    for spectra, cause in [
        (calibration.apply(BENCH.measure("cell")), "already corrected"),
        (BENCH.but(laser_nm=532).measure("cell"), "532 nm laser"),
        (BENCH.but(pixels=2048).measure("cell"), "one detector"),
        (BENCH.but(low_cm1=2600, high_cm1=3300).measure("cell"), "lie outside"),
        (BENCH.but(unit="pixel").measure("cell"), "in pixels"),
    ]:
        with pytest.raises(InputError, match=cause):
            calibration.apply(spectra)
