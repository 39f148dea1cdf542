"""A supervised self-organising map: a spectrum gets the class shares of the unit nearest to it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from ramanlive.arrays import Floats
from ramanlive.kernels.wide_layer import WideLayer
from ramanlive.models.fitting.projection import Projection, principal_projection, projection_fits
from ramanlive.models.fitting.self_organising_map import (
    FINAL_RADIUS,
    fit_map,
    nearest_units,
    neighbourhood_means,
)
from ramanlive.models.fitting.training_set import TrainingSet
from ramanlive.models.kinds.interface import Kind, Predictor

MAX_SIDE = 32
# A unit that met only one class has not ruled out the others.
MIN_SHARE = 0.01


@dataclass(frozen=True, eq=False)
class NearestUnit(Predictor):
    """`axes` (a, p) and `offset` (a,) give scores. `units` (u, a) have `log_shares` (u, k) of the classes."""

    name: ClassVar[str] = "nearest-unit"
    axes: Floats
    offset: Floats
    units: Floats
    log_shares: Floats

    def scores(self, features: Floats) -> Floats:
        project, compare = self._wide_layers
        return np.asarray(self.log_shares[compare(project(features)).argmax(axis=1)])

    @cached_property
    def _wide_layers(self) -> tuple[WideLayer, WideLayer]:
        return WideLayer(self.axes, self.offset), WideLayer(self.units, -(self.units**2).sum(axis=1) / 2)

    def has_valid_shapes(self, feature_count: int, output_count: int) -> bool:
        count = len(self.units)
        return (
            projection_fits(self.axes, self.offset, feature_count)
            and 1 <= count <= MAX_SIDE**2
            and self._has_shapes(units=(count, len(self.offset)), log_shares=(count, output_count))
        )


class Som(Kind):
    """A self-organising map of whitened principal component scores.

    Parameters
    ----------
    components
        Principal components. More keep finer bands, and more noise.
    side
        Units along each side of the square map. A larger map follows finer structure, and needs more spectra.
    supervision
        The weight of the class beside the spectrum while the map is laid out. Components that
        part the classes then also count for more. 0 gives Kohonen's plain map.
    epochs
        Passes through the training set, over which the neighbourhood narrows.
    """

    name: ClassVar[str] = "som"
    averaged: ClassVar[bool] = True

    components: int = Field(20, ge=1)
    side: int = Field(6, ge=2, le=MAX_SIDE)
    supervision: float = Field(1.0, ge=0, le=100)
    epochs: int = Field(30, ge=1, le=1000)

    @classmethod
    def grid(cls) -> list[dict[str, Any]]:
        return [{"components": count, "side": side} for count in (20, 8, 50) for side in (6, 3, 12)]

    def fit(self, samples: TrainingSet) -> Predictor:
        projection = principal_projection(samples, self.components, whiten=True)
        points, members = projection.apply(samples.features), np.eye(samples.class_count)[samples.target]
        width = points.shape[1]
        if self.supervision:
            relevance = _relevance(points, members)
            projection = Projection(projection.axes * relevance[:, None], projection.offset * relevance)
            points *= relevance
        joined = np.hstack([points, self.supervision * np.sqrt(width) * members])
        units = fit_map(joined, self.side, self.epochs)[:, :width]
        # Counted where the spectra land without their class, as new ones will.
        weighted = members * self.sample_weights(samples)[:, None]
        shares = neighbourhood_means(weighted, nearest_units(points, units), self.side, FINAL_RADIUS)
        shares = np.maximum(shares / shares.sum(axis=1, keepdims=True), MIN_SHARE)
        return NearestUnit(*projection, units, np.log(shares))


def _relevance(points: Floats, members: Floats) -> Floats:
    """The spread of the class means along each centred column, scaled to a mean square of 1."""
    between = ((members.T @ points) ** 2 / members.sum(axis=0)[:, None]).sum(axis=0) + 1e-12
    return np.asarray(np.sqrt(between / between.mean()))
