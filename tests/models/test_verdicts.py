import numpy as np
import pytest
from answers import CLASSES, answers, diagnosis, learn, verdict_codes
from cohorts import cohort, with_columns
from hypothesis import given, settings
from hypothesis import strategies as st

from ramanlive import InputError, Reason
from ramanlive.models import Diagnosis, TrainSettings, evaluate, seal, specimen_verdict, train
from ramanlive.models.verdict.answers import Answers
from ramanlive.models.verdict.risk import safe_limit


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def ordered_rule():
    return learn(*answers(np.random.default_rng(0), 60, apart=6, ordered=True))


def judge(rule, diagnoses):
    return rule.verdict(Answers.of(diagnoses, CLASSES))


def refused(code, message="Do something."):
    return Diagnosis.refused([Reason(code, message)])


def test_independent_scores_give_the_conformal_quantile_and_copies_add_nothing(random):
    scores = random.permutation(100).astype(float)
    assert 90 < safe_limit(scores, np.arange(100), 10) < 91
    assert 90 < safe_limit(scores.repeat(7), np.arange(100).repeat(7), 70) < 91
    # Ten scores from each of ten patients who differ are worth ten scores, and 19% of those is one.
    assert safe_limit(scores, np.arange(100), 19) < 82
    assert safe_limit(np.sort(scores), np.arange(100) // 10, 19) > 90


@pytest.mark.parametrize(("max_error", "spectra"), [(0.1, 2), (0.1, 200), (0.03, 10)])
def test_the_stated_error_holds_on_new_patients_for_any_number_of_spectra(random, max_error, spectra):
    # The error is an average over cohorts, so it takes many of them, each with new patients of its own.
    rules = [learn(*answers(random, 120, apart=2.2), max_error=max_error) for _ in range(60)]
    called = np.array([verdict_codes(rule, *answers(random, 90, spectra, apart=2.2)) for rule in rules])
    truth = np.arange(90) % 3
    assert {rule.error.wrong for rule in rules} == {max_error}
    assert max_error / 3 < np.mean((called >= 0) & (called != truth)) <= max_error
    assert np.mean(called == truth) > 2.5 * max_error + 0.2


@pytest.mark.parametrize("spectra", [4, 30, 200])
def test_focal_disease_is_found_by_a_rule_learned_on_pure_specimens(random, spectra):
    rules = [learn(*answers(random, 60, apart=4, ordered=True)) for _ in range(5)]
    probabilities, labels = answers(random, 300, spectra, apart=4, ordered=True, focal=True)
    called, truth = (
        np.array([verdict_codes(rule, probabilities, labels) for rule in rules]),
        labels.specimen_truth(),
    )
    assert np.mean(((called >= 0) & (called < truth))[:, truth > 0]) <= 0.05
    assert np.mean((called >= 0) & (called != truth)) <= 0.1
    assert np.mean(called == truth) > 0.65
    assert np.mean(called[:, truth == 0] == 0) > 0.5


def test_strays_in_a_large_map_are_no_disease_to_a_rule_learned_on_small_specimens(random):
    def noisy(patients, spectra):
        probabilities, labels = answers(random, patients, spectra, apart=5, ordered=True)
        strays = random.random(len(probabilities)) < 0.004
        probabilities[strays] = [1e-4, 1 - 2e-4, 1e-4]
        return probabilities, labels

    probabilities, labels = noisy(90, 1000)
    called, truth = verdict_codes(learn(*noisy(60, 3)), probabilities, labels), labels.specimen_truth()
    assert np.mean(called > truth) < 0.05
    assert np.mean(called[truth == 2] == 2) > 0.9


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 27), st.sampled_from(CLASSES[1:]), st.floats(0.8, 1), st.sampled_from([2.0, 6, 30]))
def test_three_confident_severe_spectra_never_get_the_mildest_verdict(mild, severe, probability, apart):
    diagnoses = [diagnosis("normal", 1.0)] * mild + [diagnosis(severe, probability)] * 3
    rule = learn(*answers(np.random.default_rng(0), 12, 4, apart=apart, ordered=True))
    assert judge(rule, diagnoses).label != "normal"


def test_four_tumour_spots_of_ten_are_never_normal(random, ordered_rule):
    diagnoses = [diagnosis("normal", 0.999)] * 6 + [diagnosis("carcinoma", 0.999)] * 4
    for verdict in specimen_verdict(diagnoses), judge(learn(*answers(random, 60)), diagnoses):
        assert (verdict.outcome, verdict.reasons[0].code) == ("inconclusive", "mixed")
    verdict = judge(ordered_rule, diagnoses)
    assert (verdict.label, verdict.probabilities["carcinoma"]) == ("carcinoma", pytest.approx(0.999))
    assert "At most 10 in 100 specimens get a wrong class, and at most 5 in 100 too mild" in verdict.statement
    assert judge(ordered_rule, diagnoses[::-1]) == verdict


def test_a_small_cohort_states_the_error_that_it_can_support(random):
    assert learn(*answers(random, 6, apart=9)).error.wrong == 0.15
    assert learn(*answers(random, 9, apart=9, ordered=True)).error.milder == 0.1
    assert learn(*answers(random, 6, apart=9, specimens=20)).error.wrong == 0.15


def test_one_odd_patient_does_not_make_a_small_cohort_useless(random):
    probabilities, labels = answers(random, 12, apart=4)
    probabilities[:10] = [0, 0, 1]
    rule, (probabilities, labels) = learn(probabilities, labels), answers(random, 90, apart=4)
    assert rule.error.wrong == 0.17
    assert np.mean(verdict_codes(rule, probabilities, labels) == labels.specimen_truth()) > 0.6


def test_only_the_most_severe_verdict_stops_a_scan_early(ordered_rule):
    def settled(label, count):
        return ordered_rule.settled(Answers.of([diagnosis(label, 0.9999)] * count, CLASSES), 30 - count)

    assert (settled("carcinoma", 2), settled("carcinoma", 3)) == (False, True)
    assert not any(settled(label, count) for label in CLASSES[:2] for count in range(1, 30))


def test_stopping_early_seldom_changes_the_verdict(random):
    rule = learn(*answers(random, 90, 25, apart=2))
    used, same = [], []
    for table in answers(random, 150, 25, apart=2)[0].reshape(150, 25, 3):
        count = next((n for n in range(1, 25) if rule.settled(Answers(CLASSES, table[:n]), 25 - n)), 25)
        used.append(count)
        same.append(len({rule.verdict(Answers(CLASSES, each)).label for each in (table, table[:count])}) == 1)
    assert np.mean(used) < 12
    assert np.mean(same) > 0.92


def test_what_the_bench_spoiled_is_not_held_against_the_specimen():
    good = [diagnosis("normal")] * 3
    verdict = specimen_verdict([refused("uncalibrated")] * 9 + good)
    assert (verdict.label, verdict.spectra, verdict.refusals) == ("normal", 3, {"uncalibrated": 9})
    assert specimen_verdict([refused("substrate_only")] * 90 + good * 4).label == "normal"
    (reason,) = specimen_verdict([refused("substrate_only", "Move onto the sample.")] * 9 + good).reasons
    assert reason.message.endswith("9 refused: Move onto the sample.")


def test_a_spectrum_near_a_tie_is_uncertain():
    assert diagnosis("a", 0.55, "ab").to_dict()["uncertain"]
    assert not diagnosis("a", 0.65, "ab").uncertain
    assert not diagnosis("a", 0.55, "abc").uncertain


def test_specimens_never_depend_on_the_label(training, model, unseen):
    paired = with_columns(training, group=np.arange(len(training)) // 24)
    validation = train(paired, TrainSettings(components=5), jobs=1).info.validation
    assert validation.per_specimen is None
    assert "6 groups hold several labels" in validation.warnings[-1]
    ordered = train(paired, TrainSettings(components=5, severity="Benign, low,high"), jobs=1)
    own = ordered.info.validation.per_specimen
    assert (own.specimens, sum(own.confusion[1]) + own.undecided[1]) == (6, 6)
    mixed = with_columns(unseen, group=np.arange(len(unseen)) // 24, specimen=["slide 1"] * len(unseen))
    own = evaluate(model, mixed).per_specimen
    assert (own.specimens, own.mixed, own.inconclusive) == (6, 6, 1)
    assert (
        evaluate(ordered, mixed, allow_same_group_ids=True, sealed=seal(ordered, [mixed])).per_specimen.milder
        == 0
    )


def test_an_operating_point_gives_the_sensitivity_asked_at_the_cost_shown():
    def hard(seed):
        return cohort(seed, groups=90, each=3, classes=("normal", "tumour"), effect=0.15)

    plain = train(hard(0), TrainSettings(components=6), jobs=1)
    (offered,) = (each for each in plain.info.validation.operating_points["tumour"] if each.asked == 0.95)
    keen = train(hard(0), TrainSettings(components=6, sensitivity="tumour=0.95"), jobs=1)
    assert keen.info.verdict_rule.sensitivity.threshold == offered.threshold
    before, after = evaluate(plain, hard(1)), evaluate(keen, hard(1))
    assert before.per_class["tumour"].sensitivity < 0.9 < after.per_class["tumour"].sensitivity
    assert keen.info.validation.per_class["tumour"].specificity == pytest.approx(
        offered.specificity, abs=0.15
    )
    at = np.array(after.roc_thresholds["tumour"])[:, None]
    found = np.array(
        [
            each.probabilities["tumour"]
            for each in keen.classify(hard(1)[np.arange(270) // 3 % 2 == 1])
            if each.label
        ]
    )
    np.testing.assert_allclose((found >= at).mean(axis=1), np.array(after.roc["tumour"])[:, 1], atol=1e-4)


def test_an_operating_point_holds_for_specimens_too(random):
    probabilities, labels = answers(random, 600, 4, apart=1.5)
    missed = []
    for sensitivity in None, "dysplasia=0.95":
        rules = [
            learn(*answers(random, 150, 4, apart=1.5), max_error=0.2, sensitivity=sensitivity)
            for _ in range(5)
        ]
        called = np.array([verdict_codes(rule, probabilities, labels)[1::3] for rule in rules])
        missed.append(np.mean((called >= 0) & (called != 1)))
    assert missed[0] > 0.15
    assert missed[1] < 0.06


def test_a_quantity_gets_an_interval_and_is_refused_outside_its_range():
    def doses(seed, effect=0.5):
        return with_columns(cohort(seed, 60, 1, effect=effect), label=None)

    model = train(doses(0), TrainSettings(kind="plsr", target="dose"), jobs=1)
    assert evaluate(model, doses(1)).per_specimen.right > 0.8
    first = model.classify(doses(1)[0])
    value, (low, high) = (found := model.verdict(first).quantity).value, found.interval
    assert low < value == first[0].quantity.value < high
    strong = model.classify(doses(2, effect=1.3)[1::3])
    trained = model.info.verdict_rule.trained
    assert all(each.quantity.value < trained[1] + 0.2 * np.ptp(trained) for each in strong if each.quantity)
    beyond = [each for each in strong if each.reasons and each.reasons[0].code == "out_of_range"]
    assert model.verdict(first * 3 + beyond[:2]).reasons[0].code == "out_of_range"


def test_a_class_with_a_comma_can_be_put_in_order():
    settings = TrainSettings(severity='normal, "carcinoma, in situ","carcinoma, invasive"')
    assert settings.severity == ("normal", "carcinoma, in situ", "carcinoma, invasive")


def test_another_models_diagnoses_get_no_verdict(model):
    foreign = Diagnosis("classified", "high", {"high": 0.9, "normal": 0.1})
    with pytest.raises(InputError, match="other classes"):
        model.verdict([foreign] * 5)
