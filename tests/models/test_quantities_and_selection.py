import numpy as np
import pytest
from cohorts import cohort

from ramanlive import InputError, read
from ramanlive.formats import write
from ramanlive.models import Diagnosis, TrainSettings, evaluate, load_model, train


@pytest.fixture(scope="module")
def dose_model(training):
    return train(training, TrainSettings(kind="plsr", target="dose"), jobs=1)


def test_a_quantity_comes_with_the_error_that_new_data_shows(dose_model, unseen):
    diagnoses = dose_model.classify(unseen)
    errors = [each.quantity.value for each in diagnoses] - unseen.columns["dose"]
    rmse, stated = np.sqrt(np.mean(errors**2)), diagnoses[0].quantity
    assert rmse < 0.3 * unseen.columns["dose"].std()
    assert stated.rmsecv == dose_model.info.validation.rmse == pytest.approx(rmse, rel=0.4)
    assert evaluate(dose_model, unseen).rmse == pytest.approx(rmse)
    assert (stated.name, diagnoses[0].label, diagnoses[0].probabilities) == ("dose", None, None)
    assert Diagnosis.from_dict(diagnoses[0].to_dict()) == diagnoses[0]
    highest = unseen[int(unseen.columns["dose"].argmax())]
    assert dose_model.inspect(highest).bands[0][0].shift_cm1 == pytest.approx(786, abs=8)


def test_a_quantity_on_the_command_line(cli, training, unseen, tmp_path):
    write(tmp_path / "training.csv", training)
    write(tmp_path / "new.csv", unseen[:8])
    model = tmp_path / "dose.rlm"
    options = ["--kind", "plsr", "--components", 6, "-o", model]
    assert "must hold numbers" in cli("train", tmp_path / "training.csv", *options).err
    assert "RMSE" in cli("train", tmp_path / "training.csv", "--target", "dose", *options).out
    assert "#8: dose 0.2" in cli("classify", model, tmp_path / "new.csv").out
    assert "RMSE" in cli("evaluate", model, tmp_path / "new.csv").out


def test_a_constant_quantity_is_refused(training):
    constant = training.replace(columns=training.columns | {"dose": np.ones(len(training))})
    with pytest.raises(InputError, match="different values"):
        train(constant, TrainSettings(kind="plsr", target="dose"))


@pytest.mark.parametrize(("select", "most"), [(None, 0.0229), ("cars", 0.002)])
def test_measured_corn_moisture_needs_no_settings(measured, select, most):
    settings = TrainSettings(kind="plsr", target="moisture", independent=True, select=select)
    metrics = train(read(measured / "labelled/corn_nir.csv"), settings, jobs=1).info.validation
    assert metrics.rmse < most
    assert metrics.refused <= 0.05


def test_selected_variables_feed_the_classifier_while_the_gate_sees_everything(training, unseen):
    model = load_model(train(training, TrainSettings(select="cars", components=4), jobs=1).to_bytes())
    chosen_cm1 = model.parts.pipeline.axis[model.parts.selection.variables]
    assert len(chosen_cm1) < 200
    assert all(np.abs(chosen_cm1 - marker).min() < 10 for marker in (786, 1336))
    assert model.parts.selection.traces
    assert evaluate(model, unseen).balanced_accuracy > 0.85
    unused_cm1 = unseen.axis[np.abs(unseen.axis[20:-20, None] - chosen_cm1).min(axis=1).argmax() + 20]
    foreign = unseen.intensity + 2000 * np.exp(-(((unseen.axis - unused_cm1) / 10) ** 2))
    assert not any(each.label for each in model.classify(unseen.replace(intensity=foreign)))


def test_selection_inside_the_folds_leaves_meaningless_labels_at_chance():
    settings = TrainSettings(select="cars", components=5)
    cohorts = (cohort(seed, groups=60, each=1, classes=("a", "b"), effect=0, noise=0.1) for seed in range(4))
    scores = [train(spectra, settings, jobs=1).info.validation.balanced_accuracy for spectra in cohorts]
    assert np.mean(scores) == pytest.approx(0.5, abs=0.1)


def test_auto_averages_kinds_and_stays_behind_the_gate(unseen):
    model = train(cohort(groups=12, each=4, axis=unseen.axis[::2]), TrainSettings(kind="auto", cv=3), jobs=1)
    assert len({member.kind for member in model.info.members}) > 1
    assert evaluate(model, unseen).balanced_accuracy > 0.8
    assert [model.classify(unseen[row])[0] for row in range(10)] == model.classify(unseen)[:10]
    assert not any(each.label for each in model.classify(unseen.replace(intensity=unseen.intensity[:, ::-1])))
