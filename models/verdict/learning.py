"""Learn a model's verdict rule from held-out answers."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ramanlive.arrays import Bools, Floats
from ramanlive.models.cohort import Labels
from ramanlive.models.settings import TrainSettings
from ramanlive.models.verdict.answers import MIN_ANSWERED
from ramanlive.models.verdict.held_out import HeldOut
from ramanlive.models.verdict.majority import CONFIDENT, MIN_CLEAR_SHARE
from ramanlive.models.verdict.margin import MarginRule
from ramanlive.models.verdict.quantity import QuantityRule
from ramanlive.models.verdict.risk import Budget, safe_limit, sensitivity_threshold
from ramanlive.models.verdict.rule import STRAYS_OVER_MEAN, Sensitivity, stored
from ramanlive.models.verdict.severity import SeverityRule

VerdictRule = Annotated[MarginRule | SeverityRule | QuantityRule, Field(discriminator="kind")]
# Three confident spectra of thirty are never put down to error.
MAX_STRAY_SHARE = 0.1
# A small cohort states a larger error, up to a point, if that makes this many more verdicts right.
WORTH_A_PATIENT, MAX_USEFUL_ERROR = 0.15, 0.25


def learn_rule(
    labels: Labels, outputs: Floats, answered: Bools, settings: TrainSettings
) -> VerdictRule | None:
    """None if no spectrum could be held out. `answered` picks the rows to learn from."""
    held_out = _held_out(labels, outputs, answered)
    if held_out is None:
        return None
    budget = Budget(settings.max_error, held_out.patient_count)
    if not labels.classes:
        trained = float(labels.target.min()), float(labels.target.max())
        return QuantityRule.learn(held_out, budget, settings.target, trained)
    confident = held_out.outputs.max(axis=1) >= CONFIDENT
    strays = np.mean(confident & (held_out.outputs.argmax(axis=1) != held_out.target))
    shared: dict[str, Any] = {
        "stray_share": round(float(np.clip(STRAYS_OVER_MEAN * strays, MIN_CLEAR_SHARE, MAX_STRAY_SHARE)), 6),
        "min_answered": min(int(np.median(held_out.counts)), MIN_ANSWERED),
    }

    def learn(budget: Budget) -> MarginRule | SeverityRule:
        if not labels.severity:
            return MarginRule.learn(held_out, budget, **shared)
        order = np.array([labels.classes.index(name) for name in labels.severity])
        return SeverityRule.learn(
            held_out, order, budget, settings.max_milder, severity=labels.severity, **shared
        )

    rule, looser = learn(budget), replace(budget, spare=True)
    if (
        looser.aim(settings.max_milder) > budget.aim(settings.max_milder)
        and looser.stated() <= MAX_USEFUL_ERROR
    ):
        other = learn(looser)
        if _right(other, held_out, labels.classes) > _right(rule, held_out, labels.classes) + WORTH_A_PATIENT:
            rule = other
    if settings.sensitivity:
        label, asked = settings.sensitivity
        point = _operating_point(rule, held_out, labels.classes, labels.code_of(label), asked)
        return rule.model_copy(update={"sensitivity": point})
    return rule


def _held_out(labels: Labels, outputs: Floats, answered: Bools) -> HeldOut | None:
    specimens, truth = labels.specimens, labels.specimen_truth()
    if not labels.classes or labels.why_no_specimens():
        # What a specimen would be, had the data told them apart. It is learned from, but never scored.
        pairs, specimens = np.unique(np.column_stack([specimens, labels.target]), axis=0, return_inverse=True)
        specimens, truth = specimens.ravel(), pairs[:, 1].astype(labels.target.dtype)
    if labels.classes:
        # A class from one patient is unknown to the fit that holds it out, which says nothing of the model.
        seen = np.unique(np.column_stack([labels.target, labels.groups])[answered], axis=0)[:, 0]
        answered = answered & (np.bincount(seen, minlength=len(labels.classes)) > 1)[labels.target]
    if not answered.any():
        return None
    kept, first, renumbered = np.unique(specimens[answered], return_index=True, return_inverse=True)
    return HeldOut(
        outputs[answered], labels.target[answered], renumbered, truth[kept], labels.groups[answered][first]
    )


def _right(rule: MarginRule | SeverityRule, held_out: HeldOut, classes: tuple[str, ...]) -> float:
    """The share of right verdicts, over the sizes that get one."""
    sizes = [size for size in rule.sizes if size >= rule.min_answered]
    drawn = held_out.draw(rule.features(held_out.outputs, classes), sizes)
    right = [
        rule.codes(sums, counts, size, classes) == held_out.truth[specimens]
        for size, (sums, counts, specimens) in zip(sizes, drawn, strict=True)
    ]
    return float(np.mean(right))


def _operating_point(
    rule: MarginRule | SeverityRule, held_out: HeldOut, classes: tuple[str, ...], code: int, asked: float
) -> Sensitivity | None:
    own = held_out.target == code
    if not own.any():
        return None
    patients = held_out.patients[held_out.specimens[own]]
    threshold = sensitivity_threshold(held_out.outputs[own, code], patients, asked)
    limits = []
    drawn = held_out.draw(rule.features(held_out.outputs, classes), rule.sizes)
    for size, (sums, counts, specimens) in zip(rule.sizes, drawn, strict=True):
        members = held_out.truth[specimens] == code
        missed = members & rule.misses(rule.codes(sums, counts, size, classes), code, classes)
        means, patients = sums[missed, code] / counts[missed], held_out.patients[specimens[missed]]
        limits.append(-safe_limit(-means, patients, (1 - asked) * members.sum()))
    return Sensitivity(label=classes[code], asked=asked, threshold=threshold, limits=stored(limits, 0, 2))
