import re
from datetime import datetime, timedelta

import numpy as np
import pytest
from cohorts import cohort, with_columns

from ramanlive import InputError
from ramanlive.models import TrainSettings, report_html, train
from ramanlive.models.cohort import training_labels
from ramanlive.models.training.batches import confounder_warnings
from ramanlive.models.training.cautions import check_patients

PLAIN = TrainSettings(components=5)


def warnings_about(spectra, **columns):
    spectra = with_columns(spectra, **columns)
    return confounder_warnings(spectra, training_labels(spectra, PLAIN), PLAIN)


def codes_of(spectra):
    return (np.unique(spectra.columns[name], return_inverse=True)[1] for name in ("label", "group"))


def test_a_batch_equal_to_the_label_is_the_first_thing_that_the_report_says(training):
    classes, _ = codes_of(training)
    model = train(with_columns(training, batch=np.array(["mon", "tue", "wed"])[classes]), PLAIN)
    assert re.match("The metrics cannot be trusted: the column 'batch'", model.info.warnings[0])
    text = re.sub(r"<[^>]*>", "", report_html(model).partition("<body>")[2])
    assert text.split()[:5] == ["The", "metrics", "cannot", "be", "trusted:"]


def test_classes_measured_one_after_the_other_are_found_though_no_two_patients_share_a_day(training):
    classes, groups = codes_of(training)
    dates = (np.datetime64("2026-01-01") + 40 * classes + groups).astype(str)
    assert "cannot be trusted: the column 'date'" in warnings_about(training, date=dates)[0]


def test_a_column_that_mostly_gives_the_class_is_named_with_its_accuracy():
    spectra = cohort(groups=60, each=2, classes=("a", "b"))
    classes, groups = codes_of(spectra)
    operator = np.array(["Ann", "Bo"])[classes ^ (groups < 6)]
    (warning,) = warnings_about(spectra, operator=operator)
    assert re.search("'operator' alone predicts the class, .* 0.90, .* --batch operator", warning)


def test_ids_file_names_and_blank_or_constant_columns_are_no_batches(training):
    classes, groups = codes_of(training)
    rows = np.arange(len(training))
    columns = {
        "file": np.char.add(training.columns["label"], rows.astype(str)),
        "patient": 100 * classes + groups,
        "row": np.argsort(np.argsort(classes, kind="stable")),
        "note": np.full(len(rows), ""),
        "site": np.full(len(rows), "A"),
    }
    assert warnings_about(training, **columns) == []


@pytest.mark.parametrize("groups", [12, 40])
def test_unrelated_columns_are_rarely_named(groups):
    spectra, random = cohort(groups=groups, each=2, classes=("a", "b")), np.random.default_rng(0)
    _, codes = codes_of(spectra)
    columns = {f"column{index}": random.integers(2 + index % 9, size=groups)[codes] for index in range(200)}
    assert len(warnings_about(spectra, **columns)) <= 2


def test_holding_out_batches_shows_what_folds_of_patients_hide():
    spectra = cohort(groups=36, each=4, classes=("a", "b"), effect=0)
    days = np.arange(len(spectra)) // 4 % 6
    bumps = 150 * np.exp(-0.5 * ((spectra.axis - np.linspace(680, 1720, 6)[:, None]) / 8) ** 2)
    spectra = with_columns(spectra.replace(intensity=spectra.intensity + bumps[days]), day=days)
    by_patient = train(spectra, TrainSettings(components=20)).info.validation
    by_day = train(spectra, TrainSettings(components=20, batch="Day")).info.validation
    assert by_patient.balanced_accuracy > 0.9
    assert by_day.balanced_accuracy < 0.7
    assert {name: (own.spectra, own.groups) for name, own in by_day.per_batch.items()} == {
        str(day): (24, 6) for day in range(6)
    }


def test_batches_that_cannot_be_held_out_are_explained(training):
    for column, cause in [
        (np.arange(len(training)) % 2, "link them all"),
        (np.zeros(len(training)), "the same"),
    ]:
        with pytest.raises(InputError, match=cause):
            train(with_columns(training, day=column), TrainSettings(batch="day"))
    with pytest.raises(InputError, match="no 'day' column"):
        train(training, TrainSettings(batch="day"))


def test_batches_named_after_groups_leave_no_id_in_the_file(training):
    model = train(training, TrainSettings(components=5, batch="group"))
    assert list(model.info.validation.per_batch)[:2] == ["batch 1", "batch 2"]


def test_mixed_lasers_are_refused_and_one_that_drifts_is_not(training):
    _, groups = codes_of(training)
    with pytest.raises(InputError, match="different lasers, 532 to 785 nm"):
        train(with_columns(training, laser_nm=np.where(groups % 2, 785.0, 532.0)))
    assert train(with_columns(training, laser_nm=np.array([785.0, 784.6, np.nan])[groups % 5 % 3]), PLAIN)


def test_one_patient_for_each_class_is_too_few_for_the_station():
    with pytest.raises(InputError, match="one patient only"):
        check_patients(cohort(groups=3), PLAIN)
    check_patients(cohort(groups=6), PLAIN)


def test_a_spectrum_that_is_there_twice_counts_once(training):
    twice = train(training[np.r_[0, : len(training)]], PLAIN).info
    assert [(each.spectrum, each.code) for each in twice.culled] == [(2, "duplicate")]
    assert twice.validation == train(training, PLAIN).info.validation


def test_an_instrument_that_measured_one_class_of_three_is_named(training):
    instrument = np.where(training.columns["label"] == "low", "A", "B")
    (warning,) = warnings_about(training, instrument=instrument)
    assert "'instrument' alone predicts the class, with a balanced accuracy of 0.67" in warning


@pytest.mark.parametrize("form", ["%d.%m.%Y", "%m/%d/%Y %H:%M", "%d/%m/%Y", "%Y/%m/%d"])
def test_dates_are_put_in_order_however_they_are_written(training, form):
    classes, patients = codes_of(training)
    days = np.unique(100 * classes + patients, return_inverse=True)[1]
    written = [(datetime(2026, 2, 20) + timedelta(days=day)).strftime(form) for day in days.tolist()]
    assert "cannot be trusted" in warnings_about(training, day=written)[0]


def test_a_batch_of_times_is_their_day(training):
    _, patients = codes_of(training)
    times = [f"2026-03-0{1 + each // 9} {8 + each % 9:02}:30" for each in patients]
    model = train(with_columns(training, at=times), TrainSettings(components=5, batch="at"), jobs=1)
    assert list(model.info.validation.per_batch) == ["2026-03-01", "2026-03-02"]


@pytest.mark.parametrize("name", ["Laser", "excitation_nm", "Laser wavelength (nm)"])
def test_mixed_lasers_are_refused_under_other_names(training, name):
    with pytest.raises(InputError, match="532 to 785 nm"):
        train(with_columns(training, **{name: np.resize(["532 nm", "785"], len(training))}))
