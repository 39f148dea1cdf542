"""Metrics per spectrum, from held-out answers."""

import math

import numpy as np

from ramanlive.arrays import Bools, Floats, Ints
from ramanlive.kernels import kernel
from ramanlive.models.cohort import Labels
from ramanlive.models.metrics import ClassMetrics, GroupsNeeded, Metrics, OperatingPoint, QuantityMetrics
from ramanlive.models.validation.intervals import MIN_GROUPS, with_intervals
from ramanlive.models.verdict.risk import sensitivity_threshold

RATES = ("sensitivity", "specificity", "positive_predictive_value", "negative_predictive_value", "auc")
ROC_POINTS = 51
OFFERED_SENSITIVITIES = (0.8, 0.9, 0.95, 0.99)
# Of balanced accuracy, or as shares of the RMSE.
HALF_WIDTHS = (0.1, 0.05, 0.03, 0.02)


def score(
    labels: Labels, outputs: Floats, answered: Bools, called: Ints | None = None
) -> Metrics | QuantityMetrics:
    """`outputs` holds each spectrum's probabilities, or its quantity as one column.

    `called` is the class that each got, by default the likeliest.
    """
    metrics: Metrics | QuantityMetrics
    with np.errstate(invalid="ignore", divide="ignore"):
        if labels.classes:
            called = outputs.argmax(axis=1) if called is None else called
            metrics = _class_metrics(labels, outputs, answered, called)
        else:
            metrics = _quantity_metrics(labels, outputs, answered)
    if 1 < metrics.groups < MIN_GROUPS:
        note = f"With {metrics.groups} groups an interval shows how they differ, and may hold less than 95%."
        return metrics.model_copy(update={"warnings": [note]})
    return metrics.model_copy(update={"groups_needed": _groups_needed(metrics)})


def _groups_needed(metrics: Metrics | QuantityMetrics) -> list[GroupsNeeded]:
    """An interval narrows with the square root of the number of groups."""
    scale = metrics.rmse if isinstance(metrics, QuantityMetrics) else 1.0
    if not (metrics.interval and scale) or metrics.groups < MIN_GROUPS:
        return []
    now = (metrics.interval[1] - metrics.interval[0]) / 2
    narrower = [scale * each for each in HALF_WIDTHS if scale * each < now]
    return [
        GroupsNeeded(half_width=each, groups=math.ceil(metrics.groups * (now / each) ** 2))
        for each in narrower
    ]


def headline(labels: Labels, outputs: Floats, answered: Bools) -> float:
    """Balanced accuracy, or RMSE for a quantity. NaN if nothing was answered."""
    truth, outputs = labels.target[answered], outputs[answered]
    with np.errstate(invalid="ignore"):
        if not labels.classes:
            return float(np.sqrt(((outputs[:, 0] - truth) ** 2).sum() / len(truth)))
        recalls = np.bincount(truth, outputs.argmax(axis=1) == truth) / np.bincount(truth)
        return float(np.nansum(recalls) / np.isfinite(recalls).sum())


def balanced_accuracy(resampled: Floats, whole: Floats) -> float:
    """Of a confusion matrix that was resampled from `whole`.

    A class that was not drawn keeps its sensitivity: with many small classes, no resample holds them all.
    """
    confusion = np.where(resampled.any(axis=1, keepdims=True), resampled, whole)
    present = confusion.any(axis=1)
    return float((confusion.diagonal()[present] / confusion.sum(axis=1)[present]).sum() / present.sum())


class _Outcomes:
    """True classes against answers, countable under any weights."""

    def __init__(self, truth: Ints, probabilities: Floats, called: Ints) -> None:
        self.truth, self.classes = truth, probabilities.shape[1]
        self._cells = truth * self.classes + called
        self._probabilities = probabilities
        self._whole = self.confusion()
        # Per class: twice the rank of the probability, highest first, plus 1 for members of the class.
        self._ranks = [
            2 * np.unique(-probabilities[:, code], return_inverse=True)[1] + (truth == code)
            for code in range(self.classes)
        ]
        self._tally = np.empty(2 * len(truth))

    def confusion(self, weights: Floats | None = None) -> Floats:
        counts = np.bincount(self._cells, weights, self.classes**2)
        return counts.reshape(self.classes, self.classes).astype(np.float64)

    def roc(self, code: int) -> tuple[Floats, Floats]:
        """Falling thresholds, and how many others and members reach each. None reaches the first."""
        thresholds = np.unique(self._probabilities[:, code])[::-1]
        counts = np.bincount(self._ranks[code] + 2, minlength=2 * len(thresholds) + 2).reshape(-1, 2)
        return np.append(np.nextafter(thresholds[0], 2), thresholds), counts.cumsum(axis=0).astype(float)

    def rates(self, weights: Floats) -> Floats:
        """Balanced accuracy, then each of RATES for every class."""
        confusion = self.confusion(weights)
        hits, actual, called = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
        total = confusion.sum()
        rejections = total - actual - called + hits
        return np.concatenate(
            [
                [balanced_accuracy(confusion, self._whole)],
                hits / actual,
                rejections / (total - actual),
                hits / called,
                rejections / (total - called),
                [_area_under_roc(ranks, weights, self._tally) for ranks in self._ranks],
            ]
        )


@kernel
def _area_under_roc(ranks: Ints, weights: Floats, tally: Floats) -> float:
    """How often a member outranks another spectrum, with ties as half. `tally` is room to work in."""
    tally[:] = 0.0
    for row in range(len(ranks)):
        tally[ranks[row]] += weights[row]
    members = others = wins = np.float64(0.0)
    for at in range(0, len(tally), 2):
        wins += tally[at] * (members + tally[at + 1] / 2)
        others, members = others + tally[at], members + tally[at + 1]
    return float(wins / (members * others))


def _class_metrics(labels: Labels, probabilities: Floats, answered: Bools, called: Ints) -> Metrics:
    outcomes = _Outcomes(labels.target[answered], probabilities[answered], called[answered])
    values, intervals = with_intervals(outcomes.rates, labels.groups[answered])
    per_class, roc, roc_thresholds, operating_points = {}, {}, {}, {}
    for code, name in enumerate(labels.classes):
        own = slice(1 + code, None, len(labels.classes))
        members = answered[labels.target == code]
        per_class[name] = ClassMetrics(
            spectra=len(members),
            refused=float(np.mean(~members)) if len(members) else None,
            intervals=dict(zip(RATES, intervals[own], strict=True)),
            **dict(zip(RATES, values[own], strict=True)),
        )
        if per_class[name].auc is not None:
            thresholds, passed = outcomes.roc(code)
            curve = passed / passed[-1]
            evenly_along = np.unique(np.searchsorted(curve.sum(axis=1), np.linspace(0, 2, ROC_POINTS)))
            roc[name] = curve[evenly_along].round(4).tolist()
            roc_thresholds[name] = thresholds[evenly_along].tolist()
            operating_points[name] = _operating_points(
                probabilities[answered, code], outcomes.truth == code, labels.groups[answered]
            )
    areas = [metrics.auc for metrics in per_class.values() if metrics.auc is not None]
    return Metrics(
        balanced_accuracy=values[0],
        interval=intervals[0],
        refused=float(np.mean(~answered)),
        spectra=len(answered),
        groups=len(np.unique(labels.groups)),
        per_class=per_class,
        confusion=outcomes.confusion().astype(int).tolist(),
        auc=float(np.mean(areas)) if areas else None,
        roc=roc,
        reliability=_reliability(outcomes.truth, probabilities[answered]),
        per_specimen=None,
        roc_thresholds=roc_thresholds,
        operating_points=operating_points,
    )


def _reliability(truth: Ints, probabilities: Floats) -> list[tuple[float, float, int]]:
    stated, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    bands = np.minimum(stated * 10, 9).astype(int)
    members = (bands == band for band in np.unique(bands))
    return [(float(stated[rows].mean()), float(right[rows].mean()), int(rows.sum())) for rows in members]


def _operating_points(probabilities: Floats, members: Bools, groups: Ints) -> list[OperatingPoint]:
    points = []
    for asked in OFFERED_SENSITIVITIES:
        threshold = sensitivity_threshold(probabilities[members], groups[members], asked)
        called = probabilities >= threshold
        points.append(
            OperatingPoint(
                asked=asked,
                sensitivity=called[members].mean(),
                threshold=threshold,
                specificity=1 - called[~members].mean(),
                positive_predictive_value=members[called].mean(),
            )
        )
    return points


def _quantity_metrics(labels: Labels, predicted: Floats, answered: Bools) -> QuantityMetrics:
    truth = labels.target[answered]
    errors = predicted[answered, 0] - truth

    def statistic(weights: Floats) -> Floats:
        weights = weights / weights.sum() if len(weights) else weights
        squared = weights @ errors**2 / weights.sum()
        variance = weights @ (truth - weights @ truth) ** 2
        return np.array([np.sqrt(squared), weights @ errors / weights.sum(), 1 - squared / variance])

    (rmse, bias, r_squared), intervals = with_intervals(statistic, labels.groups[answered], shares=False)
    return QuantityMetrics(
        rmse=rmse,
        bias=bias,
        r_squared=r_squared,
        interval=intervals[0],
        refused=float(np.mean(~answered)),
        spectra=len(answered),
        groups=len(np.unique(labels.groups)),
    )
