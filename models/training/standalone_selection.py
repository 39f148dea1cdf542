"""Run a selector on its own, outside any training."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import ValidationError

from ramanlive.errors import InputError, describe_invalid
from ramanlive.models.cohort import MAX_CLASSES, Labels, check_enough, read_labels, text_column
from ramanlive.models.fitting.training_set import TrainingSet
from ramanlive.models.selection import SELECTORS
from ramanlive.models.selection.subset_scoring import can_keep_groups
from ramanlive.processing import Recipe
from ramanlive.reasons import Reason
from ramanlive.spectra import Spectra

TargetType = Literal["classes", "quantity"]


@dataclass(frozen=True)
class Selected:
    """`variables` are values of the data's own axis. The errors flatter the subset that they chose."""

    method: str
    variables: list[float]
    candidates: int
    components: int
    rmsecv: float
    error_rate: float | None
    warnings: list[str]


def select_variables(
    spectra: Spectra,
    target: str = "label",
    method: str = "cars",
    options: dict[str, Any] | None = None,
    *,
    within: tuple[float, float] | None = None,
    recipe: Recipe | None = None,
    target_type: TargetType | None = None,
) -> Selected:
    """Select from the spectra as they are, or after `recipe`. Numbers are a quantity, except in `label`."""
    if method not in SELECTORS:
        raise InputError(f"unknown method {method!r}: use {', '.join(SELECTORS)}")
    try:
        selector = SELECTORS[method](**options or {})
    except ValidationError as error:
        known = ", ".join(SELECTORS[method].model_fields)
        raise InputError(f"{describe_invalid(error)} ({method} has the settings {known})") from None
    labels = _labels(spectra, target, target_type)
    if within:
        spectra = _cropped(spectra, *within)
    axis, features, unusable = spectra.axis, spectra.intensity, {}
    if recipe:
        processed = recipe.fit(spectra).apply(spectra)
        axis, features, unusable = processed.axis, processed.intensity, processed.reasons
    missing = (Reason("not_finite", "The spectrum holds NaN or infinity."),)
    unusable = dict.fromkeys(np.flatnonzero(~np.isfinite(features).all(axis=1)).tolist(), missing) | unusable
    check_enough(Labels(labels.classes, labels.target, np.arange(len(spectra)), labels.specimens), unusable)
    samples = TrainingSet(features, labels.target, labels.groups, len(labels.classes))
    samples = samples.rows(np.delete(np.arange(len(samples)), list(unusable)))
    if not np.ptp(samples.features, axis=0).any():
        raise InputError("all the spectra are the same, so there is nothing to select by")

    warnings = []
    if unusable:
        first = min(unusable)
        warnings.append(
            f"Left out {len(unusable)} spectra, first spectrum {first + 1}. {unusable[first][0].message}"
        )
    if "group" not in spectra.columns or not can_keep_groups(samples):
        warnings.append("There are no groups to hold out, so folds treat every spectrum as independent.")
    selection = selector.select(samples)
    (chosen,) = selection.traces["chosen"]
    return Selected(
        method=method,
        variables=axis[selection.variables].tolist(),
        candidates=len(axis),
        components=int(selection.traces["components"][chosen]),
        rmsecv=selection.rmsecv,
        error_rate=float(selection.traces["errors"][chosen]) if labels.classes else None,
        warnings=warnings,
    )


def _cropped(spectra: Spectra, low: float, high: float) -> Spectra:
    inside = (spectra.axis >= low) & (spectra.axis <= high)
    if inside.sum() < 2:
        raise InputError(
            f"the range {low:g}:{high:g} holds fewer than 2 points: "
            f"the data runs from {spectra.axis[0]:g} to {spectra.axis[-1]:g}"
        )
    saturated = None if spectra.saturated is None else spectra.saturated[:, inside]
    return spectra.replace(
        axis=spectra.axis[inside], intensity=spectra.intensity[:, inside], saturated=saturated
    )


def _labels(spectra: Spectra, target: str, target_type: TargetType | None) -> Labels:
    if target_type is None:
        # By the majority, so that one mistyped number is an error and not a reason to make classes.
        first = np.char.lstrip(text_column(spectra, target), "+-.").astype("U1")
        target_type = "quantity" if target != "label" and np.char.isdigit(first).mean() > 0.5 else "classes"
    labels = read_labels(spectra, target, quantitative=target_type == "quantity")
    if len(labels.classes) > MAX_CLASSES:
        raise InputError(f"{target!r} has {len(labels.classes)} classes, over the limit of {MAX_CLASSES}")
    return labels
