"""Metrics per specimen, from the verdicts that were issued."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ramanlive.arrays import Floats, Ints
from ramanlive.models.cohort import MIXED, Labels
from ramanlive.models.metrics import Metrics, QuantityMetrics, SpecimenMetrics, SpecimenQuantityMetrics
from ramanlive.models.validation.intervals import with_intervals
from ramanlive.models.validation.scoring import balanced_accuracy
from ramanlive.models.verdict.result import Verdict


def rows_by_specimen(labels: Labels) -> list[Ints]:
    return np.split(np.argsort(labels.specimens, kind="stable"), np.bincount(labels.specimens).cumsum()[:-1])


def with_verdicts(
    metrics: Metrics | QuantityMetrics, labels: Labels, verdicts: Sequence[Verdict]
) -> Metrics | QuantityMetrics:
    """Add `per_specimen`, or the reason why there is none. `verdicts` follow `rows_by_specimen`."""
    if why_not := labels.why_no_specimens():
        return metrics.model_copy(update={"warnings": [*metrics.warnings, why_not]})
    if len(verdicts) == len(labels.target) and all(each.reasons for each in verdicts):
        return metrics
    if not labels.classes:
        return metrics.model_copy(update={"per_specimen": _quantities(labels, verdicts)})
    with np.errstate(invalid="ignore", divide="ignore"):
        per_specimen = _classes(labels, verdicts)
    warnings = list(metrics.warnings)
    if per_specimen.mixed:
        warnings.append(
            f"{per_specimen.mixed} specimens hold several classes, so any class counts as wrong for them. "
            "If the most severe one should decide, train with --severity."
        )
    return metrics.model_copy(update={"per_specimen": per_specimen, "warnings": warnings})


def _classes(labels: Labels, verdicts: Sequence[Verdict]) -> SpecimenMetrics:
    classes, count, truth = labels.classes, len(labels.classes), labels.specimen_truth()
    called = np.array([-1 if each.label is None else classes.index(each.label) for each in verdicts])
    decided, pure = called >= 0, truth != MIXED
    level = np.array([labels.severity.index(name) if labels.severity else 0 for name in classes])
    shares = {"right": decided & (called == truth), "wrong": decided & (called != truth)}
    if labels.severity:
        shares["milder"] = decided & (level[called] < level[truth])
    groups = np.empty(len(truth), dtype=np.int64)
    groups[labels.specimens] = labels.groups
    table = np.array(list(shares.values()), dtype=float)
    values, intervals = with_intervals(lambda weights: table @ weights / weights.sum(), groups)

    scored = decided & pure
    cells = truth[scored] * count + called[scored]

    def confusion(weights: Floats | None) -> Floats:
        return np.bincount(cells, weights, count**2).reshape(count, count).astype(np.float64)

    whole = confusion(None)
    (accuracy,), (interval,) = with_intervals(
        lambda weights: np.array([balanced_accuracy(confusion(weights), whole)]), groups[scored]
    )
    found = dict(zip(shares, values, strict=True))
    return SpecimenMetrics(
        specimens=len(truth),
        right=found["right"],
        wrong=found["wrong"],
        milder=found.get("milder"),
        inconclusive=float(np.mean(~decided)),
        intervals=dict(zip(shares, intervals, strict=True)),
        balanced_accuracy=accuracy,
        interval=interval,
        confusion=whole.astype(int).tolist(),
        undecided=np.bincount(truth[~decided & pure], minlength=count).tolist(),
        reasons=dict(Counter(each.reasons[0].code for each in verdicts if each.reasons).most_common()),
        mixed=int(np.sum(~pure)),
    )


def _quantities(labels: Labels, verdicts: Sequence[Verdict]) -> SpecimenQuantityMetrics:
    errors, inside = [], []
    for verdict, truth in zip(verdicts, labels.specimen_truth().tolist(), strict=True):
        if found := verdict.quantity:
            errors.append(found.value - truth)
            if found.interval:
                inside.append(found.interval[0] <= truth <= found.interval[1])
    return SpecimenQuantityMetrics(
        specimens=len(verdicts),
        right=sum(inside) / len(verdicts),
        wrong=(len(inside) - sum(inside)) / len(verdicts),
        inconclusive=1 - len(inside) / len(verdicts),
        rmse=float(np.sqrt(np.mean(np.square(errors)))) if errors else None,
    )
