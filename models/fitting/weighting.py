"""Choose among candidates, and calibrate their probabilities, from held-out scores."""

import numpy as np

from ramanlive.arrays import Floats, Ints
from ramanlive.models.fitting.training_set import TrainingSet, means_by

COOLEST, WARMEST = 1e-4, 2.0
# How fast a share falls with its loss, and the least that is kept. Kinds err differently, so mix more freely.
WITHIN_KIND, BETWEEN_KINDS = (8.0, 0.1), (1.5, 0.4)
NEWTON_STEPS = 30
# Where every held-out answer is right, warming stops once this many errors are expected among them all.
LEAST_EXPECTED_ERRORS = 1e-3
# How much the loss of each group's mean score counts, and the number of groups at which it counts half of it.
POOLED_SHARE, HALF_POOLED_GROUPS = 0.8, 20


def choose_weights(scores: Floats, held_out: TrainingSet, families: Ints, kinds: Ints) -> Floats:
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
    groups = len(np.unique(held_out.groups))
    pooled_share = POOLED_SHARE * groups / (groups + HALF_POOLED_GROUPS)
    losses += pooled_share * (_pooled_losses(scores, held_out) - losses)
    best = np.array([np.where(families == family, losses, np.inf).argmin() for family in np.unique(families)])
    by_kind = [best[kinds[best] == kind] for kind in np.unique(kinds)]
    kind_shares = _shares(np.array([losses[own].min() for own in by_kind]), groups, *BETWEEN_KINDS)
    for own, share in zip(by_kind, kind_shares, strict=True):
        weights[own] = factors[own] * share * _shares(losses[own], groups, *WITHIN_KIND)
    return weights * fit_temperature(np.tensordot(weights, scores, 1), held_out)[0]


def _pooled_losses(scores: Floats, held_out: TrainingSet) -> Floats:
    """A verdict averages many spectra, so it gains from fine detail that is too noisy to class one."""
    firsts, units = held_out.units()
    pooled = held_out.rows(firsts)
    return np.array([fit_temperature(means_by(candidate, units)[1], pooled)[1] for candidate in scores])


def _shares(losses: Floats, group_count: int, trust: float, least: float) -> Floats:
    """The more groups there are, the more a difference in loss can be trusted."""
    shares = np.exp(-trust * np.sqrt(group_count) * (losses - losses.min()))
    shares[shares < least] = 0
    return np.asarray(shares / shares.sum())


def fit_temperature(scores: Floats, held_out: TrainingSet) -> tuple[float, float]:
    """The factor on the scores (an inverse temperature) with the least balanced log-loss, and that loss."""
    # With a row per class, sums over the classes run along contiguous memory.
    table = np.ascontiguousarray(scores.T)
    table = table - table.max(axis=0)
    own, weights = table[held_out.target, np.arange(len(scores))], held_out.balanced_weights() / len(scores)
    factor = float(np.clip(1 / max(-np.median(table.min(axis=0)), 1e-9), COOLEST, WARMEST))
    for _ in range(NEWTON_STEPS):
        odds = np.exp(factor * table)
        total, weighted = odds.sum(axis=0), odds * table
        mean = weighted.sum(axis=0) / total
        slope, curvature = (
            weights @ (mean - own),
            weights @ ((weighted * table).sum(axis=0) / total - mean**2),
        )
        # Where every answer is certain the loss is straight, and the slope alone says which way to go.
        step = -slope / curvature if curvature > 1e-100 else -factor if slope > 1e-9 else factor
        better = float(np.clip(factor + step, max(factor / 3, COOLEST), min(3 * factor, WARMEST)))
        loss = float(weights @ (np.log(total) - factor * own))
        if abs(better - factor) < 0.005 * factor or loss * len(scores) < LEAST_EXPECTED_ERRORS:
            break
        factor = better
    return factor, loss
