"""Partial least squares: regression for a quantity, and with a logistic link for classes."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field

from ramanlive.arrays import Floats
from ramanlive.models.fitting.projection import Projection
from ramanlive.models.fitting.training_set import TrainingSet
from ramanlive.models.kinds.interface import Kind, Linear, Predictor
from ramanlive.models.kinds.logistic import logistic_link
from ramanlive.models.kinds.partial_least_squares import PlsFits, Scaling, fit_pls, pls_targets


class _Pls(Kind):
    components: int = Field(10, ge=1)
    scaling: Scaling = "centre"

    def fit(self, samples: TrainingSet) -> Predictor:
        return self.fit_each([self], samples)[0]

    @classmethod
    def fit_each(cls, candidates: Sequence[Self], samples: TrainingSet) -> list[Predictor]:
        centre = samples.features.mean(axis=0)
        most = max(kind.components for kind in candidates)
        fits = {
            scaling: fit_pls(samples.features - centre, pls_targets(samples), most, scaling)
            for scaling in {kind.scaling for kind in candidates}
        }
        return [kind._finish(fits[kind.scaling], centre, samples) for kind in candidates]

    @abstractmethod
    def _finish(self, fits: PlsFits, centre: Floats, samples: TrainingSet) -> Predictor: ...


class Plsr(_Pls):
    """PLS regression, for one quantity.

    Parameters
    ----------
    components
        Latent variables. More fit finer structure, and more noise.
    scaling
        "autoscale" also gives each variable unit variance, which lifts weak bands and noise alike.
    """

    name: ClassVar[str] = "plsr"
    quantitative: ClassVar[bool] = True

    @classmethod
    def grid(cls) -> list[dict[str, Any]]:
        return [{"components": count} for count in (5, 1, 2, 3, 4, 6, 7, 8, 9, 10, 12, 14, 17, 20, 25)]

    def _finish(self, fits: PlsFits, centre: Floats, samples: TrainingSet) -> Predictor:
        weights = fits.coefficients(self.components)[0]
        return Linear(weights, fits.target_means[0] - weights @ centre)


class PlsDa(_Pls):
    """PLS on the classes, then logistic regression on scores of unit variance.

    Parameters
    ----------
    components
        Latent variables. More fit finer structure, and more noise.
    scaling
        "autoscale" also gives each variable unit variance, which lifts weak bands and noise alike.
    cost
        scikit-learn's `C`. Lower gives less extreme probabilities.
    """

    name: ClassVar[str] = "pls-da"
    averaged: ClassVar[bool] = True

    cost: float = Field(1.0, gt=0, le=1e4)

    @classmethod
    def grid(cls) -> list[dict[str, Any]]:
        return [{"components": count} for count in (7, 2, 4, 10, 15, 22)]

    def _finish(self, fits: PlsFits, centre: Floats, samples: TrainingSet) -> Predictor:
        axes = fits.rotations[: self.components, 0] * np.sqrt(len(samples))
        return logistic_link(Projection(axes, -axes @ centre), samples, self.cost, self.class_weight)
