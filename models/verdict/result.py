"""The answer for one specimen."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from ramanlive.reasons import Reason


@dataclass(frozen=True, slots=True)
class StatedError:
    """Upper limits, as shares of all specimens, that were learned on `patients` held-out patients.

    `wrong` counts any wrong class. `milder`, given a severity order, counts those milder than the truth.
    """

    wrong: float
    milder: float | None
    patients: int


@dataclass(frozen=True, slots=True)
class SpecimenQuantity:
    """The mean over a specimen's spectra, with the interval that holds the true value."""

    name: str
    value: float
    interval: tuple[float, float] | None


@dataclass(frozen=True, slots=True)
class Verdict:
    """A class or a quantity for a specimen, or the reasons why there is none.

    Attributes
    ----------
    probabilities
        The mean of the spectra that the label rests on.
    spectra, answered
        How many were used, and how many of those got an answer. One that the bench spoiled is not used.
    votes, refusals
        The answered spectra by class, and all refused ones by the code of their first reason.
    error, statement
        The stated error, in numbers and as a sentence. A model without a learned rule has no numbers.
    """

    outcome: Literal["classified", "inconclusive"]
    label: str | None
    probabilities: dict[str, float] | None
    reasons: tuple[Reason, ...]
    spectra: int
    answered: int
    votes: dict[str, int]
    refusals: dict[str, int]
    error: StatedError | None
    statement: str
    quantity: SpecimenQuantity | None = None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"reasons": [asdict(reason) for reason in self.reasons]}
