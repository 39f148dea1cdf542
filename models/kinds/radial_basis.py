"""Scores that are linear in a spectrum's likeness to typical training spectra, and so curved in itself."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.kernels.scores import affine
from ramanlive.kernels.wide_layer import WideLayer
from ramanlive.models.fitting.projection import projection_fits
from ramanlive.models.fitting.radial import comparison, kernel_matrix, likeness, with_squared_lengths
from ramanlive.models.kinds.interface import Linear, Predictor


@dataclass(frozen=True, eq=False)
class RadialBasis(Predictor):
    """The likeness to a centre is exp(-squared distance), after the projection.

    Attributes
    ----------
    axes, offset : (a, p), (a,)
    centres : (m, a)
    weights, intercepts : (k, m), (k,)
    """

    name: ClassVar[str] = "radial-basis"
    axes: Floats
    offset: Floats
    centres: Floats
    weights: Floats
    intercepts: Floats

    def scores(self, features: Floats) -> Floats:
        project, compare = self._wide_layers
        return affine(
            likeness(compare(with_squared_lengths(project(features))), 1), self.weights, self.intercepts
        )

    @cached_property
    def _wide_layers(self) -> tuple[WideLayer, WideLayer]:
        return WideLayer(self.axes, self.offset), WideLayer(*comparison(self.centres, 1))

    def mean_slopes(self) -> Floats:
        """(k, p) what a unit of each feature adds to the scores, on average over the centres."""
        alike = kernel_matrix(self.centres, self.centres, 1)
        pulls = alike.mean(axis=0)[:, None] * self.centres - alike @ self.centres / len(alike)
        return np.asarray(2 * self.weights @ pulls @ self.axes)

    def has_valid_shapes(self, feature_count: int, output_count: int) -> bool:
        return (
            projection_fits(self.axes, self.offset, feature_count)
            and self.centres.shape[1:] == self.offset.shape
            and self.centres.dtype == np.float64
            and Linear(self.weights, self.intercepts).has_valid_shapes(len(self.centres), output_count)
        )
