"""Principal components, then linear discriminant analysis, folded into one matrix and one offset."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field

from ramanlive.arrays import Floats, Ints
from ramanlive.models.fitting.pca import leading_axes
from ramanlive.models.fitting.training_set import TrainingSet
from ramanlive.models.kinds.interface import Kind, Linear, Predictor

# How much the scatter from a changed bench, and the mean effects of offsets and tilts, count.
CHANGE_WEIGHT, TILT_WEIGHT, OFFSET_WEIGHTS = 0.35, 0.03, (0.27, 30.0)
# Classes that spread by less than this share of the offsets' effect raise its weight from the least.
WIDE_SPREAD = 0.1


class PcLda(Kind):
    """Linear discriminant analysis of principal component scores.

    When tuned, what a changed bench does to the spectra is added to the within-class covariance, so the
    discriminants avoid those directions. With tuning off it is scikit-learn's PCA and LDA.

    Parameters
    ----------
    components
        How many principal components are kept. More can fit finer differences, and noise.
    shrinkage
        Pulls the within-class covariance of the scores towards their mean variance: 0 not at all, 1 wholly.
    group_weight
        Counts the scatter between the means of groups this many times more. A direction in which patients
        differ then counts for less than one in which only a patient's own spectra do.
    """

    name: ClassVar[str] = "pc-lda"
    averaged: ClassVar[bool] = True

    components: int = Field(20, ge=1)
    shrinkage: float = Field(0.0, ge=0, le=1)
    group_weight: float = Field(0.0, ge=0, le=1000)

    @classmethod
    def grid(cls) -> list[dict[str, Any]]:
        return [
            {"components": components, "shrinkage": shrinkage, "group_weight": weight}
            for components, shrinkage in ((40, 0.1), (80, 0.01), (150, 0.003), (150, 0.02), (150, 0.2))
            for weight in (0.0, 3.0)
        ]

    def fit(self, samples: TrainingSet) -> Predictor:
        return self.fit_each([self], samples)[0]

    @classmethod
    def fit_each(cls, candidates: Sequence[Self], samples: TrainingSet) -> list[Predictor]:
        most = min(max(kind.components for kind in candidates), len(samples) - samples.class_count)
        centre = samples.features.mean(axis=0)
        if samples.bench:
            weight = np.sqrt(CHANGE_WEIGHT * len(samples) / len(samples.bench.changes))
            tilts = np.sqrt(TILT_WEIGHT * len(samples)) * samples.bench.tilts
            changes = np.vstack([weight * samples.bench.changes, tilts, _offset_scatter(samples)])
            stacked = np.vstack([samples.features, changes])
            stacked[: len(samples)] -= centre
            axes = leading_axes(stacked, most)
        else:
            changes, axes = samples.features[:0], samples.principal(most)[1]
        scores, changes = samples.features @ axes.T - axes @ centre, changes @ axes.T
        counts, means = _means(scores, samples.target)
        scores -= means[samples.target]
        units = np.unique(samples.groups * samples.class_count + samples.target, return_inverse=True)[1]
        sizes, group_means = _means(scores, units)
        group_means *= np.sqrt(sizes)[:, None]
        within, between, bench = (each.T @ each / len(samples) for each in (scores, group_means, changes))
        predictors: list[Predictor] = []
        for kind in candidates:
            used = slice(kind.components)
            covariance = within[used, used] + kind.group_weight * between[used, used]
            weights, offset = kind._solve(covariance, bench[used, used], means[:, used], counts)
            weights = weights @ axes[used]
            predictors.append(Linear(weights, offset - weights @ centre))
        return predictors

    def discriminant(self, scatter: Floats, means: Floats, counts: Floats) -> tuple[Floats, Floats]:
        """Weights (k, a) and offsets (k,) on centred, uncorrelated scores.

        `scatter` (a,) holds the scores' sums of squares, `means` (k, a) and `counts` (k,) the classes'.
        Leading axes, if any, run over separate problems.
        """
        within = scatter[..., None] * np.eye(scatter.shape[-1]) - (means * counts[..., None]).mT @ means
        return self._solve(within / counts.sum(axis=-1)[..., None, None], 0.0, means, counts)

    def _solve(
        self, within: Floats, bench: Floats | float, means: Floats, counts: Floats
    ) -> tuple[Floats, Floats]:
        shares, identity = counts / counts.sum(axis=-1, keepdims=True), np.eye(within.shape[-1])
        variances = np.diagonal(within, axis1=-2, axis2=-1)
        # Classes without any spread along some axis would make the covariance singular.
        floor = 1e-14 * (variances + (shares[..., None] * means**2).sum(axis=-2))
        diagonal = self.shrinkage * variances.mean(axis=-1, keepdims=True) + floor
        covariance = (1 - self.shrinkage) * within + diagonal[..., None] * identity + bench
        weights = np.linalg.solve(covariance, means.mT).mT
        offset = -0.5 * (weights * means).sum(axis=-1)
        return weights, offset + np.log(shares) if self.priors == "observed" else offset


def _means(scores: Floats, codes: Ints) -> tuple[Floats, Floats]:
    """The count and the mean row of each code from 0, of which every one occurs."""
    counts = np.bincount(codes)
    sums = np.add.reduceat(scores[np.argsort(codes, kind="stable")], counts.cumsum() - counts)
    return counts.astype(np.float64), sums / counts[:, None]


def _offset_scatter(samples: TrainingSet) -> Floats:
    """Classes measured under different calibrations differ by these, however little noise the spectra have.

    The less a cohort's own classes spread that way, the fewer calibrations it holds, and the more they weigh.
    """
    assert samples.bench
    _, strengths, directions = np.linalg.svd(samples.bench.offsets, full_matrices=False)
    along, wide = samples.features @ directions[:1].T, WIDE_SPREAD * strengths[0] ** 2
    spread, (least, most) = np.var(along - _means(along, samples.target)[1][samples.target]), OFFSET_WEIGHTS
    weight = least / max((spread / wide) ** 3, least / most) if spread < wide else least
    return np.asarray(np.sqrt(weight * len(samples)) * samples.bench.offsets)
