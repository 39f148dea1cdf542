"""What a model kind provides: typed settings that fit, and a predictor made of plain arrays."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from ramanlive.arrays import Floats, Ints
from ramanlive.frozen import Frozen
from ramanlive.kernels.scores import affine
from ramanlive.models.fitting.training_set import TrainingSet

Priors = Literal["balanced", "observed"]


@dataclass(frozen=True, eq=False)
class Predictor(ABC):
    """A fitted kind. Every field is a finite float64 or int64 array: the model file stores the fields."""

    name: ClassVar[str]

    def __post_init__(self) -> None:
        for field, array in self.arrays().items():
            object.__setattr__(self, field, np.ascontiguousarray(array))

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @abstractmethod
    def scores(self, features: Floats) -> Floats:
        """(n, classes) finite log-probabilities, up to a constant per row, or (n, 1) quantities.

        A row's result must not depend on its batch (see `rowwise`), nor need scipy or scikit-learn.
        """

    @abstractmethod
    def has_valid_shapes(self, feature_count: int, output_count: int) -> bool:
        """Whether arrays read from a file have types, shapes and indices that make `scores` safe to run."""

    def _has_shapes(self, **shapes: tuple[int, ...]) -> bool:
        """Also whether every array has the type that its field declares."""
        declared: dict[Any, type] = {Floats: np.float64, Ints: np.int64}
        typed = all(getattr(self, field.name).dtype == declared[field.type] for field in fields(self))
        return typed and all(getattr(self, name).shape == shape for name, shape in shapes.items())


@dataclass(frozen=True, eq=False)
class Linear(Predictor):
    """Scores are `features @ weights.T + offset`."""

    name: ClassVar[str] = "linear"
    weights: Floats
    offset: Floats

    def scores(self, features: Floats) -> Floats:
        return affine(features, self.weights, self.offset)

    def has_valid_shapes(self, feature_count: int, output_count: int) -> bool:
        return self._has_shapes(weights=(output_count, feature_count), offset=(output_count,))


def all_classes(weights: Floats, offset: Floats) -> tuple[Floats, Floats]:
    """A row per class, where two classes came as the one row of their log-odds."""
    if len(offset) > 1:
        return weights, offset
    return np.concatenate([-weights, weights]) / 2, np.concatenate([-offset, offset]) / 2


class Kind(Frozen, ABC):
    """The settings of one kind of model. A field that the user did not set is free to be tuned.

    Parameters
    ----------
    priors
        "balanced" counts every class equally, and "observed" every training spectrum.
    """

    name: ClassVar[str]
    quantitative: ClassVar[bool] = False
    # Whether fits are cheap and opaque enough to be tried on variants of the recipe, and averaged.
    averaged: ClassVar[bool] = False

    priors: Priors = "observed"

    @property
    def class_weight(self) -> str | None:
        """The priors, as scikit-learn takes them."""
        return "balanced" if self.priors == "balanced" else None

    def sample_weights(self, samples: TrainingSet) -> Floats:
        """The priors, as one weight per sample."""
        return samples.balanced_weights() if self.priors == "balanced" else np.ones(len(samples))

    @abstractmethod
    def fit(self, samples: TrainingSet) -> Predictor:
        """Deterministic. Settings that ask for more than small data holds are lowered to what it does."""

    @classmethod
    def fit_each(cls, candidates: Sequence[Self], samples: TrainingSet) -> list[Predictor]:
        """What `fit` gives for each candidate. Override it to share work between them."""
        return [candidate.fit(samples) for candidate in candidates]

    @classmethod
    def grid(cls) -> list[dict[str, Any]]:
        """A few settings for inner folds to score. The first is used when there is only one group."""
        return [{}]

    def candidates(self) -> list[Self]:
        """The grid with balanced priors, overridden by whatever the user set."""
        given = self.model_dump(exclude_unset=True)
        tried = (type(self)(**{"priors": "balanced", **point, **given}) for point in self.grid())
        return list({candidate.model_dump_json(): candidate for candidate in tried}.values())
