"""One verdict for the spectra of one specimen."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.models.diagnosis import Diagnosis
from ramanlive.reasons import Reason

MIN_ANSWERED = 2
MIN_ANSWERED_SHARE = 0.5
MIN_AGREEMENT = 0.6


@dataclass(frozen=True, slots=True)
class Verdict:
    """`votes` counts the answered spectra by class. `probabilities` is their mean, if there is a label."""

    outcome: Literal["classified", "inconclusive"]
    label: str | None
    probabilities: dict[str, float] | None
    reasons: tuple[Reason, ...]
    spectra: int
    answered: int
    votes: dict[str, int]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"reasons": [asdict(reason) for reason in self.reasons]}


def specimen_verdict(diagnoses: Sequence[Diagnosis]) -> Verdict:
    """Combine diagnoses that one model gave. Too few answers, or disagreement, is inconclusive."""
    if any(diagnosis.quantity for diagnosis in diagnoses):
        reason = Reason("no_classes", "The model gives a quantity, so there is no class to decide on.")
        return Verdict("inconclusive", None, None, (reason,), len(diagnoses), 0, {})
    answers = [diagnosis.probabilities for diagnosis in diagnoses if diagnosis.probabilities]
    classes = list(dict.fromkeys(name for answer in answers for name in answer))
    table = np.array([[answer.get(name, 0.0) for name in classes] for answer in answers])
    return verdict_of(classes, table.reshape(len(answers), len(classes)), len(diagnoses))


def verdict_of(classes: Sequence[str], answers: Floats, spectra: int) -> Verdict:
    """`answers` holds a row of probabilities for each answered one of a specimen's `spectra`."""
    answered = len(answers)
    tally = np.bincount(answers.argmax(axis=1), minlength=len(classes)).tolist() if answered else []
    votes = dict(zip(classes, tally, strict=False))
    needed = max(MIN_ANSWERED, math.ceil(MIN_ANSWERED_SHARE * spectra))
    if answered < needed:
        message = (
            f"A verdict needs {needed} spectra with a class, and has {answered} of {spectra}. Scan more."
        )
        reason = Reason("too_few_answered", message)
        return Verdict("inconclusive", None, None, (reason,), spectra, answered, votes)
    mean = answers.mean(axis=0)
    label = classes[int(mean.argmax())]
    if votes[label] < MIN_AGREEMENT * answered:
        reason = Reason(
            "disagreement", f"The spectra disagree: {votes[label]} of {answered} are {label}. Scan more."
        )
        return Verdict("inconclusive", None, None, (reason,), spectra, answered, votes)
    probabilities = dict(zip(classes, mean.tolist(), strict=True))
    return Verdict("classified", label, probabilities, (), spectra, answered, votes)
