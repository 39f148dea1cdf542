"""Principal components, then linear discriminant analysis, with straight or curved boundaries."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field

from ramanlive.arrays import Floats
from ramanlive.models.fitting.folds import some
from ramanlive.models.fitting.pca import leading_axes
from ramanlive.models.fitting.projection import Projection
from ramanlive.models.fitting.radial import kernel_matrix
from ramanlive.models.fitting.training_set import TrainingSet, means_by
from ramanlive.models.kinds.interface import Kind, Linear, Predictor
from ramanlive.models.kinds.radial_basis import RadialBasis

# How much the scatter from a changed bench, and the mean effects of offsets and tilts, count.
CHANGE_WEIGHT, TILT_WEIGHT, OFFSET_WEIGHTS = 0.35, 0.03, (0.27, 30.0)
# Classes that spread by less than this share of the offsets' effect raise its weight from the least.
WIDE_SPREAD = 0.1
# Whitening stops short by this share of the mean variance. GAMMA is per total variance after it.
DISTANCE_FLOOR, GAMMA = 0.2, 0.5
# A curve says nothing beyond what it was shown, so it is shown changes this many times as large.
EXAGGERATION, CURVED_CHANGE_WEIGHT, DISTANCE_BENCH_WEIGHT = 2.0, 0.25, 80.0
K_MEANS_STEPS, POINTS_PER_CENTRE = 3, 20
# Fewer spectra seem better separated, and give larger scores. On one scale, the probabilities and verdict
# limits that were learned on the folds suit the final fit too.
TUNED_SEPARATION = 100.0


class _Scatter(NamedTuple):
    """The classes' counts and means, and the covariances within them, between groups and from the bench."""

    counts: Floats
    means: Floats
    within: Floats
    between: Floats
    bench: Floats

    @classmethod
    def of(cls, scores: Floats, changes: Floats, samples: TrainingSet) -> "_Scatter":
        """It overwrites `scores`."""
        counts, means = means_by(scores, samples.target)
        scores -= means[samples.target]
        sizes, group_means = means_by(scores, samples.units()[1])
        group_means *= np.sqrt(sizes)[:, None]
        return cls(counts, means, *(each.T @ each / len(scores) for each in (scores, group_means, changes)))

    def leading(self, used: slice) -> "_Scatter":
        return _Scatter(self.counts, self.means[:, used], *(each[used, used] for each in self[2:]))

    def along(self, axes: Floats) -> "_Scatter":
        return _Scatter(self.counts, self.means @ axes.T, *(axes @ each @ axes.T for each in self[2:]))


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
    centres
        With 0 the boundaries between classes are straight. Otherwise the discriminants are fitted to the
        scores' likeness to this many typical training spectra, and can curve around a class of several sorts.
    """

    name: ClassVar[str] = "pc-lda"
    averaged: ClassVar[bool] = True

    components: int = Field(20, ge=1)
    shrinkage: float = Field(0.0, ge=0, le=1)
    group_weight: float = Field(0.0, ge=0, le=1000)
    centres: int = Field(0, ge=0, le=4096)

    @classmethod
    def grid(cls) -> list[dict[str, Any]]:
        return [
            {"components": components, "shrinkage": shrinkage, "group_weight": weight}
            for components, shrinkage in ((40, 0.1), (80, 0.01), (150, 0.003), (150, 0.02), (150, 0.2))
            for weight in (0.0, 3.0)
        ] + [{"components": 90, "shrinkage": 0.05, "group_weight": 4.0, "centres": 256}]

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
        projection = Projection(axes, -axes @ centre)
        scatter = _Scatter.of(projection.apply(samples.features), changes @ axes.T, samples)
        predictors: list[Predictor] = []
        for kind in candidates:
            used = slice(kind.components)
            leading = Projection(axes[used], projection.offset[used])
            if kind.centres:
                predictors.append(kind._curved(samples, leading, scatter.leading(used)))
            else:
                predictors.append(Linear(*leading.then(*kind._straight(scatter.leading(used)))))
        return predictors

    def _straight(self, scatter: _Scatter) -> tuple[Floats, Floats]:
        covariance = scatter.within + self.group_weight * scatter.between
        # A change of the bench is common to a group's spectra, so it weighs as the groups do.
        bench = (1 + self.group_weight) * scatter.bench
        weights, offset = self._solve(covariance, bench, scatter.means, scatter.counts)
        separation = np.vecdot(weights, scatter.means - scatter.means.mean(axis=0)).mean()
        scale = max(TUNED_SEPARATION / separation, 1) if bench.any() and separation > 0 else 1
        return scale * weights, scale * offset

    def _curved(self, samples: TrainingSet, projection: Projection, scatter: _Scatter) -> RadialBasis:
        """Kernel discriminant analysis (Mika et al., 1999) on Nyström features.

        Distances count for less along what varies within a class, or with the bench.
        """
        floor = DISTANCE_FLOOR * scatter.within.diagonal().mean()
        whitening = _whitening(scatter.within + DISTANCE_BENCH_WEIGHT * scatter.bench, floor)
        points = projection.apply(samples.features) @ whitening.T
        scale = np.sqrt(GAMMA / points.var(axis=0).sum())
        points, projection = scale * points, Projection(*projection.then(scale * whitening, np.zeros(1)))
        share = max(self.centres // samples.class_count, 1)
        centres = np.vstack(
            [_typical(points[samples.target == code], share) for code in range(samples.class_count)]
        )
        changes = np.empty((0, len(centres)))
        if bench := samples.bench:
            origins, changed = (
                kernel_matrix(projection.apply(each), centres, 1)
                for each in (bench.origins, bench.origins + EXAGGERATION * bench.changes)
            )
            changes = np.sqrt(CURVED_CHANGE_WEIGHT * len(samples) / len(origins)) * (changed - origins)
        basis = _whitening(kernel_matrix(centres, centres, 1), 1e-6)
        scatter = _Scatter.of(kernel_matrix(points, centres, 1), changes, samples)
        weights, intercepts = self._straight(scatter.along(basis))
        return RadialBasis(*projection, centres, weights @ basis, intercepts)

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


def _whitening(covariance: Floats, floor: float) -> Floats:
    from scipy.linalg import solve_triangular

    identity = np.eye(len(covariance))
    root = np.linalg.cholesky(covariance + max(floor, 1e-30) * identity)
    return np.asarray(solve_triangular(root, identity, lower=True, check_finite=False))


def _typical(points: Floats, most: int) -> Floats:
    """A few steps of k-means. scikit-learn's takes longer to import than all of this to run."""
    points = points[some(np.arange(len(points)), POINTS_PER_CENTRE * most)]
    centres = points[np.linspace(0, len(points) - 1, min(most, len(points))).astype(int)]
    for _ in range(K_MEANS_STEPS):
        nearest = (points @ centres.T - np.vecdot(centres, centres) / 2).argmax(axis=1)
        centres = means_by(points, np.unique(nearest, return_inverse=True)[1])[1]
    return np.asarray(centres)


def _offset_scatter(samples: TrainingSet) -> Floats:
    """Classes measured under different calibrations differ by these, however little noise the spectra have.

    The less a cohort's own classes spread that way, the fewer calibrations it holds, and the more they weigh.
    """
    assert samples.bench
    _, strengths, directions = np.linalg.svd(samples.bench.offsets, full_matrices=False)
    along, wide = samples.features @ directions[:1].T, WIDE_SPREAD * strengths[0] ** 2
    spread, (least, most) = np.var(along - means_by(along, samples.target)[1][samples.target]), OFFSET_WEIGHTS
    weight = least / max((spread / wide) ** 3, least / most) if spread < wide else least
    return np.asarray(np.sqrt(weight * len(samples)) * samples.bench.offsets)
