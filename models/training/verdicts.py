"""Validate the verdict rule with the rest of the procedure: each block's rule is learned on the others."""

from collections.abc import Mapping

import numpy as np

from ramanlive.arrays import Bools, Floats, Ints
from ramanlive.models.cohort import Labels
from ramanlive.models.gate.band_shape import UNFAMILIAR
from ramanlive.models.metrics import Metrics, QuantityMetrics
from ramanlive.models.settings import TrainSettings
from ramanlive.models.training.changed_bench import bench_metrics
from ramanlive.models.training.cross_validation import Validation
from ramanlive.models.validation.scoring import score
from ramanlive.models.validation.verdicts import rows_by_specimen, with_verdicts
from ramanlive.models.verdict.answers import Answers
from ramanlive.models.verdict.learning import learn_rule
from ramanlive.models.verdict.majority import unlearned_verdict
from ramanlive.reasons import Reason


def score_with_verdicts(
    labels: Labels,
    settings: TrainSettings,
    validation: Validation,
    outputs: Floats,
    answered: Bools,
    refusals: Mapping[int, tuple[Reason, ...]],
) -> tuple[Metrics | QuantityMetrics, Ints]:
    """The metrics, and the class that each spectrum was given.

    Without tuning there are no inner fits, and a block's rule is learned on the others' outer answers.
    """
    rules, blocks = {}, validation.blocks
    for block in np.unique(blocks[blocks >= 0]).tolist():
        others = (blocks >= 0) & (blocks != block)
        known, scored = validation.inner_outputs(others) if settings.tuned else (outputs, others)
        rules[block] = learn_rule(labels, known, scored & answered & others, settings)

    def classes_of(probabilities: Floats) -> Ints:
        codes: Ints = probabilities.argmax(axis=1)
        for block, rule in rules.items():
            if rule and rule.kind != "quantity":
                codes[blocks == block] = rule.label_codes(probabilities[blocks == block], labels.classes)
        return codes

    verdicts = []
    for rows in rows_by_specimen(labels):
        own = answered[rows]
        reasons = [refusals.get(row, (UNFAMILIAR,))[0] for row in rows[~own].tolist()]
        answers, rule = Answers(labels.classes, outputs[rows[own]], reasons), rules.get(blocks[rows].max())
        verdicts.append(rule.verdict(answers) if rule else unlearned_verdict(answers, settings.target))
    called = classes_of(outputs)
    metrics = with_verdicts(score(labels, outputs, answered, called), labels, verdicts)
    if changed := validation.changed_bench:
        benches = {
            "same_bench": bench_metrics(labels, called, answered),
            "changed_bench": bench_metrics(labels, classes_of(changed.outputs), changed.answered),
        }
        metrics = metrics.model_copy(update=benches)
    return metrics, called
