"""What a variable selector provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from numpy.typing import NDArray

from ramanlive.arrays import Ints
from ramanlive.frozen import Frozen
from ramanlive.models.fitting.training_set import TrainingSet


@dataclass(frozen=True)
class Selection:
    """The chosen feature columns, ascending and at least one, and the evidence.

    `rmsecv` is the selector's own criterion, never an estimate of performance. `traces` are finite float64
    or int64 arrays, which the model file keeps for the report.
    """

    variables: Ints
    rmsecv: float
    traces: dict[str, NDArray[Any]]


class Selector(Frozen, ABC):
    """The settings of one selection method."""

    name: ClassVar[str]

    @abstractmethod
    def select(self, samples: TrainingSet) -> Selection:
        """Deterministic, for classes or a quantity. Any folds keep `samples.groups` together."""
