"""Check labelled spectra, and turn their columns into codes."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ramanlive.arrays import Floats, Ints
from ramanlive.errors import InputError
from ramanlive.models.settings import TrainSettings
from ramanlive.reasons import Reason
from ramanlive.specimens import id_key, id_text, specimen_rows
from ramanlive.spectra import Spectra

FINGERPRINT_CM1 = (400.0, 1800.0)
END_MARGIN_CM1 = 5.0
MIN_POINTS, MAX_POINTS = 16, 4096
MAX_CLASSES, MIN_QUANTITY_VALUES = 100, 6
# The truth of a specimen with several classes and no order among them. No verdict is right for it.
MIXED = -1


@dataclass(frozen=True)
class Labels:
    """Per spectrum: a class code or a quantity, and codes of its group and specimen.

    `severity` lists the classes from the mildest, if they have an order. `specimens_named` says whether the
    data has specimen ids.
    """

    classes: tuple[str, ...]
    target: NDArray[Any]
    groups: Ints
    specimens: Ints
    severity: tuple[str, ...] = ()
    specimens_named: bool = False

    def code_of(self, name: str) -> int:
        """The class that a user means, in whatever letter case."""
        alike = [each for each in self.classes if id_key(each) == id_key(name)]
        if name not in self.classes and len(alike) != 1:
            raise InputError(f"there is no class {name!r}: the data has {', '.join(self.classes)}")
        return self.classes.index(name if name in self.classes else alike[0])

    def specimen_truth(self) -> NDArray[Any]:
        """Each specimen's mean quantity, or its most severe class, or its only one, or else MIXED."""
        if not self.classes:
            return np.asarray(np.bincount(self.specimens, self.target) / np.bincount(self.specimens))
        order = np.array([self.classes.index(name) for name in self.severity or self.classes])
        lowest, highest = self._extremes(np.argsort(order)[self.target])
        return np.where(bool(self.severity) | (lowest == highest), order[highest], MIXED)

    def why_no_specimens(self) -> str | None:
        """Why the specimens have no truth to be scored against."""
        several = np.count_nonzero(np.not_equal(*self._extremes(self.target)))
        if not several or self.specimens_named or self.severity:
            return None
        remedy = ", or give the classes' order of severity (--severity)" if self.classes else ""
        return (
            f"There are no metrics per specimen: {several} groups hold several labels, and no specimen "
            f"column tells them apart. Add one{remedy}."
        )

    def _extremes(self, values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        counts, ordered = np.bincount(self.specimens), values[np.lexsort((values, self.specimens))]
        return ordered[counts.cumsum() - counts], ordered[counts.cumsum() - 1]


def text_column(spectra: Spectra, name: str) -> NDArray[np.str_]:
    """A column, named in any letter case, that every spectrum must fill."""
    if (own := _spelling(spectra, name)) is None:
        raise InputError(_no_column(spectra, name))
    text = id_text(spectra.columns[own])
    if (blank := text == "").any():
        raise InputError(
            f"{blank.sum()} spectra have no {name}, first spectrum {blank.argmax() + 1}: "
            f'fill it in, or leave them out with --where "{name}!="'
        )
    return text


def group_ids(spectra: Spectra) -> NDArray[np.str_]:
    """Letter case is ignored: "p01" and "P01" in different folds would leak."""
    names, codes = np.unique(text_column(spectra, "group"), return_inverse=True)
    return np.array([id_key(name) for name in names.tolist()])[codes]


def read_labels(
    spectra: Spectra, target: str, *, quantitative: bool, classes: tuple[str, ...] | None = None
) -> Labels:
    """Given `classes` are the only ones allowed.

    Without a group column each specimen is its own group, and without specimen ids too, each spectrum.
    """
    if _spelling(spectra, target) is None:
        raise InputError(f"{_no_column(spectra, target)}: name the one to predict with --target")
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
        spellings = Counter(map(id_key, classes))
        by_key = {id_key(name): code for name, code in by_name.items() if spellings[id_key(name)] == 1}
        codes = {
            name: by_name.get(name, by_key.get(id_key(name), by_number.get(_number(name), -1)))
            for name in names.tolist()
        }
        if unknown := [name for name, code in codes.items() if code < 0]:
            raise InputError(
                f"the model does not know the class {unknown[0]!r}: it has {', '.join(classes)}. "
                "Map it to one with --rename, or leave it out with --where"
            )
        values = np.array(list(codes.values()), dtype=np.int64)[values]
    found, specimens = specimen_rows(spectra), np.arange(len(text))
    named = any(specimen.name for specimen in found)
    if named or "group" in spectra.columns:
        for code, rows in enumerate(found.values()):
            specimens[rows] = code
    groups = _codes(group_ids(spectra)) if "group" in spectra.columns else specimens
    return Labels(classes, values, groups, specimens, specimens_named=named)


def training_labels(spectra: Spectra, settings: TrainSettings) -> Labels:
    labels = read_labels(spectra, settings.target, quantitative=settings.quantitative)
    if "group" not in spectra.columns and not settings.independent:
        raise InputError(
            f"{_no_column(spectra, 'group')}, so spectra of one patient could be on both sides of a fold: "
            "name the patient's with --group or --names, or declare with --independent that every spectrum "
            "comes from a different subject"
        )
    if id_key(settings.target) == "group" and np.array_equal(
        text_column(spectra, settings.target), text_column(spectra, "group")
    ):
        raise InputError("the column 'group' holds the class here, so name the patient's with --group")
    if "group" not in spectra.columns:
        labels = replace(labels, groups=np.arange(len(spectra)), specimens=np.arange(len(spectra)))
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
    if _is_quantity(labels):
        raise InputError(
            f"{settings.target!r} holds {len(labels.classes)} different numbers, most of them in one group "
            "only, so they cannot be classes: for a quantity use --kind plsr"
        )
    if settings.sensitivity:
        labels.code_of(settings.sensitivity[0])
    severity = tuple(labels.classes[labels.code_of(name)] for name in settings.severity)
    if severity and sorted(severity) != sorted(labels.classes):
        raise InputError(
            f"the order of severity must name each class once, mildest first: {', '.join(labels.classes)}"
        )
    return replace(labels, severity=severity)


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
            f"it takes at least {MIN_POINTS} points, but the range holds {len(grid)}: "
            f"the data runs from {shift_cm1[0]:g} to {shift_cm1[-1]:g} cm⁻¹"
        )
    return grid if len(grid) <= MAX_POINTS else np.linspace(grid[0], grid[-1], MAX_POINTS)


def _spelling(spectra: Spectra, name: str) -> str | None:
    alike = (own for own in spectra.columns if id_key(own) == id_key(name))
    return name if name in spectra.columns else next(alike, None)


def _no_column(spectra: Spectra, name: str) -> str:
    return f"the data has no {name!r} column (it has: {', '.join(spectra.columns) or 'none'})"


def _is_quantity(labels: Labels) -> bool:
    if len(labels.classes) < MIN_QUANTITY_VALUES or not np.isfinite(list(map(_number, labels.classes))).all():
        return False
    seen = np.unique(np.column_stack([labels.target, labels.groups]), axis=0)[:, 0]
    return bool(np.median(np.bincount(seen)) == 1)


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
