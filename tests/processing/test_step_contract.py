"""What holds for every step."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from step_cases import AXIS, EXAMPLES, cells, codes

from ramanlive import InputError, Spectra
from ramanlive.processing import Pipeline, Recipe
from ramanlive.processing.steps import Exclude

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
TRAINING = cells(60)


@pytest.fixture(params=EXAMPLES, scope="module")
def pipeline(request):
    return Recipe(steps=[EXAMPLES[request.param]]).fit(TRAINING)


@pytest.mark.parametrize("axis", [AXIS, np.linspace(390, 1810, 900)], ids=["on the grid", "resampled"])
def test_a_row_is_bit_identical_alone_or_in_any_batch(pipeline, axis):
    spectra = cells(60, axis, seed=5)
    whole = pipeline.apply(spectra)
    assert not whole.reasons
    for rows in ([0], [47], [59, 3, 3, 20], slice(1, None)):
        part = pipeline.apply(spectra[rows])
        assert np.array_equal(part.intensity, whole.intensity[rows])
        assert np.array_equal(part.noise, whole.noise[rows])


def test_the_input_is_untouched_and_details_change_nothing(pipeline):
    spectra = cells(3)
    spectra.intensity[0, 100] += 5000
    before = spectra.intensity.copy()
    plain, detailed = pipeline.apply(spectra), pipeline.apply(spectra, details=True)
    assert np.array_equal(spectra.intensity, before)
    assert np.array_equal(plain.intensity, detailed.intensity)
    assert np.array_equal(pipeline.transform(plain.resampled), plain.intensity)
    assert np.array_equal(plain.resampled, detailed.resampled)


def test_a_descending_axis_gives_the_same(pipeline):
    flipped = Spectra(AXIS[::-1], TRAINING.intensity[:3, ::-1])
    assert np.array_equal(pipeline.apply(flipped).intensity, pipeline.apply(TRAINING[:3]).intensity)


def test_bad_rows_are_refused_and_spare_the_others(pipeline):
    rows = TRAINING.intensity[:6].copy()
    rows[0, 300], rows[1, 301], rows[2], rows[3] = np.nan, np.inf, 0, 1e300
    processed = pipeline.apply(Spectra(AXIS, rows))
    assert codes(processed) == {0: "not_finite", 1: "not_finite", 2: "no_signal", 3: "not_finite"}
    assert np.isnan(processed.intensity[[0, 1, 3]]).all()
    assert np.array_equal(processed.intensity[4:], pipeline.apply(TRAINING[4:6]).intensity)
    assert pipeline.apply(TRAINING[:0]).intensity.shape == (0, pipeline.axis.size)


def test_it_comes_back_from_json_and_arrays_or_a_pickle(pipeline):
    recipe = Recipe.model_validate_json(pipeline.recipe.model_dump_json())
    assert recipe == pipeline.recipe
    assert hash(recipe) == hash(pipeline.recipe)
    expected = pipeline.apply(TRAINING).intensity
    restored = Pipeline.restore(recipe, pipeline.grid_cm1, pipeline.arrays())
    for copy in (restored, pickle.loads(pickle.dumps(pipeline))):
        assert np.array_equal(copy.apply(TRAINING).intensity, expected)
    for name, array in pipeline.arrays().items():
        with pytest.raises(InputError, match="does not fit"):
            Pipeline.restore(recipe, pipeline.grid_cm1, pipeline.arrays() | {name: array[..., 1:]})


def test_learns_says_whether_the_training_rows_matter(pipeline):
    other = pipeline.recipe.fit(cells(60, seed=9))
    same = np.array_equal(other.apply(TRAINING).intensity, pipeline.apply(TRAINING).intensity)
    assert same != pipeline.recipe.learns


def test_threads_agree(pipeline):
    batches = [cells(20, np.linspace(390, 1810, 700 + shift), seed=shift) for shift in range(4)] * 2
    with ThreadPoolExecutor(4) as pool:
        for batch, processed in zip(batches, pool.map(pipeline.apply, batches), strict=True):
            assert np.array_equal(processed.intensity, pipeline.apply(batch).intensity)


def test_it_runs_beside_a_gap(pipeline):
    gap = Exclude(low_cm1=500, high_cm1=560)
    processed = Recipe(steps=[gap, *pipeline.recipe.steps]).fit(TRAINING).apply(TRAINING, details=True)
    assert not processed.reasons
    assert np.isfinite(processed.intensity).all()
    assert not ((processed.axis >= 500) & (processed.axis <= 560)).any()


@settings(max_examples=10)
@given(arrays(np.float64, (2, AXIS.size), elements=st.floats()))
def test_any_numbers_give_a_finite_result_or_a_reason(pipeline, rows):
    with np.errstate(all="ignore"):
        processed = pipeline.apply(Spectra(AXIS, rows))
    for row, values in enumerate(processed.intensity):
        assert row in processed.reasons or np.isfinite(values).all()
