"""The verdict without a learned rule: a clear majority, unless a second class is clearly there too."""

from collections.abc import Sequence

import numpy as np

from ramanlive.arrays import Bools, Floats, Ints
from ramanlive.models.diagnosis import Diagnosis
from ramanlive.models.verdict.answers import MIN_ANSWERED, Answers
from ramanlive.models.verdict.result import SpecimenQuantity, Verdict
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
    return unlearned_verdict(answers)


def unlearned_verdict(answers: Answers, target: str = "") -> Verdict:
    """`target` names the quantity, if it is one."""
    if reason := answers.shortfall(1 if target and not answers.classes else MIN_ANSWERED):
        return answers.verdict(reason)
    mean = answers.outputs.mean(axis=0)
    if not answers.classes:
        return answers.verdict(SpecimenQuantity(target, float(mean[0]), None))
    reason = mixed(answers, MIN_CLEAR_SHARE) or disagreement(answers, "Scan more.")
    return answers.verdict(reason or (int(mean.argmax()), mean))


def clear_classes(leaders: Ints, confident: Floats, counts: Ints, stray_share: float) -> Bools:
    """Per specimen and class: whether it leads, or has more `confident` spectra than error explains."""
    clear: Bools = confident >= np.maximum(MIN_CLEAR_SPECTRA, stray_share * counts)[:, None] - 1e-6
    clear[np.arange(len(leaders)), leaders] = True
    return clear


def mixed(answers: Answers, stray_share: float) -> Reason | None:
    outputs = answers.outputs
    leader, confident = outputs.sum(axis=0).argmax(), (outputs >= CONFIDENT).sum(axis=0)
    (clear,) = clear_classes(np.array([leader]), confident[None], np.array([len(outputs)]), stray_share)
    if clear.sum() < 2:
        return None
    found = (
        f"{count} {name}"
        for (name, count), is_clear in zip(answers.votes().items(), clear, strict=True)
        if is_clear
    )
    return Reason("mixed", f"The specimen is mixed: {' and '.join(found)} of {len(outputs)} spectra.")


def disagreement(answers: Answers, advice: str) -> Reason | None:
    label, count = answers.classes[answers.outputs.sum(axis=0).argmax()], len(answers.outputs)
    agreeing = answers.votes()[label]
    if agreeing >= MIN_AGREEMENT * count:
        return None
    return Reason("disagreement", f"The spectra disagree: {agreeing} of {count} are {label}. {advice}")
