import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from step_cases import AXIS, bands, cells, codes, run

from ramanlive import Spectra, read
from ramanlive.processing import Recipe

ROW = cells(1).intensity[0]


def verdict(intensity, grid=None, steps="despike", **details):
    return codes(run(steps, Spectra(AXIS, intensity, **details), grid))


@given(st.floats(0.02, 0.995), st.booleans(), st.sampled_from([1e-6, 1, 1e6]), st.integers(0, 99))
def test_clipping_is_caught_at_any_level(share, whole_counts, unit, seed):
    y = cells(1, seed=seed).intensity[0]
    clipped = np.minimum(y, np.quantile(y, share))
    assert verdict((clipped.round() if whole_counts else clipped) * unit) == {0: "saturated"}


def test_clipping_is_caught_when_other_points_come_close():
    y = np.minimum(ROW, np.sort(ROW)[-7]).round()
    y[[200, 300, 400]] = y.max() - 1
    assert verdict(y) == {0: "saturated"}


def test_a_plateau_below_a_taller_point_is_caught():
    y = np.minimum(ROW + 5 * bands(), 4000)
    y[600] = 60_000
    assert verdict(y) == {0: "saturated"}


@pytest.mark.parametrize("clipped_in_range", [2, 60])
def test_a_narrow_range_is_clipped_at_the_level_that_the_rest_shows(clipped_in_range):
    y = np.minimum(ROW + np.linspace(4e4, 0, len(AXIS)), 3e4)
    last = np.flatnonzero(y == 3e4)[-1]
    y[:last] = 3e4
    start = last + 1 - clipped_in_range
    assert verdict(y, AXIS[start : start + 60]) == {0: "saturated"}
    assert verdict(y, AXIS[last + 1 : last + 61]) == {}


def test_two_points_at_the_top_of_16_bits_are_caught():
    y = ROW.round()
    y[300:302] = 65535
    assert verdict(y) == {0: "saturated"}


@pytest.mark.parametrize("brightness", [0.001, 0.01, 0.1, 1, 10])
def test_whole_counts_are_not_taken_for_clipping(brightness):
    assert verdict(np.random.default_rng(0).poisson(brightness * (500 + bands()), (500, AXIS.size))) == {}


def test_padded_and_preprocessed_spectra_are_not_taken_for_clipping():
    padded = np.where(abs(AXIS - 1100) < 600, ROW, 0)
    floored = np.maximum(ROW - np.median(ROW), 0)
    rounded = np.round(np.exp(-(((AXIS - 1100) / 400) ** 2)), 3)
    repeated = np.repeat(ROW[::4], 4)[: AXIS.size]
    assert verdict([padded, -padded, floored, floored - 7, rounded, repeated]) == {}


def test_only_the_grids_range_is_judged():
    y = np.minimum(ROW + 5000 * (AXIS < 500), 7000)
    y[48] = np.nan
    assert verdict(y) == {0: "not_finite"}
    assert verdict(y, np.arange(501.0, 1700)) == {}
    assert verdict(y, steps="despike,crop:500:1800") == {}
    assert verdict(ROW, AXIS[100:], saturated=AXIS < 600) == {}
    assert verdict(ROW, AXIS[100:], saturated=AXIS <= 600) == {0: "saturated"}


def test_an_excluded_region_is_not_judged():
    y = np.where(abs(AXIS - 1100) < 20, 65535, ROW)
    assert verdict(y) == {0: "saturated"}
    assert verdict(y, steps="exclude:1070:1130") == {}
    assert verdict(y, steps="exclude:600:700") == {0: "saturated"}


@pytest.mark.parametrize("decimals", [1, 12])
def test_padding_and_bridged_gaps_are_no_measurement(decimals):
    rising = ROW[::-1]
    kept = [AXIS > 950, AXIS < 1700, abs(AXIS - 1004) > 30, abs(AXIS - 700) > 200]
    rows = [np.interp(AXIS, AXIS[part], rising[part]).round(decimals) for part in kept]
    rows[1] = np.interp(AXIS, AXIS[kept[1]], ROW[kept[1]])
    assert verdict(rows) == dict.fromkeys(range(4), "range_not_covered")
    assert verdict(rows[0], AXIS[280:]) == {}


def test_short_repairs_and_smooth_or_interpolated_spectra_are_measurements():
    repaired = np.interp(AXIS, AXIS[abs(AXIS - 700) > 10], ROW[abs(AXIS - 700) > 10])
    stretched = [np.interp(AXIS, AXIS[::step], ROW[::step]) for step in (2, 5, 20)]
    noiseless = 100 + AXIS / 10 + 500 * np.exp(-(((AXIS - 1003) / 10) ** 2))
    assert verdict([repaired, *stretched, noiseless, bands()]) == {}


def test_a_flat_top_is_caught_after_a_response_correction():
    clipped = np.minimum(ROW + 5 * bands(), 4000)
    assert verdict(clipped * (1 + (AXIS / 1500) ** 2)) == {0: "saturated"}


def test_empty_frames_have_no_signal():
    assert verdict([0 * ROW, 0 * ROW + 65535]) == {0: "no_signal", 1: "no_signal"}


@pytest.mark.parametrize(
    ("axis", "message"),
    [
        (np.linspace(400, 1200, 700), "covers 400 to 1200"),
        (np.linspace(400, 1800, 10), "too coarse"),
        (AXIS[abs(AXIS - 1000) > 50], "too coarse"),
    ],
)
def test_a_short_coarse_or_broken_axis_is_refused(axis, message):
    processed = Recipe.default().fit(cells()).apply(cells(2, axis))
    assert codes(processed) == {0: "range_not_covered", 1: "range_not_covered"}
    assert message in processed.reasons[0][0].message
    assert np.isnan(processed.intensity).all()


def test_an_axis_in_nanometres_is_converted():
    in_nm = Spectra.on_axis(np.linspace(809, 916, 1024), "nm", np.zeros(1024), laser_nm=785)
    processed = run("", in_nm.replace(intensity=bands(in_nm.shift_cm1)), AXIS)
    assert np.abs(processed.intensity - bands()).max() < 5


def test_measured_spectra_are_refused_only_where_they_clip(measured):
    ecoli = read(measured / "labelled" / "ecoli_growth_phase.csv")
    assert codes(run("crop:600:1800", ecoli)) == {}
    assert set(run("", ecoli).reasons) == set(np.flatnonzero((ecoli.intensity == 65535).sum(axis=1) >= 2))
    saliva = read(measured / "labelled" / "saliva_covid.csv")
    assert set(run("", saliva).reasons) == set(np.flatnonzero((saliva.intensity == 64500).sum(axis=1) >= 3))
    assert codes(run("", read(measured / "labelled" / "serum_covid.csv"))) == {}
