"""Multinomial logistic regression with an L2 penalty, on whitened principal component scores."""

from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from ramanlive.models.fitting.projection import Projection, principal_projection
from ramanlive.models.fitting.training_set import TrainingSet
from ramanlive.models.kinds.interface import Kind, Linear, Predictor, all_classes

# Up to this many coefficients, Newton's few exact steps beat L-BFGS's many.
MAX_NEWTON_UNKNOWNS = 100


class Logistic(Kind):
    """Multinomial logistic regression on whitened principal component scores.

    Parameters
    ----------
    components
        Principal components. More keep finer bands, and more noise.
    cost
        scikit-learn's `C`. Lower gives smaller coefficients, and a smoother model.
    """

    name: ClassVar[str] = "logistic"
    averaged: ClassVar[bool] = True

    components: int = Field(60, ge=1)
    cost: float = Field(0.1, gt=0, le=1e4)

    @classmethod
    def grid(cls) -> list[dict[str, Any]]:
        return [{"cost": cost} for cost in (0.1, 0.01, 1.0)]

    def fit(self, samples: TrainingSet) -> Predictor:
        projection = principal_projection(samples, self.components, whiten=True)
        return logistic_link(projection, samples, self.cost, self.class_weight)


def logistic_link(
    projection: Projection, samples: TrainingSet, cost: float, class_weight: str | None
) -> Linear:
    """Logistic regression on the projected samples, folded into one matrix and one offset."""
    from sklearn.linear_model import LogisticRegression

    few = len(projection.axes) * samples.class_count <= MAX_NEWTON_UNKNOWNS
    link = LogisticRegression(
        class_weight=class_weight, solver="newton-cholesky" if few else "lbfgs", max_iter=2000
    )
    # A weight on every loss is the same as `C`, which scikit-learn 1.10 deprecates for a name that 1.9 lacks.
    link.fit(projection.apply(samples.features), samples.target, sample_weight=np.full(len(samples), cost))
    return Linear(*projection.then(*all_classes(link.coef_, link.intercept_)))
