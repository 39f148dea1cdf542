"""Validate the verdict rule with the rest of the procedure: each block's rule is learned on the others."""

from collections.abc import Callable, Mapping

import numpy as np

from ramanlive.arrays import Bools, Floats, Ints
from ramanlive.models.cohort import Labels
from ramanlive.models.gate.band_shape import UNFAMILIAR
from ramanlive.models.metrics import Figures, QuantityFigures
from ramanlive.models.settings import TrainSettings
from ramanlive.models.validation.scoring import score
from ramanlive.models.validation.verdicts import rows_by_specimen, with_verdicts
from ramanlive.models.verdict.answers import Answers
from ramanlive.models.verdict.learning import learn_rule
from ramanlive.models.verdict.majority import unlearned_verdict
from ramanlive.reasons import Reason


def score_with_verdicts(
    labels: Labels,
    settings: TrainSettings,
    outputs: Floats,
    answered: Bools,
    refusals: Mapping[int, tuple[Reason, ...]],
    blocks: Ints,
    inner_outputs: Callable[[Bools], tuple[Floats, Bools]] | None,
) -> Figures | QuantityFigures:
    """`blocks` is negative for rows in none. `inner_outputs` gives held-out answers within a training side.

    Without tuning there are no inner fits, and a block's rule is learned on the others' outer answers.
    """
    rules, called = {}, outputs.argmax(axis=1)
    for block in np.unique(blocks[blocks >= 0]).tolist():
        test, others = blocks == block, (blocks >= 0) & (blocks != block)
        known, scored = inner_outputs(others) if inner_outputs else (outputs, others)
        rule = rules[block] = learn_rule(labels, known, scored & answered & others, settings)
        if rule and rule.kind != "quantity":
            called[test] = rule.label_codes(outputs[test], labels.classes)
    verdicts = []
    for rows in rows_by_specimen(labels):
        own = answered[rows]
        reasons = [refusals.get(row, (UNFAMILIAR,))[0] for row in rows[~own].tolist()]
        answers, rule = Answers(labels.classes, outputs[rows[own]], reasons), rules.get(blocks[rows].max())
        verdicts.append(rule.verdict(answers) if rule else unlearned_verdict(answers, settings.target))
    return with_verdicts(score(labels, outputs, answered, called), labels, verdicts)
