import re

import numpy as np
import pytest
from cohorts import cohort
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import entropy
from sklearn.tree import DecisionTreeClassifier

from ramanlive.models import TrainSettings, train
from ramanlive.models.fitting.training_set import TrainingSet
from ramanlive.models.kinds import Tree
from ramanlive.models.report.tree import tree_rules


def noisy(seed, count=400, width=5):
    random = np.random.default_rng(seed)
    features = random.normal(size=(count, width))
    target = (features[:, :3] + random.normal(size=(count, 3))).argmax(axis=1)
    return TrainingSet(features, target, np.arange(count), 3)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"max_depth": 3}, {"max_depth": 3}),
        ({"min_gain": 0.01}, {"min_impurity_decrease": 0.01}),
        ({"prune": 0.01}, {"ccp_alpha": 0.01}),
        ({"prune": 0.05}, {"ccp_alpha": 0.05}),
        ({"prune": 1}, {"ccp_alpha": 1}),
    ],
)
def test_growth_and_pruning_give_scikit_learns_nodes(criterion, ours, theirs):
    samples = noisy(0, 1000)
    tree = Tree(criterion=criterion, min_leaf=15, **ours).fit(samples)
    peer = DecisionTreeClassifier(criterion=criterion, min_samples_leaf=15, random_state=0, **theirs)
    nodes = peer.fit(samples.features, samples.target).tree_
    np.testing.assert_array_equal(tree.variable, np.maximum(nodes.feature, -1))
    np.testing.assert_array_equal(tree.threshold, nodes.threshold * (nodes.feature >= 0))
    np.testing.assert_array_equal(tree.sizes, nodes.n_node_samples)


@settings(max_examples=6)
@given(st.integers(0, 10**6))
def test_gain_ratio_follows_quinlans_definition(seed):
    samples = noisy(seed, 40)
    features = samples.features.astype(np.float32)
    cuts = []
    for column in features.T:
        tried = []
        for value in np.sort(column)[:-1]:
            sides = [samples.target[column <= value], samples.target[column > value]]
            after = sum(len(side) / 40 * entropy(np.bincount(side), base=2) for side in sides)
            gain = entropy(np.bincount(samples.target), base=2) - after
            tried.append((gain, gain / entropy(list(map(len, sides)), base=2), len(sides[0])))
        cuts.append(max(tried, key=lambda cut: round(cut[0], 10)))
    gains, ratios, sizes = np.transpose(cuts)
    tree = Tree(criterion="C4.5", max_depth=1, min_leaf=1).fit(samples)
    assert ratios[tree.variable[0]] == pytest.approx(ratios[gains >= gains.mean()].max())
    assert tree.sizes[1] == sizes[tree.variable[0]]


def test_among_equal_cuts_the_widest_gap_wins():
    features = np.array([[0, 0, 0], [1, 1, 1], [2, 5, 3], [3, 6, 4]], dtype=float)
    tree = Tree().fit(TrainingSet(features, np.array([0, 0, 1, 1]), np.arange(4), 2))
    assert (tree.variable[0], tree.threshold[0]) == (1, 3)


@pytest.mark.parametrize("select", [None, "vip"])
def test_rules_name_the_marker_bands_in_wavenumbers(select):
    settings = TrainSettings(kind="tree", tune=False, options={"prune": 0.05}, select=select)
    rules = tree_rules(train(cohort(effect=0.8), settings, jobs=1))
    shifts_cm1 = sorted(map(float, re.findall(r"([\d.]+) cm⁻¹ ≤", rules)))
    assert shifts_cm1 == pytest.approx([786, 1336], abs=20)
    assert sorted(re.findall(r": (\w+) \(\d+% of \d+ spectra\)", rules)) == ["benign", "high", "low"]


def test_only_one_tree_has_rules():
    assert tree_rules(train(cohort(each=3), TrainSettings(components=3), jobs=1)) == ""
