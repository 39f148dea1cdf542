"""A model states no error that its validation contradicts, and says when it could not check one."""

import numpy as np
import pytest
from cohorts import cohort, with_columns
from scipy.stats import binomtest

from ramanlive.errors import InputError
from ramanlive.models import TrainSettings, evaluate, train
from ramanlive.models.validation.stated_error import refuted

HOLDS = "holds for specimens like theirs"


def quick(spectra, **settings):
    return train(spectra, TrainSettings(components=5, **settings), jobs=1).info


@pytest.mark.parametrize("wrong", range(8))
def test_an_error_is_refuted_where_the_binomial_test_says_so(model, wrong):
    rule, metrics = model.info.verdict_rule, model.info.validation
    own = metrics.per_specimen.model_copy(update={"wrong": wrong / 18})
    found = refuted(rule, metrics.model_copy(update={"per_specimen": own}))
    assert ("wrong" in found) == (binomtest(wrong, 18, rule.max_wrong, "greater").pvalue < 0.05)


def test_a_model_states_no_lower_error_than_one_that_validation_refutes(training):
    info = train(training, TrainSettings(batch="label"), jobs=1).info
    assert info.verdict_rule.max_wrong >= info.validation.per_specimen.wrong > 0.5
    assert HOLDS not in info.verdict_rule.statement
    assert any("chance cannot explain" in warning for warning in info.warnings)


def test_a_verdict_says_when_its_error_is_unchecked_or_confounded(training):
    assert HOLDS in quick(training).verdict_rule.statement
    replicates = with_columns(training, group=np.arange(len(training)) % 4)
    assert "has not been checked" in quick(replicates).verdict_rule.statement
    days = with_columns(training, day=np.char.add("day of ", training.columns["label"]))
    assert "cannot be trusted" in quick(days).verdict_rule.statement


def test_settings_that_cannot_be_met_are_named(training):
    warnings = " ".join(quick(training, max_error=0.01, max_milder=0.002).warnings)
    assert "18 groups cannot support an error of 1 in 100" in warnings
    assert "no effect without --severity" in warnings


def test_a_blind_test_says_when_the_stated_error_fails(model, unseen):
    assert not evaluate(model, unseen).warnings
    swapped = with_columns(unseen, label=np.roll(unseen.columns["label"], 8))
    assert "does not hold for these specimens" in evaluate(model, swapped).warnings[0]


def test_every_metric_scores_the_classes_of_the_operating_point():
    spectra = cohort(effect=0.12)
    spectra = with_columns(spectra, day=np.arange(len(spectra)) // 48)
    metrics = quick(spectra, sensitivity="high=0.99", batch="day").validation
    assert metrics.per_class["high"].specificity < 0.8
    assert metrics.same_bench.right == pytest.approx(np.trace(metrics.confusion) / len(spectra))
    by_day = np.mean([each.balanced_accuracy for each in metrics.per_batch.values()])
    assert by_day == pytest.approx(metrics.balanced_accuracy, abs=0.02)


def test_a_quantity_is_not_taken_for_classes(training):
    with pytest.raises(InputError, match="--kind plsr"):
        quick(with_columns(training, dose=np.arange(len(training)) // 8 * 0.37), target="dose")


def test_python_names_the_target_in_any_letter_case_too(training):
    info = quick(with_columns(training, label=None, Diagnosis=training.columns["label"]), target="diagnosis")
    assert (info.classes, info.warnings) == (quick(training).classes, quick(training).warnings)


@pytest.mark.parametrize("given", [{"max_error": 10}, {"max_milder": "5%"}, {"sensitivity": "high=95%"}])
def test_a_percentage_is_told_from_a_share(given):
    with pytest.raises(ValueError, match=r"0\.05 for 5%"):
        TrainSettings(**given)
