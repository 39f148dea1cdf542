"""The answer for one spectrum."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

from ramanlive.reasons import Reason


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
        return fields
