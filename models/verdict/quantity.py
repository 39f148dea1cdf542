"""The rule for a quantity: the spectra's mean, with an interval learned on held-out specimens."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np

from ramanlive.models.verdict.answers import Answers, Finding
from ramanlive.models.verdict.held_out import HeldOut
from ramanlive.models.verdict.result import SpecimenQuantity
from ramanlive.models.verdict.risk import Budget, safe_limit
from ramanlive.models.verdict.rule import Rule, in_100
from ramanlive.reasons import Reason

# A true value at the end of the range is measured with an error, so the range gives way by twice the RMSE,
# within these shares of its span.
MIN_SLACK, MAX_SLACK = 0.05, 0.2
WORTH_NARROWING = 1.1


class QuantityRule(Rule):
    """Values are answered within `slack` of the training set's range, `trained`."""

    kind: Literal["quantity"] = "quantity"
    name: str
    half_widths: list[float]
    trained: tuple[float, float]
    slack: float

    @classmethod
    def learn(cls, held_out: HeldOut, budget: Budget, name: str, trained: tuple[float, float]) -> Self:
        sizes, span = held_out.sizes(), trained[1] - trained[0]
        half_widths = []
        for sums, counts, specimens in held_out.draw(held_out.outputs, sizes):
            errors = np.abs(sums[:, 0] / counts - held_out.truth[specimens]) / span
            allowed = budget.aim() * len(errors)
            half_widths.append(span * safe_limit(errors, held_out.patients[specimens], allowed))
        rmse = np.sqrt(np.mean((held_out.outputs[:, 0] - held_out.target) ** 2))
        return cls(
            max_wrong=budget.stated(),
            groups=budget.patients,
            min_answered=1,
            sizes=sizes,
            name=name,
            half_widths=half_widths,
            trained=trained,
            slack=float(np.clip(2 * rmse, MIN_SLACK * span, MAX_SLACK * span)),
        )

    def out_of_range(self, value: float) -> Reason | None:
        low, high = self.trained
        if low - self.slack <= value <= high + self.slack:
            return None
        return Reason(
            "out_of_range",
            f"The {self.name} is {'under' if value < low else 'over'} the range that the model "
            f"was trained on, {low:.4g} to {high:.4g}. Measure it another way.",
        )

    @property
    def statement(self) -> str:
        return (
            f"The true value lies outside the interval for at most {in_100(self.error.wrong)} specimens. "
            + self._basis("groups")
        )

    def has_valid_shapes(self, classes: Sequence[str]) -> bool:
        return not classes and super().has_valid_shapes(classes)

    def _limits(self) -> list[list[float]]:
        return [self.half_widths]

    def _decide(self, answers: Answers) -> Finding:
        # The mean of the spectra that happen to lie inside the range would be biased.
        beyond = [reason for reason in answers.refusals if reason.code == "out_of_range"]
        if len(beyond) > self.error.wrong * answers.used:
            return beyond[-1]
        value, half = float(answers.outputs.mean()), self._at(self.half_widths, len(answers.outputs))
        return SpecimenQuantity(self.name, value, (value - half, value + half))

    def _settled(self, answers: Answers, remaining: int) -> bool:
        count = len(answers.outputs)
        return self._at(self.half_widths, count) <= WORTH_NARROWING * self._at(
            self.half_widths, count + remaining
        )
