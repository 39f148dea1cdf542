"""Faults that stay within a cohort's own variation, and would change answers."""

from dataclasses import replace

import numpy as np
import pytest
from cohorts import SHIFT_CM1, cohort, peaks

from ramanlive import InputError, Spectra
from ramanlive.models import TrainSettings, load_model, train
from ramanlive.models.gate.context import Agreement
from ramanlive.station.monitoring.drift import Summary, judge_recent

NOISY = {"noise": 0.05, "effect": 0.25}
PLACE = (SHIFT_CM1 - 1100) / 700


@pytest.fixture(scope="module")
def noisy():
    return train(cohort(groups=36, **NOISY), jobs=1)


@pytest.fixture(scope="module")
def new():
    return cohort(1, groups=45, **NOISY)


def labels_of(model, intensity):
    return np.array([each.label or "" for each in model.classify(Spectra(SHIFT_CM1, intensity))])


def wrong(model, spectra, intensity):
    labels = labels_of(model, intensity)
    return np.mean((labels != "") & (labels != spectra.columns["label"]))


def without_second_look(model):
    other = load_model(model.to_bytes())
    other.parts = replace(other.parts, gate=replace(other.parts.gate, second_look=None))
    return other


def test_weak_contaminants_are_refused_where_they_would_change_the_answer(noisy, new):
    assert np.mean(labels_of(noisy, new.intensity) == "") <= 0.03
    random, models, shares = np.random.default_rng(0), (noisy, without_second_look(noisy)), []
    for height in np.linspace(150, 250, 30):
        bands = list(zip(random.uniform(620, 1780, 4), random.uniform(4, 15, 4), strict=True))
        contaminated = new.intensity + height * random.uniform(0.3, 1, 4) @ peaks(bands)
        shares.append([wrong(each, new, contaminated) for each in models])
    # One that falls on the bands that mark a class looks like that class, so some always do harm.
    rises = np.array(shares) - [wrong(each, new, new.intensity) for each in models]
    with_it, without = rises.clip(0).sum(axis=0)
    assert with_it < 0.6 * without
    assert rises[:, 0].mean() < rises[:, 1].mean() - 0.04


def test_a_refusal_names_the_extra_band_and_is_the_same_alone(noisy, new):
    contaminated = new.replace(intensity=new.intensity + 250 * peaks([(760, 10)]))
    diagnoses = noisy.classify(contaminated)
    messages = [each.reasons[0].message for each in diagnoses if each.reasons]
    named = [int(message.split()[4]) for message in messages if "contaminant" in message]
    assert len(named) > 5
    assert np.median(named) == pytest.approx(760, abs=7)
    assert diagnoses == [noisy.classify(contaminated[row])[0] for row in range(len(new))]


def test_validation_counts_the_refusals_of_the_second_look():
    spectra = cohort(groups=36, **NOISY)
    spectra.intensity[:8] += 400 * peaks([(760, 10)])
    assert train(spectra, jobs=1).info.validation.refused >= 2 / len(spectra)


@pytest.mark.parametrize(("range_cm1", "most"), [(None, 0.03), ((700, 900), 0.08)])
def test_new_patients_pass_a_model_of_a_few_clean_ones(range_cm1, most):
    clean = {"noise": 0.002, "effect": 0.3}
    model = train(cohort(2, groups=6, **clean), TrainSettings(range=range_cm1), jobs=1)
    assert np.mean(labels_of(model, cohort(1, groups=54, each=4, **clean).intensity) == "") <= most


def test_a_narrow_range_must_fit_the_bands_around_it(training, unseen, monkeypatch):
    model, inside = train(training, TrainSettings(range=(1200, 1400)), jobs=1), abs(SHIFT_CM1 - 1300) <= 100
    spoiled = unseen.intensity.copy()
    spoiled[:, inside] += 150 * np.sin(SHIFT_CM1[inside] / 8)
    assert not any(labels_of(model, spoiled))
    assert np.mean(labels_of(model, unseen.intensity) == "") <= 0.05
    monkeypatch.setattr(Agreement, "measure", lambda _, shapes: np.zeros(len(shapes)))
    with pytest.raises(InputError, match="no longer gives"):
        load_model(model.to_bytes())


@pytest.mark.parametrize(("tilt", "alarms"), [(0, []), (0.15, ["drift"])])
def test_a_tilt_rings_the_alarm_though_patients_differ_widely(tilt, alarms):
    def varied(seed, groups):
        spectra = cohort(seed, groups=groups, each=4)
        own = np.random.default_rng(seed).uniform(0, 900, (groups, 3)).repeat(4, axis=0)
        return spectra.replace(intensity=spectra.intensity + own @ peaks([(700, 30), (1180, 30), (1540, 30)]))

    model, recent = train(varied(0, 30), TrainSettings(components=10), jobs=1), varied(1, 20)
    recent = recent.replace(intensity=recent.intensity * np.exp(tilt * PLACE))
    patients = [recent[start : start + 4] for start in range(0, len(recent), 4)]
    found = judge_recent(model, [Summary.of(model, each, model.classify(each)) for each in patients])[1]
    assert [each.code for each in found] == alarms
    assert all("high shifts are stronger" in each.message for each in found)
