"""The self-organising map against MiniSom, and the feedback network against automatic differentiation."""

import autograd
import autograd.numpy as anp
import numpy as np
import pytest
from autograd.misc import flatten
from minisom import MiniSom
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

from ramanlive.models.fitting.self_organising_map import FINAL_RADIUS, fit_map, flat_map, map_clusters
from ramanlive.models.kinds import KINDS
from ramanlive.models.kinds.som import MIN_SHARE


def blobs(centres):
    points, truth = make_blobs(200, 6, centers=centres, random_state=0)
    return PCA().fit_transform(points), truth


def test_the_map_equals_minisoms_batch_training():
    points, side, epochs = blobs(4)[0], 5, 6
    peer = MiniSom(side, side, points.shape[1], learning_rate=1)
    peer.get_weights()[:] = flat_map(points, side).reshape(side, side, -1)
    for peer._sigma in np.geomspace(side / 2, FINAL_RADIUS, epochs):
        peer.train_batch_offline(points, 1)
    np.testing.assert_allclose(
        fit_map(points, side, epochs), peer.get_weights().reshape(side**2, -1), atol=1e-9
    )


@pytest.mark.parametrize("count", [2, 5])
def test_clusters_of_the_map_are_the_true_ones(count):
    points, truth = blobs(count)
    assert adjusted_rand_score(truth, map_clusters(points, count)) == 1


def test_identical_points_make_one_cluster():
    assert map_clusters(np.ones((5, 1)), 3).tolist() == [0] * 5


def test_a_spectrum_gets_the_class_shares_of_minisoms_winner(samples_of):
    samples = samples_of()
    fitted = KINDS["som"](side=4, components=5).fit(samples)
    points = samples.features @ fitted.axes.T + fitted.offset
    peer = MiniSom(4, 4, 5)
    peer.get_weights()[:] = fitted.units.reshape(4, 4, 5)
    winners = [peer.winner(point) for point in points]
    pulls = np.array([peer.neighborhood(winner, FINAL_RADIUS) for winner in winners])
    counts = np.array([np.bincount(samples.target, pulls[:, row, column]) for row, column in winners])
    expected = np.maximum(counts / counts.sum(axis=1, keepdims=True), MIN_SHARE)
    np.testing.assert_allclose(np.exp(fitted.scores(samples.features)), expected, atol=1e-12)


def test_the_feedback_network_equals_one_differentiated_by_autograd(samples_of):
    samples = samples_of(groups=17)
    kind = KINDS["rnn"](windows=7, hidden=5, epochs=8, priors="balanced")
    spread, width = samples.features.std(axis=0), 58
    padded = np.zeros((len(samples), 7 * width))
    padded[:, :400] = 2 * (samples.features - samples.features.mean(axis=0)) / (spread + spread.mean())

    def scores(inputs, feedback, biases, outputs, offset):
        state, total = np.zeros((len(padded), 5)), offset
        for step, window in enumerate(np.split(padded, 7, axis=1)):
            state = anp.tanh(anp.dot(window, inputs.T) + anp.dot(state, feedback.T) + biases)
            total = total + anp.dot(state, outputs[:, 5 * step : 5 * step + 5].T)
        return total

    def loss(flat):
        weights = unflatten(flat)
        found = scores(*weights)
        losses = anp.log(anp.exp(found).sum(axis=1)) - found[np.arange(len(found)), samples.target]
        squares = sum(anp.sum(each**2) for each in weights if each.ndim == 2)
        return anp.mean(losses * samples.balanced_weights()) + kind.penalty * squares / 2 / len(found)

    random, shapes = np.random.default_rng(0), [(5, width), (5, 5), (5,), (3, 35), (3,)]
    start, unflatten = flatten(
        [random.normal(0, 0.3 / size[-1] ** 0.5, size) * (len(size) > 1) for size in shapes]
    )
    peer = minimize(autograd.value_and_grad(loss), start, method="L-BFGS-B", jac=True, options={"maxiter": 8})
    fitted = kind.fit(samples)
    assert np.abs(fitted.feedback).max() > 0.05
    np.testing.assert_allclose(
        softmax(fitted.scores(samples.features), axis=1),
        softmax(scores(*unflatten(peer.x)), axis=1),
        atol=1e-8,
    )
