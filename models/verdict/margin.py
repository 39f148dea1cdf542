"""The rule for classes without an order: the leading class must lead by a learned margin."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np

from ramanlive.arrays import Bools, Floats, Ints
from ramanlive.models.verdict.answers import Answers
from ramanlive.models.verdict.held_out import HeldOut
from ramanlive.models.verdict.majority import CONFIDENT, clear_classes, disagreement, mixed
from ramanlive.models.verdict.risk import Budget, safe_limit
from ramanlive.models.verdict.rule import REVIEW, ClassRule, stored
from ramanlive.reasons import Reason

MIN_MARGIN = 0.1
# A scan stops once the lead is this many standard errors over, or under, the margin.
SURE_OF_CLASS, SURE_OF_NONE = 1.8, 1.0
# The training specimens' spread counts as this many spectra beside the specimen's own.
PRIOR_SPECTRA = 4


class MarginRule(ClassRule):
    """The lead is the difference between the two highest mean probabilities.

    `spread` is its usual standard deviation between the spectra of one specimen.
    """

    kind: Literal["margin"] = "margin"
    margins: list[float]
    spread: float

    @classmethod
    def learn(cls, held_out: HeldOut, budget: Budget, **shared: Any) -> Self:
        sizes, margins = held_out.sizes(), []
        for sums, counts, specimens in held_out.draw(_features(held_out.outputs), sizes):
            codes, leads, is_mixed = _leaders(sums, counts, shared["stray_share"])
            wrong = (codes != held_out.truth[specimens]) & ~is_mixed
            allowed = budget.aim() * len(wrong)
            margins.append(safe_limit(leads[wrong], held_out.patients[specimens[wrong]], allowed))
        return cls(
            max_wrong=budget.stated(),
            groups=budget.patients,
            sizes=sizes,
            margins=stored(margins, MIN_MARGIN, 2),
            spread=round(_spread(held_out), 6),
            **shared,
        )

    def features(self, probabilities: Floats, classes: Sequence[str]) -> Floats:
        return _features(probabilities)

    def codes(self, sums: Floats, counts: Ints, size: int, classes: Sequence[str]) -> Ints:
        codes, leads, is_mixed = _leaders(sums, counts, self.stray_share)
        return np.where(is_mixed | (leads < self._at(self.margins, size)), -1, codes)

    def _limits(self) -> list[list[float]]:
        return [self.margins]

    def _why_not(self, answers: Answers, sums: Floats) -> Reason:
        second, first = (answers.classes[code] for code in answers.outputs.mean(axis=0).argsort()[-2:])
        return (
            mixed(answers, self.stray_share)
            or disagreement(answers, REVIEW)
            or Reason("uncertain", f"The spectra lean to {first}, but cannot rule out {second}. {REVIEW}")
        )

    def _settled(self, answers: Answers, remaining: int) -> bool:
        probabilities, count = answers.outputs, len(answers.outputs)
        planned = count + remaining
        if mixed(answers, self.stray_share):
            return bool(mixed(answers, self.stray_share * planned / count))
        second, first = probabilities.mean(axis=0).argsort()[-2:]
        leads = probabilities[:, first] - probabilities[:, second]
        variance = (count * leads.var() + PRIOR_SPECTRA * self.spread**2) / (count - 1 + PRIOR_SPECTRA)
        # How far the mean of all planned spectra may lie from the mean so far.
        error = np.sqrt(variance * (1 / count - 1 / planned))
        excess = leads.mean() - self._at(self.margins, planned)
        if isinstance(self._decide(answers), Reason):
            return bool(-excess >= SURE_OF_NONE * error)
        return bool(excess >= SURE_OF_CLASS * error)


def _features(probabilities: Floats) -> Floats:
    return np.hstack([probabilities, probabilities >= CONFIDENT])


def _leaders(sums: Floats, counts: Ints, stray_share: float) -> tuple[Ints, Floats, Bools]:
    """Each specimen's leading class, its lead, and whether a second class is clearly there."""
    totals, confident = np.hsplit(sums, 2)
    codes, ranked = totals.argmax(axis=1), np.sort(totals, axis=1)
    is_mixed = clear_classes(codes, confident, counts, stray_share).sum(axis=1) > 1
    return codes, (ranked[:, -1] - ranked[:, -2]) / counts, is_mixed


def _spread(held_out: HeldOut) -> float:
    outputs, specimens, counts = held_out.outputs, held_out.specimens, held_out.counts
    if len(counts) == len(outputs):
        return 0.5
    totals = np.zeros((len(counts), outputs.shape[1]))
    np.add.at(totals, specimens, outputs)
    leads = np.diff(np.take_along_axis(outputs, totals.argsort(axis=1)[specimens, -2:], axis=1))[:, 0]
    deviations = leads - (np.bincount(specimens, leads) / counts)[specimens]
    return float(np.sqrt(deviations @ deviations / (len(outputs) - len(counts))))
