import numpy as np
import pytest
from cohorts import CLASSES, SHIFT_CM1, cohort, with_columns
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as peer
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline

from ramanlive import InputError
from ramanlive.kernels.scores import softmax
from ramanlive.models import TrainSettings, evaluate, train
from ramanlive.models.cohort import Labels
from ramanlive.models.fitting.folds import assign_folds
from ramanlive.models.fitting.training_set import TrainingSet
from ramanlive.models.kinds import PcLda
from ramanlive.models.training.leave_one_out import leave_one_out_scores
from ramanlive.models.validation.scoring import score
from ramanlive.processing import Recipe


@given(st.lists(st.integers(0, 30), min_size=2, max_size=80), st.integers(2, 12))
def test_folds_keep_groups_whole_and_spread_each_class(groups, count):
    groups = np.array(groups)
    folds = assign_folds(TrainingSet(np.empty((len(groups), 0)), groups % 3, groups, 3), count)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    for code in range(3):
        own = groups % 3 == code
        assert len(set(folds[own])) == min(count, len(set(groups[own])))


@pytest.mark.parametrize(("groups", "each"), [(9, 5), (40, 1)])
def test_leaving_one_out_equals_scikit_learn(groups, each):
    spectra = cohort(groups=groups, each=each, effect=0.2)
    model = train(spectra, TrainSettings(components=6, cv="loo"), jobs=1)
    expected = cross_val_predict(
        make_pipeline(PCA(6, svd_solver="full"), LinearDiscriminantAnalysis()),
        Recipe.default().fit(spectra).apply(spectra).intensity,
        spectra.columns["label"],
        groups=spectra.columns["group"],
        cv=LeaveOneGroupOut(),
        method="predict_proba",
    )
    np.testing.assert_allclose(model.parts.evidence.held_out, expected, atol=1e-9)


@given(st.integers(0, 99), st.integers(12, 30), st.integers(4, 40), st.integers(1, 4), st.booleans())
def test_the_downdate_equals_a_refit(seed, count, points, components, awkward):
    random, rows = np.random.default_rng(seed), np.arange(count)
    features = random.normal(size=(count, points)) * np.logspace(0, -3, points)
    if awkward:
        features[1] = features[0]
        features[2] = features[np.delete(rows, 2)].mean(axis=0)
    samples, kind = TrainingSet(features, rows % 2, rows, 2), PcLda(components=components, shrinkage=0.1)
    refits = [kind.fit(samples.rows(rows != row)).scores(features[[row]])[0] for row in rows]
    found = leave_one_out_scores(kind, samples, rows)
    np.testing.assert_allclose(softmax(found), softmax(np.array(refits)), atol=1e-7)


@pytest.mark.parametrize(("cv", "each"), [(2, 4), (5, 4), (7, 4), ("loo", 1)])
def test_nothing_about_a_held_out_label_reaches_its_answer(cv, each, monkeypatch):
    # Fixed folds, since dealing them looks at the labels.
    def by_group(samples, count):
        return np.unique(samples.groups, return_inverse=True)[1] % count

    for module in ("cross_validation", "tuning"):
        monkeypatch.setattr(f"ramanlive.models.training.{module}.assign_folds", by_group)
    spectra = cohort(groups=60 // each, each=each, effect=0.2, axis=SHIFT_CM1[::3])
    own = spectra.columns["group"] == spectra.columns["group"][0]
    relabelled = with_columns(spectra, label=np.where(own, "high", spectra.columns["label"]))
    before, after = (
        train(each, TrainSettings(cv=cv), jobs=1).parts.evidence for each in (spectra, relabelled)
    )
    np.testing.assert_allclose(before.held_out[own], after.held_out[own], atol=1e-9)
    assert not np.allclose(before.held_out[~own], after.held_out[~own])


def test_meaningless_labels_score_chance_and_get_modest_probabilities():
    spectra = cohort(groups=45, each=6, effect=0, noise=0.003)
    model = train(spectra, jobs=1)
    low, high = model.info.validation.interval
    assert low < 1 / 3 < high
    stated = [
        max(each.probabilities.values()) for each in model.classify(cohort(1, noise=0.003)) if each.label
    ]
    assert np.median(stated) < 0.6
    leaky = train(with_columns(spectra, group=None), TrainSettings(independent=True), jobs=1)
    assert leaky.info.validation.interval[0] > 1 / 3


def test_the_permutation_test_and_the_learning_curve(training):
    settings = TrainSettings(components=5, permutations=19, learning_curve=True, cv=3)
    ticks = []
    metrics = train(training, settings, progress=lambda *tick: ticks.append(tick), jobs=1).info.validation
    assert metrics.permutation_test.p_value == 0.05
    assert np.mean(metrics.permutation_test.scores) == pytest.approx(1 / 3, abs=0.1)
    assert [point.groups for point in metrics.learning_curve] == [4, 8, 12, 15, 18]
    assert metrics.learning_curve[0].score < metrics.learning_curve[-1].score == metrics.balanced_accuracy
    assert ticks == [(done + 1, len(ticks)) for done in range(len(ticks))]


def test_metrics_equal_scikit_learns():
    random = np.random.default_rng(0)
    truth, answered = random.choice(3, 300, p=[0.6, 0.3, 0.1]), random.random(300) > 0.1
    probabilities = softmax(random.normal(np.eye(3)[truth], 1)).round(2)
    metrics = score(Labels(CLASSES, truth, np.arange(300) // 5, np.arange(300)), probabilities, answered)
    truth, probabilities = truth[answered], probabilities[answered]
    called = probabilities.argmax(axis=1)
    assert metrics.refused == np.mean(~answered)
    assert metrics.balanced_accuracy == pytest.approx(peer.balanced_accuracy_score(truth, called))
    assert metrics.confusion == peer.confusion_matrix(truth, called).tolist()
    assert sum(count for *_, count in metrics.reliability) == len(truth)
    for code, (name, own) in enumerate(metrics.per_class.items()):
        precision, recall, _, _ = peer.precision_recall_fscore_support(
            truth == code, called == code, average=None
        )
        assert [own.specificity, own.sensitivity] == pytest.approx(recall)
        assert [own.negative_predictive_value, own.positive_predictive_value] == pytest.approx(precision)
        assert own.auc == pytest.approx(peer.roc_auc_score(truth == code, probabilities[:, code]))
        assert peer.auc(*np.transpose(metrics.roc[name])) == pytest.approx(own.auc, abs=0.01)


def test_intervals_count_groups_not_spectra():
    groups = np.repeat(np.arange(40), 25)
    called = np.where(groups < 10, 1 - groups % 2, groups % 2)
    labels = Labels(("a", "b"), groups % 2, groups, groups)
    low, high = score(labels, np.eye(2)[called], np.ones(1000, dtype=bool)).interval
    assert high - low == pytest.approx(2 * 2.02 * np.sqrt(0.75 * 0.25 / 40), rel=0.15)
    assert score(labels, np.eye(2)[groups % 2], np.ones(1000, dtype=bool)).interval[0] < 0.92


def test_many_classes_of_two_groups_each_get_an_interval():
    """Hardly any resample of these groups holds every class."""
    groups = np.repeat(np.arange(100), 4)
    truth = groups % 50
    called = np.where(groups < 25, truth + 1, truth)
    labels = Labels(tuple(map(str, range(50))), truth, groups, groups)
    low, high = score(labels, np.eye(50)[called], np.ones(400, dtype=bool)).interval
    assert 0.6 < low < 0.71 < 0.79 < high < 0.9


@pytest.mark.parametrize("right", [(20, 20), (30, 21), (27, 27, 12)])
def test_intervals_of_a_few_groups_are_neither_empty_nor_everything(right):
    groups, truth = np.repeat(np.arange(len(right)), 30), np.arange(30 * len(right)) % 2
    called = np.where(np.concatenate([np.arange(30) < count for count in right]), truth, 1 - truth)
    metrics = score(Labels(("a", "b"), truth, groups, groups), np.eye(2)[called], np.ones(len(truth), bool))
    low, high = metrics.interval
    assert 0.1 < low < metrics.balanced_accuracy - 0.1 < metrics.balanced_accuracy + 0.1 < high
    assert "may hold less than 95%" in metrics.warnings[0]


def test_a_short_spectrum_is_left_out_and_does_not_shrink_the_range(training):
    intensity = training.intensity.copy()
    intensity[7, 130:] = np.nan
    intensity[1:, -3:] = intensity[::3, :4] = np.nan
    info = train(training.replace(intensity=intensity), TrainSettings(components=5), jobs=1).info
    assert [culled.spectrum for culled in info.culled] == [8]
    assert info.range_cm1 == (SHIFT_CM1[4], SHIFT_CM1[-4])


def test_the_blind_test_knows_rescaled_and_rounded_copies_but_not_repeats(model, training, unseen):
    raw = training.intensity
    for copies in (raw / np.linalg.norm(raw, axis=1, keepdims=True), raw.round(), (raw / 7 - 90).round(1)):
        assert model.trained_on(training.replace(intensity=copies)).all()
        with pytest.raises(InputError, match="trained on 144 of"):
            evaluate(model, with_columns(training.replace(intensity=copies), group=None))
    assert not model.trained_on(unseen).any()
    assert not model.trained_on(training.replace(intensity=np.random.default_rng(1).normal(raw, 20))).any()


def test_numeric_labels_match_however_they_are_written(training, unseen):
    model = train(
        with_columns(training, label=1 * (training.columns["label"] == "high")), TrainSettings(components=5)
    )
    metrics = evaluate(model, with_columns(unseen, label=1.0 * (unseen.columns["label"] == "high")))
    assert metrics.per_class["1"].spectra == 48


def test_warnings_name_duplicates_and_lone_classes_but_no_group(training):
    intensity, labels = training.intensity.copy(), training.columns["label"].copy()
    intensity[30] = intensity[5]
    labels[-8:] = "Low"
    model = train(with_columns(training.replace(intensity=intensity), label=labels), jobs=1)
    text = " ".join(model.info.warnings)
    assert "duplicates of spectra in another group or class (spectrum 31" in text
    assert "'Low' comes from one group only" in text
    assert "differ only in letter case" in text
    assert "Patient" not in text
    assert model.info.validation.per_class["Low"].sensitivity == 0


def test_classes_that_differ_by_their_calibration_validate_at_chance(model):
    spectra = cohort(classes=CLASSES[:2], effect=0, groups=60)
    moved = cohort(classes=CLASSES[:2], effect=0, groups=60, axis=SHIFT_CM1 + 1.5)
    second = (spectra.columns["label"] == "high")[:, None]
    confounded = train(
        spectra.replace(intensity=np.where(second, moved.intensity, spectra.intensity)), jobs=1
    )
    assert confounded.info.validation.balanced_accuracy < 0.6
    assert model.info.warnings == []


@pytest.mark.parametrize(
    ("columns", "settings", "cause"),
    [
        ({"group": None}, {}, "--independent"),
        ({}, {"independent": True}, "share a group"),
        ({"label": None}, {}, "no 'label' column"),
        ({"label": ["a"] * 144}, {}, "at least two"),
        ({"label": ["a"] * 143 + ["b"]}, {}, "class 'b' needs at least 2"),
        ({"label": ["a", "b", " "] * 48}, {}, "48 spectra have no label, first spectrum 3"),
        ({"group": ["p1", "P1 "] * 72}, {}, "one group"),
        ({"label": np.arange(144)}, {}, "plsr"),
        ({}, {"range": "2000:3000"}, "runs from 600 to 1800"),
        ({}, {"components": 142}, "at most 141"),
    ],
)
def test_data_that_cannot_be_validated_is_refused(training, columns, settings, cause):
    with pytest.raises(InputError, match=cause):
        train(with_columns(training, **columns), TrainSettings(**settings))


def test_copies_of_one_spectrum_are_refused(training):
    with pytest.raises(InputError, match="all spectra are the same"):
        train(training.replace(intensity=training.intensity[np.zeros(len(training), dtype=int)]))


def test_a_class_of_unusable_spectra_names_the_cause(training):
    intensity = np.where((training.columns["label"] == "low")[:, None], np.nan, training.intensity)
    with pytest.raises(InputError, match=r"class 'low' .*48 of 144 spectra are unusable"):
        train(training.replace(intensity=intensity))


@pytest.mark.parametrize(("groups", "each", "step"), [(2, 2, 1), (4, 1, 1), (3, 3, 10)])
def test_the_smallest_cohorts_train(groups, each, step):
    spectra = cohort(groups=groups, each=each, classes=CLASSES[:2], axis=SHIFT_CM1[::step])
    model = train(spectra, jobs=1)
    assert {each.label for each in model.classify(spectra)} == set(CLASSES[:2])
    assert f"only {groups} groups" in " ".join(model.info.warnings)
