import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator
from step_cases import AXIS, EXAMPLES, cells, run

from ramanlive import InputError, Spectra
from ramanlive.processing import Recipe
from ramanlive.processing.steps import Band, Crop, Emsc, Exclude, Pca, Pds, Pybaselines, Resample, Savgol
from ramanlive.processing.transformer import SpectralTransformer

PAIRS = Spectra(np.arange(100), np.random.default_rng(0).normal(size=(4, 100)))
# The checks use tables of 2 to 10 columns.
FOR_TINY_TABLES = EXAMPLES | {
    "resample": Resample(spacing_cm1=0.5),
    "crop": Crop(low_cm1=0, high_cm1=2),
    "exclude": Exclude(low_cm1=2, high_cm1=3),
    "band": Band(low_cm1=0, high_cm1=2),
    "pca": Pca(components=1),
    "emsc": Emsc(order=0),
    "pybaselines": Pybaselines(method="poly", settings={"poly_order": 0}),
    "pds": Pds(source=PAIRS, target=PAIRS),
}


class OnAnyWidth(SpectralTransformer):
    """The checks vary the number of columns, so the axis must follow it."""

    def _spectra(self, rows):
        return Spectra(np.arange(rows.shape[1]), rows)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("name", FOR_TINY_TABLES)
def test_scikit_learns_estimator_checks_pass(name):
    step = FOR_TINY_TABLES[name]
    check_estimator(OnAnyWidth(step, shift_cm1=()) if step.needs_shifts else SpectralTransformer(step))


def test_a_recipe_gives_what_its_pipeline_gives():
    spectra = cells()
    transformer = SpectralTransformer(Recipe.default(), AXIS[::-1])
    result = transformer.fit_transform(spectra.intensity[:, ::-1])
    assert np.array_equal(result, run(Recipe.default().steps, spectra).intensity)
    assert transformer.get_feature_names_out()[0] == "400.0"


def test_a_steps_settings_can_be_searched():
    rows = cells(noise=100).intensity
    pipeline = make_pipeline(SpectralTransformer(Savgol(order=2), AXIS), Ridge())
    search = GridSearchCV(pipeline, {"spectraltransformer__step__width_cm1": [10, 200]}, cv=3)
    search.fit(rows, rows[:, 302])
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    assert search.best_estimator_[0].step == Savgol(order=2, width_cm1=10)


def test_a_width_needs_the_axis():
    with pytest.raises(InputError, match="shift_cm1"):
        SpectralTransformer(Savgol()).fit(cells().intensity)
