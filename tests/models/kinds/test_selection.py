from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from cohorts import CLASSES, SHIFT_CM1, cohort, with_columns
from kinds_peers import PeerSelection, PlsScores
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline

from ramanlive import read
from ramanlive.formats import write
from ramanlive.models import TrainSettings, train
from ramanlive.models.fitting.folds import assign_folds
from ramanlive.models.fitting.training_set import TrainingSet
from ramanlive.models.kinds.partial_least_squares import fit_pls
from ramanlive.models.selection import SELECTORS, Cars
from ramanlive.models.selection.cars import schedule
from ramanlive.models.selection.subset_scoring import SubsetScorer

SEARCHES = ("ga", "pso", "sa")


def mixtures(count=50, width=120):
    """Smooth random spectra whose target depends on variables 30 and 90."""
    random = np.random.default_rng(0)
    features = random.normal(size=(count, width + 4)) * random.uniform(0.7, 1.4, width + 4)
    features = 5 + sum(features[:, at : at + width] for at in range(5))
    target = features[:, 30] - features[:, 90] + random.normal(0, 0.05, count)
    return TrainingSet(features, target, np.arange(count), 0)


@pytest.mark.parametrize("scaling", ["centre", "autoscale"])
@pytest.mark.parametrize("outputs", [1, 3])
def test_each_training_set_gets_scikit_learns_fit(scaling, outputs):
    random, features = np.random.default_rng(1), mixtures().features
    targets, training = (
        features[:, :outputs] + random.normal(size=(50, outputs)),
        random.random((3, 50)) < 0.7,
    )
    fits = fit_pls(features - features.mean(axis=0), targets, 6, scaling, training)
    for index, rows in enumerate(training):
        spreads = features[rows].std(axis=0) if scaling == "autoscale" else 1
        peer = PLSRegression(6, scale=False, tol=1e-24, max_iter=10**5).fit(
            features[rows] / spreads, targets[rows]
        )
        np.testing.assert_allclose(fits.coefficients()[index], peer.coef_ / spreads, atol=1e-8)
        fitted = fits.scores[:, index].T @ fits.loadings[:, index] + fits.target_means[index]
        np.testing.assert_allclose(fitted, peer.predict(features / spreads), atol=1e-7)


def test_components_past_the_rank_add_nothing():
    random = np.random.default_rng(0)
    features, target = random.normal(size=(30, 3)) @ random.normal(size=(3, 40)), random.normal(size=(30, 1))
    centred = features - features.mean(axis=0)
    found = fit_pls(centred, target, 12, "centre").coefficients()[0]
    np.testing.assert_allclose(found.T, np.linalg.pinv(centred, 1e-10) @ target, atol=1e-10)


def test_the_schedule_is_the_papers():
    assert schedule(500, 50)[[0, 1, 9, 24, 49]].tolist() == [500, 447, 181, 33, 2]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("cars", {"runs": 20}),
        ("cars", {"runs": 20, "scaling": "autoscale", "rule": "one-sd"}),
        ("cars", {"runs": 20, "version": "original", "seed": 3}),
        ("mc-uve", {"draws": 30}),
        ("vip", {}),
        ("ipls", {"intervals": 8}),
    ],
)
def test_selection_equals_a_plain_loop_over_ikpls(name, options):
    samples, selector = mixtures(), SELECTORS[name](components=5, folds=4, **options)
    variables, errors = PeerSelection(samples.features, samples.target, selector).select()
    selection = selector.select(samples)
    np.testing.assert_array_equal(selection.variables, variables)
    np.testing.assert_allclose(selection.traces["errors"], errors, rtol=1e-8)
    assert {30, 90} <= set(selection.variables)


@pytest.fixture(scope="module")
def best_of_all_subsets():
    """Ten variables of which three matter, and the best of their 1,023 subsets by ikpls."""
    samples = mixtures()
    samples = replace(samples, features=samples.features[:, [5, 15, 29, 31, 50, 60, 70, 90, 100, 110]])
    peer = PeerSelection(samples.features, samples.target, Cars(components=3, folds=3))
    subsets = [list(each) for size in range(1, 11) for each in combinations(range(10), size)]
    return samples, min((peer.cross_validate(subset)[0], subset) for subset in subsets)


@pytest.mark.parametrize("name", SEARCHES)
def test_a_search_finds_the_best_of_all_subsets(best_of_all_subsets, name):
    samples, (rmsecv, variables) = best_of_all_subsets
    selection = SELECTORS[name](components=3, folds=3, parsimony=0).select(samples)
    assert len(selection.traces["lowest_costs"]) < 512
    assert (selection.variables.tolist(), selection.rmsecv) == (variables, pytest.approx(rmsecv))


@pytest.mark.parametrize("name", SEARCHES)
def test_a_search_beats_the_full_spectrum_on_corn_moisture(cli, measured, name):
    corn = measured / "labelled" / "corn_nir.csv"
    assert cli("select", corn, "--target", "moisture", "--method", name, "--json").json["rmsecv"] < 0.0229 / 2


@pytest.mark.parametrize(("classes", "priors"), [(CLASSES[:2], "observed"), (CLASSES, "balanced")])
def test_subsets_of_classes_are_scored_by_pls_lda_on_held_out_groups(samples_of, classes, priors):
    samples = samples_of(classes=classes, groups=17, effect=0.1)
    variables, folds = np.arange(0, 400, 3), PredefinedSplit(assign_folds(samples, 4))
    equal = np.full(len(classes), 1 / len(classes)) if priors == "balanced" else None
    errors = []
    for count in range(1, 5):
        peer = make_pipeline(PlsScores(count, tol=1e-20), LinearDiscriminantAnalysis(priors=equal))
        answers = cross_val_predict(peer, samples.features[:, variables], samples.target, cv=folds)
        errors.append(
            1 - (accuracy_score if equal is None else balanced_accuracy_score)(samples.target, answers)
        )
    score = SubsetScorer(samples, Cars(components=4, folds=4, priors=priors)).score(variables)
    assert 0 < score.error == pytest.approx(min(errors))
    assert score.components == np.argmin(errors) + 1


def test_two_classes_are_weighted_by_pls_lda_coefficients(samples_of):
    samples = samples_of(classes=CLASSES[:2], groups=17)
    pls, lda = make_pipeline(PlsScores(4), LinearDiscriminantAnalysis()).fit(samples.features, samples.target)
    first_run = Cars(components=4, runs=2).select(samples).traces["coefficients"][0]
    assert np.corrcoef(first_run, pls.pls_.x_rotations_ @ lda.coef_[0])[0, 1] == pytest.approx(1)


@pytest.mark.parametrize("order", ["sorted", "random", "given"])
def test_folds_keep_groups_together_in_any_order(order):
    """Each group is three copies of a spectrum, with a random target: only a leak could predict it."""
    random, groups = np.random.default_rng(0), np.repeat(np.arange(30), 3)
    samples = TrainingSet(random.normal(size=(30, 80))[groups], random.normal(size=30)[groups], groups, 0)
    settings, everything = Cars(order=order), np.arange(80)
    assert SubsetScorer(samples, settings).score(everything).rmsecv > 0.8 * samples.target.std()
    assert SubsetScorer(replace(samples, groups=np.arange(90)), settings).score(everything).rmsecv < 0.4


def test_given_order_deals_the_rows_in_turn():
    samples = mixtures()
    folds = PredefinedSplit(np.arange(50) % 5)
    predicted = cross_val_predict(PLSRegression(1, scale=False), samples.features, samples.target, cv=folds)
    named = replace(samples, groups=np.random.default_rng(0).permutation(50))
    found = SubsetScorer(named, Cars(order="given", folds=5, components=1)).score(np.arange(120))
    assert found.rmsecv == pytest.approx(np.sqrt(np.mean((predicted - samples.target) ** 2)))


@pytest.mark.parametrize("name", SELECTORS)
def test_each_class_marker_is_kept(samples_of, name):
    kept_cm1 = SHIFT_CM1[SELECTORS[name]().select(samples_of(effect=0.3)).variables]
    assert len(kept_cm1) < 200
    assert all(np.abs(kept_cm1 - marker).min() < 15 for marker in (786, 1336))


@pytest.mark.parametrize("name", SELECTORS)
@pytest.mark.parametrize("scaling", ["centre", "autoscale"])
@pytest.mark.parametrize(
    ("count", "width", "classes", "groups"), [(4, 30, 2, 4), (9, 2, 0, 1), (9, 6, 3, 3), (7, 9, 3, 5)]
)
def test_little_data_with_a_constant_column(name, scaling, count, width, classes, groups):
    features, rows = np.random.default_rng(0).normal(size=(count, width)), np.arange(count)
    features[:, 0] = 0.1
    samples = TrainingSet(features, rows % classes if classes else features[:, 1], rows % groups, classes)
    selection = SELECTORS[name](scaling=scaling).select(samples)
    assert set(selection.variables) - {0}
    assert all(np.isfinite(array).all() for array in (selection.rmsecv, *selection.traces.values()))


@pytest.mark.parametrize(
    ("name", "options", "flattered"),
    [("cars", {"runs": 25}, 0.1), *((name, {"trials": 400}, 0.3) for name in SEARCHES)],
)
def test_selecting_inside_the_folds_finds_nothing_in_noise(name, options, flattered):
    spectra = cohort(groups=60, each=1, classes=CLASSES[:2], effect=0, noise=0.05)
    model = train(spectra, TrainSettings(select=name, components=5, select_options=options), jobs=1)
    assert model.parts.selection.traces["errors"].min() < flattered
    assert model.info.validation.balanced_accuracy < 0.65


def test_corn_moisture_matches_the_paper(cli, measured):
    found = cli("select", measured / "labelled" / "corn_nir.csv", "--target", "moisture", "--json").json
    assert {1908, 2108} <= set(found["variables"])
    assert len(found["variables"]) <= 20
    assert found["rmsecv"] <= 0.0006

    corn = read(measured / "labelled" / "corn_nir.csv")
    samples = TrainingSet(corn.intensity, corn.columns["moisture"], np.arange(80), 0)
    assert SubsetScorer(samples, Cars(scaling="autoscale")).score(np.arange(700)).rmsecv == pytest.approx(
        0.0229, abs=5e-4
    )


def test_the_command_tells_classes_from_quantities_and_skips_unusable_rows(cli, tmp_path):
    spectra = cohort(each=4)
    spectra.intensity[2, 100] = np.nan
    grade = np.unique(spectra.columns["label"], return_inverse=True)[1]
    write(tmp_path / "data.csv", with_columns(spectra, grade=grade))
    common = ("select", tmp_path / "data.csv", "--range", "700:1400", "--steps", "arpls,vector")
    by_label = cli(*common, "--json").json
    assert by_label["error_rate"] < 0.05
    assert "first spectrum 3" in by_label["warnings"][0]
    assert 700 <= min(by_label["variables"]) <= max(by_label["variables"]) <= 1400
    assert cli(*common, "--target", "grade", "--target-type", "classes", "--json").json == by_label
    assert cli(*common, "--target", "grade", "--json").json["error_rate"] is None
    text = cli(*common, "--target", "dose", "--method", "VIP", "--set", "keep=1").out
    assert text.startswith("Kept 1 of 233 variables:\n786.")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--target", "age"], "no 'age' column"),
        (["--target", "typed"], "must hold numbers"),
        (["--target", "same"], "different values"),
        (["--method", "lasso"], "use cars, mc-uve, ipls, vip"),
        (["--set", "rounds=3"], "cars has the settings"),
        (["--set", "runs=1"], "runs"),
        (["--range", "600"], "LOW:HIGH"),
        (["--range", "100:200"], "runs from 600 to 1800"),
    ],
)
def test_bad_input_is_one_line(cli, tmp_path, arguments, cause):
    typed = np.array(["n/a", *map(str, range(17))])
    write(tmp_path / "data.csv", with_columns(cohort(each=1), typed=typed, same=np.ones(18)))
    outcome = cli("select", tmp_path / "data.csv", *arguments)
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert cause in outcome.err
