"""The verdict without a learned rule: a clear majority, unless a second class is clearly there too."""

from collections.abc import Sequence

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.models.diagnosis import Diagnosis
from ramanlive.models.verdict.answers import Answers
from ramanlive.models.verdict.result import Verdict
from ramanlive.reasons import Reason

MIN_AGREEMENT = 0.6
CONFIDENT = 0.9
MIN_CLEAR_SPECTRA, MIN_CLEAR_SHARE = 2, 0.02


def specimen_verdict(diagnoses: Sequence[Diagnosis]) -> Verdict:
    """Combine diagnoses without their model, and so without a stated error. Prefer `Model.verdict`."""
    classes = tuple(dict.fromkeys(name for each in diagnoses for name in each.probabilities or ()))
    answers = Answers.of(diagnoses, classes)
    if not classes and len(answers.outputs):
        return answers.verdict(Reason("no_classes", "The model gives a quantity, so there is no class."))
    return answers.verdict(answers.shortfall() or majority(answers))


def majority(answers: Answers) -> Reason | tuple[int, Floats]:
    probabilities, votes = answers.outputs, answers.votes()
    mean = probabilities.mean(axis=0)
    code = int(mean.argmax())
    label = answers.classes[code]
    clear = (probabilities >= CONFIDENT).sum(axis=0) >= max(
        MIN_CLEAR_SPECTRA, MIN_CLEAR_SHARE * len(probabilities)
    )
    clear[code] = True
    if clear.sum() > 1:
        found = " and ".join(
            f"{votes[answers.classes[each]]} {answers.classes[each]}" for each in np.flatnonzero(clear)
        )
        return Reason("mixed", f"The specimen is mixed: {found} of {len(probabilities)} spectra.")
    if votes[label] < MIN_AGREEMENT * len(probabilities):
        return Reason(
            "disagreement",
            f"The spectra disagree: {votes[label]} of {len(probabilities)} are {label}. Scan more.",
        )
    return code, mean
