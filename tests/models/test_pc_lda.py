import numpy as np
import pytest
from cohorts import CLASSES, cohort
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline

from ramanlive.models import TrainSettings, train
from ramanlive.processing import Recipe


def peer(components, **lda):
    return make_pipeline(PCA(components, svd_solver="full"), LinearDiscriminantAnalysis(**lda))


@pytest.mark.parametrize(
    ("classes", "each", "ours", "theirs"),
    [
        (CLASSES, 6, {}, {}),
        (CLASSES[:2], 6, {}, {}),
        (CLASSES, 30, {}, {}),
        (CLASSES, 6, {"priors": "balanced"}, {"priors": np.full(3, 1 / 3)}),
        (CLASSES, 6, {"shrinkage": 0.3}, {"solver": "lsqr", "shrinkage": 0.3}),
    ],
)
def test_probabilities_equal_scikit_learns(classes, each, ours, theirs):
    training = cohort(groups=17, each=each, classes=classes, effect=0.15)
    new = cohort(seed=1, classes=classes, effect=0.15)
    model = train(training, TrainSettings(components=12, **ours))
    pipeline = Recipe.default().fit(training)
    fitted = peer(12, **theirs).fit(pipeline.apply(training).intensity, training.columns["label"])
    expected = fitted.predict_proba(pipeline.apply(new).intensity)

    diagnoses = model.classify(new)
    answered = [row for row, each in enumerate(diagnoses) if each.outcome == "classified"]
    found = np.array([[diagnoses[row].probabilities[name] for name in fitted.classes_] for row in answered])
    assert len(answered) > 0.9 * len(new)
    assert np.mean(found.max(axis=1) < 0.99) > 0.1
    np.testing.assert_allclose(found, expected[answered], rtol=0, atol=1e-8)
