"""A plane in which to show where a spectrum lies among the training classes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ramanlive.arrays import Floats, Ints
from ramanlive.kernels.scores import affine
from ramanlive.models.fitting.pca import principal_axes
from ramanlive.models.fitting.training_set import TrainingSet

COMPONENTS = 20
MAX_POINTS = 1000


@dataclass(frozen=True, eq=False)
class ScoreMap:
    """Linear discriminants of the processed spectra, then principal components, whatever the model's kind.

    Attributes
    ----------
    loadings, offset : (2, g), (2,)
    points, codes : (m, 2), (m,)
        A sample of the training spectra, and their classes.
    """

    loadings: Floats
    offset: Floats
    points: Floats
    codes: Ints

    @classmethod
    def fit(cls, samples: TrainingSet) -> Self:
        centre = samples.features.mean(axis=0)
        variances, axes = principal_axes(samples.features, min(COMPONENTS, max(2, len(samples) // 5)), centre)
        whitening = axes / np.sqrt(variances)[:, None]
        codes = samples.target if samples.class_count else np.zeros(len(samples), dtype=np.int64)
        scores = samples.features @ whitening.T - whitening @ centre
        means = np.array([scores[codes == code].mean(axis=0) for code in np.unique(codes)])
        # In whitened scores, the principal axes of the class means are the discriminants.
        discriminants = principal_axes(means[codes], min(2, len(means) - 1))[1][: len(means) - 1]
        plane = np.linalg.qr(np.vstack([discriminants, np.eye(len(axes))]).T)[0].T[:2]
        loadings = np.zeros((2, len(centre)))
        loadings[: len(plane)] = plane @ whitening
        shown = np.sort(np.random.default_rng(0).permutation(len(samples))[:MAX_POINTS])
        points = (samples.features[shown] - centre) @ loadings.T
        return cls(loadings, -loadings @ centre, points.round(3), codes[shown])

    def place(self, processed: Floats) -> Floats:
        return affine(processed, self.loadings, self.offset)
