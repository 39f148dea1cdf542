import importlib.util
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from step_cases import AXIS, NOISE, cells, lorentzian, run

from ramanlive import Spectra, read
from ramanlive.processing import Pipeline, Recipe

# The figures in the docs and the limits here come from the same code.
_spec = importlib.util.spec_from_file_location(
    "accuracy", Path(__file__).parents[2] / "benchmarks" / "validation" / "processing_accuracy.py"
)
accuracy = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(accuracy)

PIXELS = np.arange(200.0)


@pytest.mark.parametrize("width", [1, 2, 3, 4])
@pytest.mark.parametrize("start", [0, 1, 2, 120, -6, -5, -4])
def test_a_flat_spike_goes_at_any_place(width, start):
    clean = cells(20)
    hit = np.arange(width) + (start if start >= 0 else AXIS.size + start + 4 - width)
    rows = clean.intensity.copy()
    rows[:, hit] += 100 * NOISE
    processed = run("despike", Spectra(AXIS, rows))
    assert np.abs(processed.intensity - clean.intensity).max() < 8 * NOISE
    assert processed.repaired[:, hit].all()
    assert np.array_equal(processed.intensity != rows, processed.repaired)


@given(st.floats(3, 12), st.floats(0, 1), st.floats(1.3, 6), st.floats(0, 1), st.integers(0, 99))
def test_a_band_of_three_pixels_is_kept_at_any_strength(width, phase, power, lorentzian_share, seed):
    offsets = (PIXELS - 100 - phase) / width
    shape = lorentzian_share / (1 + 4 * offsets**2) + (1 - lorentzian_share) * 0.5 ** (4 * offsets**2)
    rows = np.random.default_rng(seed).poisson(1000 + 32 * 10**power * shape, (5, PIXELS.size))
    assert not run("despike", Spectra(PIXELS, rows)).repaired.any()


@pytest.mark.parametrize("phase", [0, 0.25, 0.5])
def test_a_strong_line_of_two_pixels_is_kept_too(phase):
    rows = np.random.default_rng(0).poisson(
        1000 + 50_000 * lorentzian(100 + phase, 2, PIXELS), (20, PIXELS.size)
    )
    assert not run("despike", Spectra(PIXELS, rows)).repaired.any()


@pytest.mark.parametrize("offset", [-2, -1, 0, 1, 2])
def test_a_spike_on_a_band_leaves_the_band_its_height(offset):
    clean, top = cells(20), np.searchsorted(AXIS, 1004)
    rows = clean.intensity.copy()
    rows[:, top + offset] += 2000
    processed = run("despike", Spectra(AXIS, rows))
    assert np.abs(processed.intensity - clean.intensity).max() < 0.12 * 800


def test_noise_is_left_alone():
    assert run("despike", cells(1000)).repaired.sum() <= 1


def test_a_gap_just_outside_the_range_does_not_blind_it():
    rows = cells(1).intensity
    rows[0, 99], rows[0, 101] = np.nan, 50_000
    assert np.flatnonzero(run("despike", Spectra(AXIS, rows), AXIS[100:]).repaired).tolist() == [101]


@pytest.mark.parametrize("name", accuracy.COHORTS_CM1)
def test_spikes_planted_in_measured_spectra_go(measured, name):
    clean = accuracy.cohort(measured, name)
    anywhere, at_edge = (
        accuracy.shares_removed(clean, (30, 300), at_edge=edge, count=150) for edge in (False, True)
    )
    assert 0.9 * np.mean(anywhere) + 0.1 * np.mean(at_edge) >= 0.95


def test_measured_bands_keep_their_height(measured):
    kept = accuracy.reference_bands_kept(measured)
    assert kept.size > 300
    assert kept.min() >= 0.97


def test_the_measured_ray_goes_and_the_clean_series_is_left_alone(measured):
    folder = measured / "standards" / "cosmic_rays"
    hit = read(folder / "bacon muscle - with cosmic ray.json").intensity
    processed = accuracy.despike(hit)
    assert np.flatnonzero(processed.repaired.any(axis=1)).tolist() == [13]
    left = processed.intensity[13] - (hit[12] + hit[14]) / 2
    assert np.abs(left[540:556]).max() < 5 * accuracy.noise_of(left)
    assert not accuracy.despike(read(folder / "bacon muscle.json").intensity).repaired.any()


def test_emsc_removes_measured_glass_and_refuses_the_bare_slide(measured):
    before, after, algae_reasons, slide_reasons = accuracy.glass_removal(measured)
    assert (after < 0.1 * before).all()
    assert not algae_reasons
    assert slide_reasons[0][0].code == "substrate_only"


def binned_tissue(count):
    """Bands of 5 cm⁻¹ at 1003 and 1296 cm⁻¹, on points 4 cm⁻¹ apart."""
    axis = np.arange(602.0, 1800, 4)
    sharp = sum(0.5 ** (4 * ((axis - centre) / 5) ** 2) for centre in (1003, 1296))
    counts = 700 + 600 * sharp + 700 * lorentzian(1655, 40, axis)
    return Spectra(axis, counts + np.random.default_rng(0).normal(0, 8, (count, axis.size)))


def test_on_a_coarse_axis_bands_that_recur_are_kept_and_rays_are_not():
    spectra = binned_tissue(40)
    spectra.intensity[0, 50] += 600
    spectra.intensity[1, 100] += 20_000
    recipe = Recipe.from_names("despike")
    learned = recipe.fit(spectra)
    for pipeline in (learned, Pipeline.restore(recipe, spectra.axis, learned.arrays())):
        repaired = pipeline.apply(spectra, details=True).repaired
        assert np.argwhere(repaired).tolist() == [[0, 50], [1, 100]]


def test_a_lone_spectrum_on_a_coarse_axis_keeps_phenylalanine():
    spectra = binned_tissue(1)
    assert run("despike", spectra).intensity[0, 100] == spectra.intensity[0, 100] > 1200


def test_the_measured_cartilage_map_keeps_its_sharp_bands(measured):
    repaired = run("despike", read(measured / "labelled" / "cartilage_map.csv")).repaired
    assert repaired.mean(axis=0).max() < 0.03
