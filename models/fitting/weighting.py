"""Choose among candidates, and calibrate their probabilities, from held-out scores."""

import numpy as np

from ramanlive.arrays import Floats, Ints
from ramanlive.models.fitting.training_set import TrainingSet

COOLEST, WARMEST = 1e-3, 2.0
TRUST = 1.5
MIN_SHARE = 0.4


def choose_weights(scores: Floats, held_out: TrainingSet, families: Ints) -> Floats:
    """A weight for each of (candidates, n, outputs) scores: the best of each family shares in the answer."""
    weights = np.zeros(len(scores))
    if not len(held_out):
        firsts = np.unique(families, return_index=True)[1]
        weights[firsts] = 1 / len(firsts)
        return weights
    if not held_out.class_count:
        weights[((scores[:, :, 0] - held_out.target) ** 2).mean(axis=1).argmin()] = 1
        return weights
    factors, losses = np.array([fit_temperature(candidate, held_out) for candidate in scores]).T
    best = np.array([np.where(families == family, losses, np.inf).argmin() for family in np.unique(families)])
    # The more groups there are, the more a difference in loss can be trusted.
    trust = TRUST * np.sqrt(len(np.unique(held_out.groups)))
    shares = np.exp(-trust * (losses[best] - losses.min()))
    shares[shares < MIN_SHARE] = 0
    weights[best] = factors[best] * shares / shares.sum()
    return weights * fit_temperature(np.tensordot(weights, scores, 1), held_out)[0]


def fit_temperature(scores: Floats, held_out: TrainingSet) -> tuple[float, float]:
    """The factor on the scores (an inverse temperature) with the least balanced log-loss, and that loss."""
    from scipy.optimize import minimize_scalar

    scores = scores - scores.max(axis=1, keepdims=True)
    own = scores[np.arange(len(scores)), held_out.target]
    weights = held_out.balanced_weights() / len(scores)

    def loss(log_factor: float) -> float:
        factor = np.exp(log_factor)
        return float(weights @ (np.log(np.exp(factor * scores).sum(axis=1)) - factor * own))

    best = minimize_scalar(loss, bounds=np.log([COOLEST, WARMEST]), method="bounded", options={"xatol": 0.01})
    return float(np.exp(best.x)), float(best.fun)
