"""Each kind predicts from its saved file what scikit-learn predicts, on spectra that neither has seen."""

from itertools import combinations

import numpy as np
import pytest
from cohorts import CLASSES, cohort
from kinds_peers import peer_of

from ramanlive.models import TrainSettings, load_model, train
from ramanlive.models.kinds import svm
from ramanlive.processing import Recipe

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
FOUR = (*CLASSES, "other")
ANN = {"early_stopping": False, "components": 20, "epochs": 15}


def both(tmp_path, kind, options, classes=CLASSES, each=6):
    """Our diagnoses of new spectra, their features, and the peer fitted to the same training features."""
    training = cohort(groups=17, each=each, classes=classes, effect=0.2)
    new = cohort(seed=1, classes=classes, effect=0.2)
    target = "dose" if kind == "plsr" else "label"
    settings = TrainSettings(kind=kind, options=options, tune=False, cv=2, target=target)
    train(training, settings, jobs=1).save(tmp_path / "model.rlm")
    diagnoses = load_model(tmp_path / "model.rlm").classify(new)
    answered = [row for row, each in enumerate(diagnoses) if each.outcome == "classified"]
    assert len(answered) > 0.8 * len(new)

    pipeline, truth = Recipe.default().fit(training), training.columns[target]
    truth = truth if kind == "plsr" else np.unique(truth, return_inverse=True)[1]
    peer = peer_of(settings.kinds()[0]).fit(pipeline.apply(training).intensity, truth)
    return [diagnoses[row] for row in answered], pipeline.apply(new).intensity[answered], peer


def probabilities(diagnoses):
    return np.array([list(each.probabilities.values()) for each in diagnoses])


@pytest.mark.parametrize(
    ("kind", "options", "classes", "each", "tolerance"),
    [
        ("ann", ANN, CLASSES, 6, 1e-8),
        ("ann", ANN | {"activation": "tanh", "hidden": "12,7"}, CLASSES, 30, 1e-8),
        ("ann", ANN | {"activation": "logistic", "priors": "balanced"}, CLASSES[:2], 30, 1e-8),
        ("ann", ANN | {"activation": "identity", "seed": 5}, FOUR, 6, 1e-8),
        # The peer is run to convergence, while ours stops at scikit-learn's usual tolerance.
        ("logistic", {}, CLASSES, 6, 2e-3),
        ("logistic", {"components": 10, "cost": 1, "priors": "balanced"}, CLASSES[:2], 6, 2e-3),
        ("pls-da", {"components": 4}, CLASSES[:2], 6, 2e-3),
        ("pls-da", {"components": 5, "scaling": "autoscale", "priors": "balanced"}, FOUR, 6, 2e-3),
    ],
)
def test_probabilities(tmp_path, kind, options, classes, each, tolerance):
    diagnoses, features, peer = both(tmp_path, kind, options, classes, each)
    found = probabilities(diagnoses)
    assert np.mean(found.max(axis=1) < 0.99) > 0.1
    np.testing.assert_allclose(found, peer.predict_proba(features), rtol=0, atol=tolerance)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("forest", {"trees": 20}),
        (
            "forest",
            {"trees": 10, "components": 8, "criterion": "entropy", "priors": "balanced", "min_leaf": 3},
        ),
        # Large nodes, where no two cuts tie: scikit-learn settles ties at random.
        ("tree", {"max_depth": 3, "min_leaf": 25, "components": 8}),
        ("tree", {"criterion": "id3", "prune": 0.03, "min_leaf": 25, "components": 8, "priors": "balanced"}),
        ("tree", {"max_depth": 2}),
    ],
)
def test_leaf_shares_but_for_their_floor(tmp_path, kind, options):
    diagnoses, features, peer = both(tmp_path, kind, options, each=30)
    expected = np.maximum(peer.predict_proba(features), 1e-3)
    assert len(np.unique(expected, axis=0)) > 2
    np.testing.assert_allclose(probabilities(diagnoses), expected / expected.sum(axis=1)[:, None], atol=1e-12)


@pytest.mark.parametrize("scaling", ["centre", "autoscale"])
def test_plsr(tmp_path, scaling):
    diagnoses, features, peer = both(tmp_path, "plsr", {"components": 6, "scaling": scaling})
    np.testing.assert_allclose([each.quantity.value for each in diagnoses], peer.predict(features), rtol=1e-9)


@pytest.mark.parametrize(
    ("options", "classes", "precomputed"),
    [
        ({}, CLASSES[:2], 4000),
        ({"priors": "balanced", "cost": 1}, FOUR, 4000),
        ({"kernel": "linear"}, CLASSES, 4000),
        ({"gamma": 2}, CLASSES, 10),
        ({"priors": "balanced"}, FOUR, 10),
        ({"cost": 1000}, CLASSES[:2], 10),
        ({"kernel": "linear"}, CLASSES, 10),
    ],
)
def test_svm(tmp_path, monkeypatch, options, classes, precomputed):
    monkeypatch.setattr(svm, "MAX_PRECOMPUTED", precomputed)
    monkeypatch.setattr("ramanlive.models.fitting.working_sets.WORKING_POINTS", 32)
    diagnoses, features, peer = both(tmp_path, "svm", options, classes)
    margins = peer.decision_function(features).reshape(len(features), -1) * (-1 if len(classes) == 2 else 1)
    duels = np.full((len(features), len(classes), len(classes)), np.inf)
    for (first, second), margin in zip(combinations(range(len(classes)), 2), margins.T, strict=True):
        duels[:, first, second], duels[:, second, first] = margin, -margin
    odds = np.exp(duels.min(axis=2))
    found = probabilities(diagnoses)
    np.testing.assert_allclose(found, odds / odds.sum(axis=1)[:, None], atol=1e-3)
    undefeated = odds.max(axis=1) > 1.002
    assert undefeated.mean() > 0.9
    assert (found.argmax(axis=1) == peer.predict(features))[undefeated].all()
