"""What a verdict is made from: the answers to a specimen's spectra."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.models.diagnosis import Diagnosis
from ramanlive.models.verdict.result import SpecimenQuantity, StatedError, Verdict
from ramanlive.reasons import Reason

# These say nothing about the specimen, so they are not held against it.
BENCH_CODES = ("uncalibrated", "wrong_bench", "no_model", "bad_dark", "axis_shifted", "range_not_covered")
MIN_ANSWERED = 2
MIN_ANSWERED_SHARE = 0.5
# With this many answers, the bare slide between scattered cells no longer counts against them.
ENOUGH_BESIDE_SUBSTRATE = 10
NO_STATED_ERROR = "This verdict has no stated error. Train again, with several patients of each class."

# The reason for giving no verdict, a quantity, or a class's code with the probabilities behind it.
Finding = Reason | SpecimenQuantity | tuple[int, Floats]


@dataclass(frozen=True)
class Answers:
    """A row of probabilities (or one quantity) per answered spectrum, and the reason of each refused one.

    `labels` are those that the spectra got, which at an operating point need not be the likeliest.
    """

    classes: tuple[str, ...]
    outputs: Floats
    refusals: Sequence[Reason] = ()
    labels: Sequence[str | None] = ()

    @classmethod
    def of(cls, diagnoses: Sequence[Diagnosis], classes: tuple[str, ...]) -> Self:
        answered = [each for each in diagnoses if each.outcome == "classified"]
        outputs = np.array([each.outputs(classes) for each in answered]).reshape(-1, max(len(classes), 1))
        refusals = [each.reasons[0] for each in diagnoses if each.outcome == "refused"]
        # Sorted, so that sums come out the same to the last bit in any order.
        return cls(classes, outputs[np.lexsort(outputs.T)], refusals, [each.label for each in answered])

    @property
    def used(self) -> int:
        return len(self.outputs) + sum(reason.code not in BENCH_CODES for reason in self.refusals)

    def shortfall(self, min_answered: int = MIN_ANSWERED) -> Reason | None:
        """Why the answers are too few for a verdict, with what to do about the commonest refusal."""
        answered, used = len(self.outputs), self.used
        on_sample = used - sum(reason.code == "substrate_only" for reason in self.refusals)
        share_of_all = min(MIN_ANSWERED_SHARE * used, ENOUGH_BESIDE_SUBSTRATE)
        needed = math.ceil(max(min_answered, MIN_ANSWERED_SHARE * on_sample, share_of_all))
        if answered >= needed:
            return None
        advice = "Scan more."
        if self.refusals:
            ((code, count),) = Counter(reason.code for reason in self.refusals).most_common(1)
            latest = next(reason for reason in reversed(self.refusals) if reason.code == code)
            advice = f"{count} refused: {latest.message}"
        return Reason(
            "too_few_answered",
            f"A verdict needs {needed} answered spectra, and has {answered} of {used}. {advice}",
        )

    def votes(self) -> dict[str, int]:
        if not (self.classes and len(self.outputs)):
            return {}
        tally = Counter(self.labels or (self.classes[code] for code in self.outputs.argmax(axis=1).tolist()))
        return {name: tally[name] for name in self.classes}

    def verdict(
        self, found: Finding, error: StatedError | None = None, statement: str = NO_STATED_ERROR
    ) -> Verdict:
        label = probabilities = None
        if isinstance(found, tuple):
            label = self.classes[found[0]]
            probabilities = dict(zip(self.classes, found[1].tolist(), strict=True))
        return Verdict(
            outcome="inconclusive" if isinstance(found, Reason) else "classified",
            label=label,
            probabilities=probabilities,
            reasons=(found,) if isinstance(found, Reason) else (),
            spectra=self.used,
            answered=len(self.outputs),
            votes=self.votes(),
            refusals=dict(Counter(reason.code for reason in self.refusals).most_common()),
            error=error,
            statement=statement,
            quantity=found if isinstance(found, SpecimenQuantity) else None,
        )
