"""Hold a rule's stated error against what validation, or a blind test, found."""

import math

from ramanlive.models.metrics import Metrics, QuantityMetrics
from ramanlive.models.settings import TrainSettings
from ramanlive.models.verdict.learning import VerdictRule
from ramanlive.models.verdict.rule import in_100

BY_CHANCE = 0.05
_KINDS = {"wrong": "max_wrong", "milder": "max_milder"}


def refuted(rule: VerdictRule, metrics: Metrics | QuantityMetrics) -> dict[str, float]:
    """The shares, "wrong" or "milder", that lie further over the stated ones than chance explains."""
    from scipy.special import betainc

    found = {}
    for kind, field in _KINDS.items():
        stated, share = getattr(rule, field), getattr(metrics.per_specimen, kind, None)
        if stated and share and share > stated:
            # The binomial tail, with patients as the trials: their specimens may err together.
            errors = share * metrics.groups
            if betainc(errors, metrics.groups - errors + 1, stated) < BY_CHANCE:
                found[kind] = share
    return found


def refuted_warnings(rule: VerdictRule, metrics: Metrics | QuantityMetrics) -> list[str]:
    return [
        f"{share:.0%} of the verdicts were {'wrong' if kind == 'wrong' else 'too mild'}, which chance cannot "
        f"explain: an error of {in_100(getattr(rule, _KINDS[kind]))} does not hold for these specimens."
        for kind, share in refuted(rule, metrics).items()
    ]


def as_validated(
    rule: VerdictRule, metrics: Metrics | QuantityMetrics, settings: TrainSettings, *, confounded: bool
) -> tuple[VerdictRule, list[str]]:
    """The rule, stating no more than its validation bears out, and warnings where it falls short."""
    warnings, found = refuted_warnings(rule, metrics), refuted(rule, metrics)
    update: dict[str, float | str] = {
        _KINDS[kind]: math.ceil(100 * share - 1e-9) / 100 for kind, share in found.items()
    }
    if confounded:
        update["caveat"] = "cannot be trusted, as their classes were measured in different batches"
    elif found:
        update["caveat"] = "may be worse still, as a lower error did not hold in validation"
    elif metrics.per_specimen is None:
        update["caveat"] = "has not been checked, as the data did not say which spectra are one specimen"
    if not found and rule.max_wrong > settings.max_error:
        warnings.append(
            f"{rule.groups} groups cannot support an error of {in_100(settings.max_error)}, so the model "
            f"states {in_100(rule.max_wrong)}."
        )
    if not settings.severity and settings.max_milder != TrainSettings.model_fields["max_milder"].default:
        warnings.append("--max-milder has no effect without --severity.")
    return rule.model_copy(update=update), warnings
