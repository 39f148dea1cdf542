"""What holds for all kinds, including any added later."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from cohorts import cohort
from hypothesis import given, settings
from hypothesis import strategies as st

from ramanlive.errors import InputError
from ramanlive.kernels.wide_layer import WideLayer
from ramanlive.models import TrainSettings, load_model, train
from ramanlive.models.file.archive import pack, unpack
from ramanlive.models.fitting.training_set import TrainingSet
from ramanlive.models.kinds import KINDS

QUICK = {"forest": {"trees": 8}, "ann": {"epochs": 12}, "rnn": {"epochs": 15}}
every_kind = pytest.mark.parametrize("name", KINDS)


def quick(name, **options):
    return KINDS[name](**QUICK.get(name, {}) | options)


@pytest.fixture(scope="module")
def data(samples_of):
    return {quantity: samples_of(quantity) for quantity in (False, True)}


@pytest.fixture(scope="module")
def predictors(data):
    return {name: quick(name).fit(data[kind.quantitative]) for name, kind in KINDS.items()}


@pytest.fixture(scope="module")
def models():
    def tuned(name, kind):
        target = "dose" if kind.quantitative else "label"
        return TrainSettings(kind=name, options=QUICK.get(name, {}), target=target, cv=3)

    return {name: train(cohort(each=5), tuned(name, kind), jobs=1) for name, kind in KINDS.items()}


@every_kind
def test_a_tuned_model_is_right_about_new_groups(models, name):
    new = cohort(seed=1)
    answers = [pair for pair in enumerate(models[name].classify(new)) if pair[1].outcome == "classified"]
    assert len(answers) > 0.85 * len(new)
    if KINDS[name].quantitative:
        errors = [each.quantity.value - new.columns["dose"][row] for row, each in answers]
        assert np.std(errors) < 0.3 * new.columns["dose"].std()
    else:
        assert np.mean([each.label == new.columns["label"][row] for row, each in answers]) > 0.8


def test_prediction_imports_no_training_library(models, tmp_path):
    for name, model in models.items():
        model.save(tmp_path / f"{name}.rlm")
    script = (
        "import pathlib, sys; sys.modules['sklearn'] = None; from ramanlive.models import load_model\n"
        "print(len([load_model(path) for path in pathlib.Path().glob('*.rlm')]))"
    )
    # Loading runs each predictor, on the file's known answer.
    assert int(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)) == len(KINDS)


@every_kind
def test_a_row_scores_the_same_alone_or_in_any_batch(data, predictors, name):
    features, predictor = data[False].features, predictors[name]
    whole = predictor.scores(features)
    for size in (1, 7):
        parts = [predictor.scores(features[at : at + size]) for at in range(0, len(features), size)]
        np.testing.assert_array_equal(np.vstack(parts), whole)
    assert predictor.scores(features[:0]).shape == (0, whole.shape[1])


@pytest.mark.parametrize("activation", ["tanh", "logistic"])
def test_curved_activations_do_not_depend_on_the_batch_either(data, activation):
    network, features = (
        quick("ann", activation=activation, hidden="13,5").fit(data[False]),
        data[False].features,
    )
    np.testing.assert_array_equal(
        [network.scores(row[None])[0] for row in features], network.scores(features)
    )


@every_kind
def test_shared_fits_equal_separate_ones_and_leave_the_data_alone(data, name):
    samples, candidates = data[KINDS[name].quantitative], quick(name).candidates()
    before = samples.features.copy()
    for candidate, shared in zip(candidates, KINDS[name].fit_each(candidates, samples), strict=True):
        np.testing.assert_allclose(candidate.fit(samples).scores(before), shared.scores(before), atol=1e-6)
    np.testing.assert_array_equal(samples.features, before)


@every_kind
@pytest.mark.parametrize("shape", ["tiny", "one variable", "copied rows", "constant columns", "one group"])
def test_degenerate_data_gives_a_usable_predictor(name, shape):
    random = np.random.default_rng(0)
    features = {
        "tiny": random.normal(size=(3, 30)),
        "one variable": random.normal(size=(12, 1)),
        "copied rows": np.tile(random.normal(size=(2, 30)), (6, 1)),
        "constant columns": random.normal(size=(12, 30)) * (np.arange(30) < 2) + 0.1,
        "one group": random.normal(size=(12, 30)),
    }[shape]
    rows, classes = np.arange(len(features)), 0 if KINDS[name].quantitative else 2
    samples = TrainingSet(
        features, rows % 2 if classes else rows % 2.0, rows * (shape != "one group"), classes
    )
    predictor = quick(name, components=500).fit(samples)
    assert predictor.has_valid_shapes(features.shape[1], classes or 1)
    assert np.isfinite(predictor.scores(features)).all()
    assert all(np.isfinite(array).all() for array in predictor.arrays().values())


@every_kind
def test_an_array_of_another_shape_or_type_does_not_fit(data, predictors, name):
    predictor, size = predictors[name], (data[False].features.shape[1], 1 if KINDS[name].quantitative else 3)
    assert predictor.has_valid_shapes(*size)
    assert not predictor.has_valid_shapes(size[0] - 1, size[1])
    assert not predictor.has_valid_shapes(size[0], size[1] + 1)
    for field, array in predictor.arrays().items():
        other_type = array.astype(np.int64 if array.dtype == np.float64 else np.float64)
        for wrong in [other_type, array[None], *([array[:-1], array[:0]] if array.size else [])]:
            assert not replace(predictor, **{field: wrong}).has_valid_shapes(*size), field


@pytest.mark.parametrize("name", ["tree", "forest", "svm", "ann"])
@settings(max_examples=100)
@given(st.data())
def test_an_edited_index_is_refused_or_harmless(data, predictors, name, draw):
    """The kernels run here as plain Python, where an index out of bounds raises."""
    predictor, features = predictors[name], data[False].features[:3]
    field = draw.draw(
        st.sampled_from([key for key, each in predictor.arrays().items() if each.dtype == np.int64])
    )
    array = getattr(predictor, field).copy()
    extremes = st.sampled_from([399, 400, 2**31, 2**63 - 1, -(2**63)])
    array[draw.draw(st.integers(0, len(array) - 1))] = draw.draw(st.integers(-3, 40) | extremes)
    edited = replace(predictor, **{field: array})
    if edited.has_valid_shapes(features.shape[1], 3):
        with pytest.MonkeyPatch.context() as patch:
            module = sys.modules[type(edited).__module__]
            for kernel in {"_walk", "_worst_margins"} & set(vars(module)):
                patch.setattr(module, kernel, getattr(module, kernel).py_func)
            assert np.isfinite(edited.scores(features)).all()


@pytest.mark.parametrize(
    ("field", "value"), [("right", 0), ("right", -1), ("right", 10**6), ("variable", 10**6)]
)
def test_a_file_whose_tree_loops_or_strays_does_not_load(models, field, value):
    document, arrays = unpack(models["tree"].to_bytes())
    arrays[f"member0/{field}"][0] = value
    with pytest.raises(InputError, match="do not fit together"):
        load_model(pack(document, arrays))


def test_early_stopping_sees_through_what_only_groups_share():
    """Labels are random per group, so a random hold-out of spectra would keep improving."""
    random, groups = np.random.default_rng(0), np.repeat(np.arange(60), 5)
    features = random.normal(size=(60, 20))[groups] + 0.3 * random.normal(size=(300, 20))
    network = KINDS["ann"](penalty=0.1, epochs=80)
    assert network.best_epochs(TrainingSet(features, groups % 3, groups, 3)) < 20
    assert network.best_epochs(TrainingSet(features, groups % 3, np.arange(300), 3)) > 40


@given(st.integers(0, 40), st.integers(1, 40), st.integers(1, 40))
def test_a_wide_layer_is_a_matrix_product(count, width, outputs):
    random = np.random.default_rng(0)
    rows, weights, offset = (random.normal(size=size) for size in ((count, width), (outputs, width), outputs))
    np.testing.assert_allclose(WideLayer(weights, offset)(rows), rows @ weights.T + offset, atol=1e-12)
