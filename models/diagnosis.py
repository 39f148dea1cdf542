"""The answer for one spectrum."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

from ramanlive.reasons import Reason

# A lead in probability under this, such as 0.59 to 0.41, is near a tie.
CLEAR_LEAD = 0.2


@dataclass(frozen=True, slots=True)
class Quantity:
    """A predicted value, with the model's cross-validated error in the same unit."""

    name: str
    value: float
    rmsecv: float | None


@dataclass(slots=True)
class Diagnosis:
    """A class with its probabilities (or a quantity), or the reasons why there is none."""

    outcome: Literal["classified", "refused"]
    label: str | None = None
    probabilities: dict[str, float] | None = None
    reasons: tuple[Reason, ...] = ()
    quantity: Quantity | None = None

    @classmethod
    def refused(cls, reasons: Iterable[Reason]) -> Self:
        return cls("refused", reasons=tuple(reasons))

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Self:
        """The inverse of `to_dict`. Other keys, such as a stored id, are ignored."""
        reasons = tuple(Reason(**reason) for reason in fields["reasons"])
        quantity = Quantity(**fields["quantity"]) if fields.get("quantity") else None
        return cls(fields["outcome"], fields["label"], fields["probabilities"], reasons, quantity)

    @property
    def uncertain(self) -> bool:
        """Whether another class is nearly as likely."""
        if not (self.label and self.probabilities) or self.probabilities[self.label] >= (1 + CLEAR_LEAD) / 2:
            return False
        rival = max(share for name, share in self.probabilities.items() if name != self.label)
        return self.probabilities[self.label] - rival < CLEAR_LEAD

    def outputs(self, classes: Sequence[str]) -> list[float]:
        """The quantity, or the probabilities in the order of `classes`. Zeros if it was refused."""
        if self.quantity:
            return [self.quantity.value]
        return [(self.probabilities or {}).get(name, 0.0) for name in classes] or [0.0]

    def to_dict(self) -> dict[str, Any]:
        fields: dict[str, Any] = {
            "outcome": self.outcome,
            "label": self.label,
            "probabilities": self.probabilities,
            "reasons": [{"code": reason.code, "message": reason.message} for reason in self.reasons],
        }
        if self.quantity:
            fields["quantity"] = asdict(self.quantity)
        elif self.uncertain:
            fields["uncertain"] = True
        return fields
