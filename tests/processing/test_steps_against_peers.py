import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st
from pybaselines import Baseline
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d
from scipy.signal import savgol_filter
from sklearn.decomposition import PCA
from sklearn.preprocessing import minmax_scale, normalize, scale
from step_cases import AXIS, NOISE, bands, cells, codes, lorentzian, run

from ramanlive import InputError, Spectra, read
from ramanlive.processing import resample
from ramanlive.processing.steps import STEPS, Savgol

CELLS = cells(12)
ROWS = CELLS.intensity
pytestmark = pytest.mark.filterwarnings("ignore::pybaselines.utils.ParameterWarning")


def assert_close(actual, expected, tolerance=1e-9):
    assert np.abs(actual - expected).max() <= tolerance * np.abs(expected).max()


@pytest.mark.parametrize("method", ["asls", "arpls", "airpls"])
@given(points=st.integers(20, 1500), power=st.integers(2, 7), max_iter=st.sampled_from([0, 3, 50]))
def test_penalised_baselines_equal_pybaselines(method, points, power, max_iter):
    spectra = cells(2, np.linspace(400, 1800, points), seed=points)
    settings = {"lam": 10.0**power, "max_iter": max_iter}
    expected = np.array([getattr(Baseline(), method)(row, **settings)[0] for row in spectra.intensity])
    assert_close(run([STEPS[method](**settings)], spectra).baseline, expected, 1e-6)


@pytest.mark.parametrize(("method", "lam"), [("asls", 1e6), ("arpls", 1e5), ("airpls", 1e6)])
def test_penalised_baselines_equal_pybaselines_on_measured_cells(measured, method, lam):
    spectra = read(measured / "labelled" / "ecoli_growth_phase.csv")[::12]
    expected = np.array([getattr(Baseline(), method)(row)[0] for row in spectra.intensity])
    assert_close(run(f"{method}:lam={lam}", spectra).baseline, expected, 1e-7)


def test_other_baselines_equal_pybaselines():
    fitter = Baseline(AXIS)
    assert_close(run("modpoly:order=4", CELLS).baseline, np.array([fitter.modpoly(y, 4)[0] for y in ROWS]))
    assert_close(
        run("snip:max_half_window=25", CELLS).baseline, np.array([fitter.snip(y, 25)[0] for y in ROWS])
    )
    assert_close(run("asls:lam=1e4:asymmetry=0.2", CELLS).baseline[0], fitter.asls(ROWS[0], 1e4, 0.2)[0])


@pytest.mark.parametrize("steps", ["savgol,arpls", "whittaker,asls", "gaussian,airpls", "wavelet,modpoly"])
def test_a_band_reads_the_same_at_any_pixel_count(steps):
    heights = []
    for points in (512, 1024, 4096):
        processed = run(steps, cells(8, np.linspace(400, 1800, points), noise=3))
        heights.append(np.interp(1450, processed.axis, processed.intensity.mean(axis=0)))
    assert np.ptp(heights) < 0.03 * np.mean(heights)


@pytest.mark.parametrize("step", ["asls", "arpls", "airpls"])
def test_a_baseline_is_sound_at_the_largest_pixel_count(step):
    usual, densest = (
        run(step, cells(1, np.linspace(400, 1800, points), noise=3)) for points in (1024, 65_536)
    )
    assert_close(np.interp(usual.axis, densest.axis, densest.baseline[0]), usual.baseline[0], 0.01)


@given(half=st.integers(2, 20), order=st.integers(0, 4), data=st.data())
def test_savgol_equals_scipy(half, order, data):
    derivative = data.draw(st.integers(0, order))
    step = Savgol(window_points=2 * half + 1, order=order, derivative=derivative)
    assert_close(
        run([step], CELLS).intensity, savgol_filter(ROWS, 2 * half + 1, order, derivative, 2.0), 1e-8
    )


def test_widths_are_in_wavenumbers():
    assert_close(run("savgol:width_cm1=22", CELLS).intensity, savgol_filter(ROWS, 11, 3))
    assert_close(run("gaussian:width_cm1=11.774100225154747", CELLS).intensity, gaussian_filter1d(ROWS, 2.5))
    ripple = Spectra(AXIS, np.sin(2 * np.pi * AXIS / 61))
    assert run("whittaker:width_cm1=61", ripple).intensity[0, 200:500].max() == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("points", [2, 3, 16, 64, 65, 300])
def test_whittaker_solves_its_equations(points):
    y = np.random.default_rng(0).normal(size=points)
    bend = np.diff(np.eye(points), 2, axis=0)
    expected = np.linalg.solve(np.eye(points) + 50 * bend.T @ bend, y)
    assert_close(run("whittaker:lam=50", Spectra(np.arange(points), y)).intensity[0], expected)


def test_wavelet_equals_a_garrote_by_pywavelets():
    coarse, *details = pywt.wavedec(ROWS[0], "db4", level=3)
    limit = 2.5 * np.sort(np.abs(details[-1]))[details[-1].size // 2] / 0.6745
    expected = pywt.waverec([coarse, *(pywt.threshold(each, limit, "garrote") for each in details)], "db4")
    assert_close(run("wavelet:wavelet=db4:width_cm1=32", CELLS).intensity[0], expected[: AXIS.size])


@pytest.mark.parametrize("count", [12, 80])
def test_pca_equals_scikit_learn(count):
    spectra = cells(count, np.linspace(400, 1800, 50))
    peer = PCA(3, svd_solver="full").fit(spectra.intensity)
    assert_close(
        run("pca:components=3", spectra).intensity, peer.inverse_transform(peer.transform(spectra.intensity))
    )


@pytest.mark.parametrize("step", ["savgol", "whittaker", "gaussian", "wavelet", "pca:components=2"])
def test_default_denoising_brings_spectra_closer_to_the_truth(step):
    noisy, truth = cells(40, noise=40), cells(40, noise=0)
    assert np.std(run(step, noisy).intensity - truth.intensity) < 0.7 * 40


@pytest.mark.parametrize("steps", ["", "savgol", "savgol:derivative=1", "gaussian", "whittaker,vector"])
def test_noise_is_in_the_units_of_the_result(steps):
    repeats = Spectra(AXIS, 3000 + bands() + np.random.default_rng(0).normal(0, NOISE, (100, AXIS.size)))
    processed = run(steps, repeats)
    assert processed.noise.mean() == pytest.approx(processed.intensity.std(axis=0).mean(), rel=0.1)


def test_normalisations_equal_their_definitions():
    near = abs(AXIS - 1450) <= 50
    slopes, offsets = np.polyfit(ROWS.mean(axis=0), ROWS.T, 1)[..., None]
    for steps, expected in {
        "vector": normalize(ROWS),
        "snv": scale(ROWS, axis=1),
        "minmax": minmax_scale(ROWS, axis=1),
        "area": ROWS / np.trapezoid(ROWS, AXIS)[:, None],
        "band:1400:1500": ROWS / ROWS[:, near].max(axis=1, keepdims=True),
        "band:1400:1500:measure=area": ROWS / np.trapezoid(ROWS[:, near], AXIS[near])[:, None],
        "msc": (ROWS - offsets) / slopes,
    }.items():
        assert_close(run(steps, CELLS).intensity, expected)


@given(st.sampled_from(["vector", "snv", "minmax", "area", "band", "compress"]), st.floats(-30, 30))
def test_a_whole_recipe_ignores_the_scale_of_the_counts(last, power):
    steps = f"despike,savgol,arpls,{last}"
    assert_close(
        run(steps, Spectra(AXIS, ROWS[:2] * 10**power)).intensity, run(steps, CELLS[:2]).intensity, 1e-6
    )


def test_nothing_is_normalised_into_a_spectrum():
    processed = run("arpls,vector", Spectra(AXIS, np.full(AXIS.size, 1234.5)))
    assert codes(processed) == {0: "no_signal"}
    assert not processed.intensity.any()
    assert codes(run("area", Spectra(AXIS, -ROWS[0]))) == {0: "no_signal"}


def test_resampling_an_uneven_axis_keeps_a_narrow_band():
    uneven = 1e7 / 785 - 1e7 / np.linspace(809, 916, 700)
    truth, grid = lorentzian(1004, 9, uneven), np.arange(500, 1700, 0.5)
    result = resample(Spectra(uneven, truth), grid).intensity[0]
    assert np.abs(result - lorentzian(1004, 9, grid)).max() < 0.02
    assert np.abs(result - CubicSpline(uneven, truth)(grid)).max() < 0.015


@given(st.integers(4, 400), st.integers(2, 400), st.integers(0, 99))
def test_resampling_keeps_a_straight_line(points, grid_points, seed):
    axis = np.cumsum(np.random.default_rng(seed).uniform(1, 2, points))
    grid = np.linspace(axis[0], axis[-1], grid_points)
    assert_close(resample(Spectra(axis, 3 * axis + 1), grid).intensity[0], 3 * grid + 1)


def test_resampling_to_a_coarser_grid_averages_the_noise():
    noise = Spectra(np.linspace(390, 1810, 2840), np.random.default_rng(0).normal(size=2840))
    assert resample(noise, AXIS).intensity.std() < 0.55


def test_resampling_never_extrapolates_and_carries_saturation():
    with pytest.raises(InputError, match="covers 400 to 1800"):
        resample(CELLS, np.arange(300.0, 1000))
    marked = resample(CELLS[0].replace(saturated=AXIS == 1004), AXIS[:-1] + 1)
    assert marked.axis[marked.saturated[0]].tolist() == [1001, 1003, 1005, 1007]


def test_compress_takes_the_square_root_of_strong_bands_and_leaves_weak_ones():
    row = np.zeros(len(AXIS))
    row[[10, 20, 30, 40]] = 400, -100, 0.02, 0.01
    (found,) = run("compress", Spectra(AXIS, row)).intensity
    assert np.linalg.norm(found) == pytest.approx(1)
    assert found[[10, 30]] / found[[20, 40]] == pytest.approx([-2, 2], rel=0.01)
