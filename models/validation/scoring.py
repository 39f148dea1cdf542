"""Compute figures from held-out answers, with intervals that resample groups."""

from collections.abc import Callable

import numpy as np

from ramanlive.arrays import Bools, Floats, Ints
from ramanlive.kernels import kernel
from ramanlive.models.cohort import Labels
from ramanlive.models.metrics import ClassFigures, Figures, Interval, QuantityFigures, SpecimenFigures
from ramanlive.models.verdict.answers import Answers
from ramanlive.models.verdict.majority import majority
from ramanlive.reasons import Reason

RESAMPLES = 1000
MIN_GROUPS = 5
RATES = ("sensitivity", "specificity", "positive_predictive_value", "negative_predictive_value", "auc")
ROC_POINTS = 51


def score(labels: Labels, outputs: Floats, answered: Bools) -> Figures | QuantityFigures:
    """`outputs` holds each spectrum's probabilities, or its quantity as one column."""
    with np.errstate(invalid="ignore", divide="ignore"):
        figures = (_class_figures if labels.classes else _quantity_figures)(labels, outputs, answered)
    if 1 < figures.groups < MIN_GROUPS:
        note = f"With {figures.groups} groups an interval shows how they differ, and may hold less than 95%."
        return figures.model_copy(update={"warnings": [note]})
    return figures


def headline(labels: Labels, outputs: Floats, answered: Bools) -> float:
    """Balanced accuracy, or RMSE for a quantity. NaN if nothing was answered."""
    truth, outputs = labels.target[answered], outputs[answered]
    with np.errstate(invalid="ignore"):
        if not labels.classes:
            return float(np.sqrt(((outputs[:, 0] - truth) ** 2).sum() / len(truth)))
        recalls = np.bincount(truth, outputs.argmax(axis=1) == truth) / np.bincount(truth)
        return float(np.nansum(recalls) / np.isfinite(recalls).sum())


class _Outcomes:
    """True classes against answers, countable under any weights."""

    def __init__(self, truth: Ints, probabilities: Floats) -> None:
        self.truth, self.classes = truth, probabilities.shape[1]
        self._cells = truth * self.classes + probabilities.argmax(axis=1)
        self._present = np.bincount(truth, minlength=self.classes) > 0
        # Per class: twice the rank of the probability, highest first, plus 1 for members of the class.
        self._ranks = [
            2 * np.unique(-probabilities[:, code], return_inverse=True)[1] + (truth == code)
            for code in range(self.classes)
        ]
        self._tally = np.empty(2 * len(truth))

    def confusion(self, weights: Floats | None = None) -> Floats:
        counts = np.bincount(self._cells, weights, self.classes**2)
        return counts.reshape(self.classes, self.classes).astype(np.float64)

    def roc(self, code: int) -> Floats:
        """(thresholds, 2) false and true positive rates."""
        counts = np.bincount(self._ranks[code] + 2, minlength=self._tally.size + 2).reshape(-1, 2)
        passed = counts.cumsum(axis=0)
        return np.asarray(passed / passed[-1])

    def rates(self, weights: Floats) -> Floats:
        """Balanced accuracy, then each of RATES for every class."""
        confusion = self.confusion(weights)
        hits, actual, called = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
        total = confusion.sum()
        rejections = total - actual - called + hits
        return np.concatenate(
            [
                [(hits / actual)[self._present].sum() / self._present.sum()],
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


def _with_intervals(
    statistic: Callable[[Floats], Floats], groups: Ints, *, shares: bool = True
) -> tuple[list[float | None], list[Interval | None]]:
    """Values of `statistic(weights)`, and their percentile intervals over resampled groups."""
    from scipy.special import ndtri, stdtrit

    values = statistic(np.ones(len(groups)))
    known = [float(value) if np.isfinite(value) else None for value in values]
    names, units = np.unique(groups, return_inverse=True)
    if len(names) == 1:
        units = np.arange(len(groups))
    count = int(units.max(initial=0)) + 1
    if count < 2:
        return known, [None] * len(values)
    random = np.random.default_rng(0)
    draws = (np.bincount(random.integers(count, size=count), minlength=count) for _ in range(RESAMPLES))
    resampled = np.array([statistic(drawn.astype(np.float64)[units]) for drawn in draws])
    # Percentile intervals are too narrow for few groups, by the ratio of Student's interval to the normal.
    enough = max(count, MIN_GROUPS)
    widening = stdtrit(enough - 1, 0.975) / ndtri(0.975) * np.sqrt(enough / (enough - 1))
    intervals: list[Interval | None] = []
    for value, column in zip(known, resampled.T, strict=True):
        if value is None:
            intervals.append(None)
            continue
        ends = value + widening * (np.nanquantile(column, [0.025, 0.975]) - value)
        if count < MIN_GROUPS:
            ends = value + np.abs(ends - value).max() * np.array([-1, 1])
        if shares:
            # Groups that agree by chance must not narrow it past what counting alone allows.
            counting = _wilson_interval(value, len(groups))
            ends = np.array([min(ends[0], counting[0]), max(ends[1], counting[1])])
        low, high = np.clip(ends, 0, 1 if shares else np.inf).tolist()
        if shares and value in (0, 1):
            # Resampling cannot vary a perfect record; this is the exact binomial bound for one.
            bound = 0.025 ** (1 / count)
            low, high = (bound, 1.0) if value else (0.0, 1 - bound)
        intervals.append((min(low, value), max(high, value)))
    return known, intervals


def _wilson_interval(share: float, count: int) -> Interval:
    pull = 1.96**2 / count
    centre, half = share + pull / 2, np.sqrt(pull * abs(share * (1 - share)) + pull**2 / 4)
    return (centre - half) / (1 + pull), (centre + half) / (1 + pull)


def _class_figures(labels: Labels, probabilities: Floats, answered: Bools) -> Figures:
    outcomes = _Outcomes(labels.target[answered], probabilities[answered])
    values, intervals = _with_intervals(outcomes.rates, labels.groups[answered])
    per_class, roc = {}, {}
    for code, name in enumerate(labels.classes):
        own = slice(1 + code, None, len(labels.classes))
        members = answered[labels.target == code]
        per_class[name] = ClassFigures(
            spectra=len(members),
            refused=float(np.mean(~members)) if len(members) else None,
            intervals=dict(zip(RATES, intervals[own], strict=True)),
            **dict(zip(RATES, values[own], strict=True)),
        )
        if per_class[name].auc is not None:
            curve = outcomes.roc(code)
            evenly_along = np.searchsorted(curve.sum(axis=1), np.linspace(0, 2, ROC_POINTS))
            roc[name] = curve[np.unique(evenly_along)].round(4).tolist()
    areas = [figures.auc for figures in per_class.values() if figures.auc is not None]
    return Figures(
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
        per_specimen=_specimen_figures(labels, probabilities, answered),
    )


def _reliability(truth: Ints, probabilities: Floats) -> list[tuple[float, float, int]]:
    stated, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    bands = np.minimum(stated * 10, 9).astype(int)
    members = (bands == band for band in np.unique(bands))
    return [(float(stated[rows].mean()), float(right[rows].mean()), int(rows.sum())) for rows in members]


def _specimen_figures(labels: Labels, probabilities: Floats, answered: Bools) -> SpecimenFigures | None:
    order = np.argsort(labels.specimens, kind="stable")
    specimens = np.split(order, np.flatnonzero(np.diff(labels.specimens[order])) + 1)
    if len(specimens) == len(order):
        return None
    decided, means = [], []
    for rows in specimens:
        refusals = [Reason("unfamiliar", "")] * int((~answered[rows]).sum())
        answers = Answers(labels.classes, probabilities[rows[answered[rows]]], refusals)
        verdict = answers.verdict(answers.shortfall() or majority(answers))
        if verdict.probabilities:
            decided.append(rows[0])
            means.append(list(verdict.probabilities.values()))
    outcomes = _Outcomes(labels.target[decided], np.reshape(means, (-1, len(labels.classes))))
    values, intervals = _with_intervals(lambda weights: outcomes.rates(weights)[:1], labels.groups[decided])
    return SpecimenFigures(
        specimens=len(specimens),
        inconclusive=1 - len(decided) / len(specimens),
        balanced_accuracy=values[0],
        interval=intervals[0],
        confusion=outcomes.confusion().astype(int).tolist(),
    )


def _quantity_figures(labels: Labels, predicted: Floats, answered: Bools) -> QuantityFigures:
    truth = labels.target[answered]
    errors = predicted[answered, 0] - truth

    def statistic(weights: Floats) -> Floats:
        weights = weights / weights.sum() if len(weights) else weights
        squared = weights @ errors**2 / weights.sum()
        variance = weights @ (truth - weights @ truth) ** 2
        return np.array([np.sqrt(squared), weights @ errors / weights.sum(), 1 - squared / variance])

    (rmse, bias, r_squared), intervals = _with_intervals(statistic, labels.groups[answered], shares=False)
    return QuantityFigures(
        rmse=rmse,
        bias=bias,
        r_squared=r_squared,
        interval=intervals[0],
        refused=float(np.mean(~answered)),
        spectra=len(answered),
        groups=len(np.unique(labels.groups)),
    )
