import numpy as np
import pytest
from cohorts import cohort

from ramanlive.models import TrainSettings, train
from ramanlive.models.fitting.training_set import TrainingSet
from ramanlive.models.kinds import PcLda


def two_sorts(seed):
    """One class lies on both sides of the other, so no straight boundary parts them."""
    random = np.random.default_rng(seed)
    target, features = np.arange(400) % 2, random.normal(size=(400, 6))
    features[:, 0] += 6 * target * random.choice([-1, 1], 400)
    return TrainingSet(features, target, np.arange(400), 2)


def accuracy(kind):
    new = two_sorts(1)
    return np.mean(kind.fit(two_sorts(0)).scores(new.features).argmax(axis=1) == new.target)


def test_centres_part_a_class_of_two_sorts():
    assert accuracy(PcLda(components=6)) < 0.75
    assert accuracy(PcLda(components=6, centres=64, shrinkage=0.05)) > 0.95


def test_they_equal_scikit_learns_discriminant_of_the_rbf_kernel():
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.metrics.pairwise import rbf_kernel

    known, new = two_sorts(0), two_sorts(1)
    fitted = PcLda(components=6, centres=20).fit(known)

    def alike(samples):
        return rbf_kernel(samples.features @ fitted.axes.T + fitted.offset, fitted.centres, gamma=1)

    peer = LinearDiscriminantAnalysis(solver="lsqr").fit(alike(known), known.target)
    np.testing.assert_allclose(
        np.diff(fitted.scores(new.features))[:, 0], peer.decision_function(alike(new)), atol=1e-6
    )


def test_the_mean_slopes_are_those_of_finite_differences():
    fitted = PcLda(components=6, centres=20).fit(two_sorts(0))
    at = np.linalg.solve(fitted.axes, (fitted.centres - fitted.offset).T).T
    rises = [(fitted.scores(at + step) - fitted.scores(at - step)).mean(axis=0) for step in 1e-5 * np.eye(6)]
    np.testing.assert_allclose(fitted.mean_slopes(), np.transpose(rises) / 2e-5, atol=1e-6)


@pytest.mark.parametrize(("groups", "options"), [(3, {}), (12, {"centres": 0})])
def test_few_groups_or_no_centres_keep_the_boundaries_straight(groups, options):
    model = train(cohort(groups=groups), TrainSettings(options=options), jobs=1)
    assert {member.settings["centres"] for member in model.info.members} == {0}


def test_the_default_curves_where_that_helps(model):
    assert any(member.settings["centres"] for member in model.info.members)
