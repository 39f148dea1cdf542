"""What a model says about itself."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from ramanlive.arrays import Floats, Ints
from ramanlive.frozen import Frozen
from ramanlive.models.metrics import UNTRUSTED, Metrics, QuantityMetrics
from ramanlive.models.verdict.learning import VerdictRule


class MemberInfo(Frozen):
    """One of the fits that make up the answer. `recipe` is 0 for the model's own, else an alternative."""

    kind: str
    settings: dict[str, Any]
    recipe: int
    weight: float


class Culled(Frozen):
    """A training spectrum that was left out, counted from 1, and the code of the reason."""

    spectrum: int
    code: str


class ModelInfo(Frozen):
    """`classes` is empty for a model of a quantity, which `target` names. None means unknown."""

    kind: str
    classes: tuple[str, ...]
    target: str
    range_cm1: tuple[float, float]
    laser_nm: float | None
    intensity_corrected: bool | None
    simulated: bool
    validation: Metrics | QuantityMetrics
    warnings: list[str]
    culled: list[Culled]
    members: list[MemberInfo]
    settings: dict[str, Any]
    software_version: str
    verdict_rule: VerdictRule | None = None

    @property
    def untrusted(self) -> str | None:
        """Why the validation means nothing, if another column gives the class away."""
        return next((warning for warning in self.warnings if warning.startswith(UNTRUSTED)), None)


@dataclass(frozen=True, eq=False)
class Evidence:
    """Arrays kept for the report.

    Attributes
    ----------
    class_means, class_spreads : (classes, g)
        Mean and standard deviation of the processed training spectra. A quantity has one row.
    held_out, target, answered : (n, outputs), (n,), (n,)
        Each training spectrum's held-out probabilities or quantity, its truth, and 1 if it was answered.
    """

    class_means: Floats
    class_spreads: Floats
    held_out: Floats
    target: NDArray[Any]
    answered: Ints
