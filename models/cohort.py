"""Check labelled spectra, and turn their columns into codes."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ramanlive.arrays import Floats, Ints
from ramanlive.errors import InputError
from ramanlive.models.settings import TrainSettings
from ramanlive.reasons import Reason
from ramanlive.spectra import Spectra

FINGERPRINT_CM1 = (400.0, 1800.0)
END_MARGIN_CM1 = 5.0
MIN_POINTS, MAX_POINTS = 16, 4096
MAX_CLASSES = 100


@dataclass(frozen=True)
class Labels:
    """Per spectrum: a class code or a quantity, and codes of its group and specimen."""

    classes: tuple[str, ...]
    target: NDArray[Any]
    groups: Ints
    specimens: Ints


def text_column(spectra: Spectra, name: str) -> NDArray[np.str_]:
    """A column that every spectrum must fill."""
    if name not in spectra.columns:
        raise InputError(f"the data has no {name!r} column (it has: {', '.join(spectra.columns) or 'none'})")
    column = spectra.columns[name]
    text = np.char.strip(column.astype(str))
    blank = text == ""
    if column.dtype.kind in "fO":
        blank |= np.isin(text, ["nan", "None"])
    if blank.any():
        raise InputError(
            f"{blank.sum()} spectra have no {name}, first spectrum {blank.argmax() + 1}: "
            "fill it in or remove them"
        )
    return text


def group_ids(spectra: Spectra) -> NDArray[np.str_]:
    """Letter case is ignored: "p01" and "P01" in different folds would leak."""
    return np.char.lower(text_column(spectra, "group"))


def read_labels(
    spectra: Spectra, target: str, *, quantitative: bool, classes: tuple[str, ...] | None = None
) -> Labels:
    """Without a group column each spectrum is its own group. Given `classes` are the only ones allowed."""
    text = text_column(spectra, target)
    values: NDArray[Any]
    if quantitative:
        classes, values = (), _quantities(text, target)
    else:
        names, values = np.unique(text, return_inverse=True)
        # A spreadsheet may have turned the class 0 into 0.0, in some rows or in all.
        wholes = {f"{name}.0" for name in names.tolist() if name.lstrip("-").isdecimal()}
        classes = classes or tuple(name for name in names.tolist() if name not in wholes)
        by_name = {name: code for code, name in enumerate(classes)}
        by_number = {_number(name): code for name, code in by_name.items() if np.isfinite(_number(name))}
        codes = {name: by_name.get(name, by_number.get(_number(name), -1)) for name in names.tolist()}
        if unknown := [name for name, code in codes.items() if code < 0]:
            raise InputError(f"the model does not know the class {unknown[0]!r}: it has {', '.join(classes)}")
        values = np.array(list(codes.values()), dtype=np.int64)[values]
    groups = _codes(group_ids(spectra)) if "group" in spectra.columns else np.arange(len(text))
    within_group = [groups, _codes(text) if quantitative else values]
    if "specimen" in spectra.columns:
        within_group.append(_codes(spectra.columns["specimen"].astype(str)))
    return Labels(classes, values, groups, _codes(np.column_stack(within_group)))


def training_labels(spectra: Spectra, settings: TrainSettings) -> Labels:
    labels = read_labels(spectra, settings.target, quantitative=settings.quantitative)
    if "group" not in spectra.columns and not settings.independent:
        raise InputError(
            "the data has no 'group' column, so spectra of one patient could be on both sides of a fold: "
            "add it, or declare with --independent that every spectrum comes from a different subject"
        )
    if settings.independent and len(np.unique(labels.groups)) < len(spectra):
        raise InputError(
            "--independent says that every spectrum comes from a different subject, but some share a "
            "group: leave the option out"
        )
    if len(labels.classes) > MAX_CLASSES:
        raise InputError(
            f"{settings.target!r} has {len(labels.classes)} classes, over the limit of {MAX_CLASSES}: "
            "for a quantity use --kind plsr"
        )
    return labels


def check_enough(labels: Labels, unusable: dict[int, tuple[Reason, ...]]) -> None:
    """Refuse data that cannot be both fitted and validated once the `unusable` rows are left out."""
    kept = np.ones(len(labels.target), dtype=bool)
    kept[list(unusable)] = False
    cause = ""
    if unusable:
        commonest, _ = Counter(reasons[0] for reasons in unusable.values()).most_common(1)[0]
        cause = f" ({len(unusable)} of {len(kept)} spectra are unusable: {commonest.message})"
    if len(labels.classes) == 1:
        raise InputError(f"every spectrum is of class {labels.classes[0]!r}: a model needs at least two")
    for code, name in enumerate(labels.classes):
        count = np.count_nonzero(labels.target[kept] == code)
        if count < 2:
            raise InputError(f"class {name!r} needs at least 2 usable spectra, but has {count}{cause}")
    if not labels.classes and (kept.sum() < 4 or np.ptp(labels.target[kept]) == 0):
        raise InputError(f"a quantity needs at least 4 usable spectra, with different values{cause}")
    if len(np.unique(labels.groups[kept])) < 2:
        raise InputError(f"all spectra come from one group: validation needs at least two{cause}")


def covered_shifts(spectra: Spectra) -> Floats:
    """The points that the usual spectrum covers. Files of other lengths have gaps at their ends.

    The range gives way to a spectrum that falls a little short. One that falls far short is left out.
    """
    shift_cm1, present = spectra.shift_cm1, np.isfinite(spectra.intensity)
    lacking = [np.sort(each.argmax(axis=1)) for each in (present, present[:, ::-1])]
    slack = len(shift_cm1) // 20
    first, last = (counts[counts <= counts[(len(counts) - 1) // 2] + slack].max() for counts in lacking)
    return shift_cm1[first : len(shift_cm1) - last] if first + last < len(shift_cm1) else shift_cm1


def choose_grid(shift_cm1: Floats, settings: TrainSettings) -> Floats:
    """The data's own points in range, so that training spectra are not interpolated."""
    low, high = settings.range or FINGERPRINT_CM1
    grid = shift_cm1[(shift_cm1 >= low) & (shift_cm1 <= high)]
    mostly_covered = len(grid) and np.ptp(grid) >= 0.6 * (high - low)
    if not settings.range and (settings.quantitative or not mostly_covered):
        grid = shift_cm1
    if settings.tuned and not settings.range:
        # The next calibration moves the detector's ends, and must not put them out of the model's range.
        inner = grid[(grid >= shift_cm1[0] + END_MARGIN_CM1) & (grid <= shift_cm1[-1] - END_MARGIN_CM1)]
        grid = inner if len(inner) >= max(0.9 * len(grid), MIN_POINTS) else grid
    if len(grid) < MIN_POINTS:
        raise InputError(
            f"a model needs at least {MIN_POINTS} points, but the range holds {len(grid)}: "
            f"the data runs from {shift_cm1[0]:g} to {shift_cm1[-1]:g} cm⁻¹"
        )
    return grid if len(grid) <= MAX_POINTS else np.linspace(grid[0], grid[-1], MAX_POINTS)


def _codes(values: NDArray[Any]) -> Ints:
    return np.unique(values, axis=0, return_inverse=True)[1].ravel()


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan


def _quantities(text: NDArray[np.str_], name: str) -> Floats:
    values = np.array([_number(each) for each in text.tolist()])
    if wrong := text[~np.isfinite(values)].tolist():
        raise InputError(f"column {name!r} must hold numbers, not {wrong[0]!r}: name another with --target")
    return values
