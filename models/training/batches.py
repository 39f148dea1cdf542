"""Days, instruments and operators: keep them together in folds, and name any that gives the class away."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ramanlive.arrays import Bools, Floats, Ints
from ramanlive.errors import InputError
from ramanlive.limits import SAME_LASER_NM
from ramanlive.models.cohort import Labels, text_column
from ramanlive.models.metrics import UNTRUSTED, BatchMetrics
from ramanlive.models.settings import TrainSettings
from ramanlive.models.validation.scoring import headline
from ramanlive.specimens import id_key
from ramanlive.spectra import Spectra

# A column is named if it gives the class this much of the way from chance to certainty, and not by luck.
MIN_GAIN, MAX_P_VALUE = 0.25, 0.002
# A smaller number in a column named "laser" is its power, or its number.
LEAST_LASER_NM = 200
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_LOCAL_DATE = re.compile(r"(\d{1,2}|\d{4})[./-](\d\d?)[./-](\d{4}|\d\d?)\b(.*)")
_LASER = re.compile(r"(laser|excitation)([ _]?wavelength)?[ _(\[]*(nm)?[)\]]?", re.IGNORECASE)
_NO_BATCHES = ("label", "group", "specimen", "refused", "refused_cm1", "repaired_pixels", "x_um", "y_um")


@dataclass(frozen=True, eq=False)
class Batches:
    """`codes` gives each spectrum's place in `names`. `units` are what a fold must keep together."""

    names: list[str]
    codes: Ints
    units: Ints

    @classmethod
    def of(cls, spectra: Spectra, labels: Labels, column: str) -> "Batches":
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        text = _iso_dates(text_column(spectra, column))
        if all(map(_DATE.match, text.tolist())):
            text = text.astype("U10")  # With its time, each spectrum would be a batch of its own.
        _, first, codes = np.unique(_keys(text), return_index=True, return_inverse=True)
        if len(first) < 2:
            raise InputError(f"every spectrum has the same {column}: --batch needs at least two")
        # A group that was measured in two batches ties them together.
        size = len(first) + labels.groups.max() + 1
        links = coo_array((np.ones(len(codes)), (codes, len(first) + labels.groups)), shape=(size, size))
        units = connected_components(links, directed=False)[1][codes].astype(np.int64)
        if units.min() == units.max():
            raise InputError(
                f"no {column} can be held out, since groups measured in several link them all: leave out "
                "--batch, or keep each group's spectra from one batch only"
            )
        names = text[first].tolist()
        if "group" in spectra.columns and np.isin(_keys(text[first]), _keys(spectra.columns["group"])).any():
            names = [f"batch {code + 1}" for code in range(len(names))]  # A model file holds no group's id.
        return cls(names, codes, units)

    def metrics(
        self, labels: Labels, outputs: Floats, answered: Bools, called: Ints
    ) -> dict[str, BatchMetrics]:
        if labels.classes:
            outputs = np.eye(len(labels.classes))[called]  # With --sensitivity, not always the likeliest.
        found = {}
        for code, name in enumerate(self.names):
            rows = self.codes == code
            score = headline(labels, outputs, answered & rows)
            found[name] = BatchMetrics(
                spectra=int(rows.sum()),
                groups=len(np.unique(labels.groups[rows])),
                refused=float(np.mean(~answered[rows])),
                **{"balanced_accuracy" if labels.classes else "rmse": score if np.isfinite(score) else None},
            )
        return found


def check_one_laser(spectra: Spectra) -> None:
    """Bands, backgrounds and the response all change with the laser, and a model would learn that."""
    for name in filter(_LASER.fullmatch, spectra.columns):
        text = np.char.strip(spectra.columns[name].astype(str))
        if (numbers := _numbers(np.char.replace(text, "nm", ""))) is None:
            continue
        known = numbers[numbers > LEAST_LASER_NM]
        if len(known) and np.ptp(known) > SAME_LASER_NM:
            choice = f"{name}={text[numbers == known.max()][0].removesuffix('.0')}"
            raise InputError(
                f"the spectra come from different lasers, {known.min():g} to {known.max():g} nm: train a "
                f'model for each, as with --where "{choice}"'
            )


def confounder_warnings(spectra: Spectra, labels: Labels, settings: TrainSettings) -> list[str]:
    """One for each other column from which the class of an unseen group can be told. The worst come first."""
    found = []
    for name, column in spectra.columns.items() if labels.classes else ():
        if id_key(name) != id_key(settings.target) and name not in _NO_BATCHES:
            found.append((_predictive_power(column, labels), name))
    warnings = []
    for accuracy, name in sorted(found, reverse=True):
        if accuracy == 1:
            warnings.append(
                f"{UNTRUSTED}: the column {name!r} alone gives every class, so the model may have learned "
                "that instead of the sample. Measure all classes in each batch, or remove the column if it "
                "only restates the class."
            )
        elif accuracy:
            held_out = id_key(name) == id_key(settings.batch or "")
            advice = "Measure all classes in each batch" if held_out else f"Try --batch {name}"
            warnings.append(
                f"The column {name!r} alone predicts the class, with a balanced accuracy of {accuracy:.2f}, "
                f"so the metrics may be too good. {advice}."
            )
    return warnings


def _predictive_power(column: NDArray[Any], labels: Labels) -> float:
    """The balanced accuracy that a column gives: 1 if it is perfect, and 0 if it is not worth naming."""
    text = np.char.strip(column.astype(str))
    known = ~np.isin(text, ["", "nan", "None"])
    text, groups = _iso_dates(text[known]), labels.groups[known]
    classes, target = np.unique(labels.target[known], return_inverse=True)
    values, codes = np.unique(_keys(text), return_inverse=True)
    if len(classes) < 2 or len(values) < 2:
        return 0.0
    power = _power_of_categories(codes, target, groups)
    if (ranks := _ranks(values, codes, groups)) is not None:
        spans = sorted(
            (own.min(), own.max()) for own in (ranks[target == code] for code in range(len(classes)))
        )
        # Two runs of three groups lie apart by chance one time in ten.
        enough = len(np.unique(groups)) >= 4 * len(classes)
        if enough and all(before[1] < after[0] for before, after in pairwise(spans)):
            power = 1.0
        edges = np.quantile(ranks, np.linspace(0, 1, 2 * len(classes) + 1)[1:-1])
        power = max(power, min(_power_of_categories(np.searchsorted(edges, ranks), target, groups), 0.99))
    return power if known.mean() > 0.5 else min(power, 0.99)


def _power_of_categories(codes: Ints, target: Ints, groups: Ints) -> float:
    """Each group is given the class that the other groups with its value mostly have."""
    from scipy.special import chdtrc

    # Spectra of one group and class are one observation, shared between the values that they have.
    cells, sizes = np.unique(np.column_stack([groups, target, codes]), axis=0, return_counts=True)
    groups, target, codes = cells.T
    units = np.unique(cells[:, :2], axis=0, return_inverse=True)[1].ravel()
    weights = sizes / np.bincount(units, sizes)[units]
    own = np.eye(target.max() + 1)[target] * weights[:, None]
    pairs = np.unique(cells[:, ::2], axis=0, return_inverse=True)[1].ravel()
    by_value, by_pair = (np.array([np.bincount(each, part) for part in own.T]).T for each in (codes, pairs))
    totals = own.sum(axis=0)
    # As shares of the other groups: with its own counted, a group would lose every tie.
    by_group = np.array([np.bincount(groups, part) for part in own.T]).T
    others = ((by_value[codes] - by_pair[pairs]) / np.maximum(totals - by_group[groups], 0.5)).round(9)
    best = others == others.max(axis=1, keepdims=True)
    accuracy = float((own * best / best.sum(axis=1, keepdims=True) / totals).sum() / len(totals))
    shared = others.any(axis=1)
    if (np.count_nonzero(by_value, axis=1) <= 1).all() and weights[shared].sum() > 0.75 * weights.sum():
        return 1.0
    expected = np.outer(by_value.sum(axis=1), totals) / totals.sum()
    filled = expected.any(axis=1)
    chi_squared = ((by_value - expected)[filled] ** 2 / expected[filled]).sum()
    p_value = chdtrc(max(filled.sum() - 1, 1) * (len(totals) - 1), chi_squared)
    gain = (accuracy - 1 / len(totals)) / (1 - 1 / len(totals))
    return min(accuracy, 0.99) if gain >= MIN_GAIN and p_value <= MAX_P_VALUE else 0.0


def _ranks(values: NDArray[np.str_], codes: Ints, groups: Ints) -> Ints | None:
    """The order of dates, or of numbers such as a day or an age. None for ids and values per spectrum."""
    if all(_DATE.match(value) for value in values.tolist()):
        return codes
    numbers = _numbers(values)
    per_group = len(np.unique(np.column_stack([groups, codes]), axis=0))
    is_id = len(values) == per_group
    if numbers is None or is_id or per_group > 2 * len(np.unique(groups)):
        return None
    return np.asarray(np.argsort(np.argsort(numbers))[codes])


def _iso_dates(text: NDArray[np.str_]) -> NDArray[np.str_]:
    """A column of dates as any country writes them, in the reading that spans least time. Else as it is."""
    values, codes = np.unique(text, return_inverse=True)
    found = [match for value in values.tolist() if (match := _LOCAL_DATE.fullmatch(value))]
    readings = []
    for order in ((1, 2, 3), (3, 2, 1), (3, 1, 2)) if len(found) == len(values) > 0 else ():
        with suppress(ValueError):
            days = [date(*map(int, each.group(*order))) for each in found]
            if min(days).year > 1900:
                readings.append(
                    (max(days) - min(days), [f"{d}{m[4]}" for d, m in zip(days, found, strict=True)])
                )
    return np.array(min(readings)[1])[codes] if readings else text


def _keys(column: NDArray[Any]) -> NDArray[np.str_]:
    values, codes = np.unique(column.astype(str), return_inverse=True)
    return np.array([id_key(value) for value in values.tolist()], dtype=str)[codes]


def _numbers(text: NDArray[np.str_]) -> Floats | None:
    try:
        return np.where(text == "", "nan", text).astype(np.float64)
    except ValueError:
        return None
