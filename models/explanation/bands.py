"""The bands that drove a diagnosis."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.models.classifier import Classifier

BAND_CM1 = 20.0
MAX_WINDOWS = 200
MAX_BANDS = 5
ASSIGNMENT_TOLERANCE_CM1 = 8.0

# After Meade et al., Anal. Bioanal. Chem. 387, 1717 (2007). Most bands have several contributors.
ASSIGNMENTS = (
    (727, 727, "adenine"),
    (746, 746, "thymine"),
    (786, 786, "DNA and RNA"),
    (828, 833, "tyrosine, DNA phosphate"),
    (853, 853, "tyrosine, proline"),
    (921, 921, "proline C-C"),
    (936, 936, "α-helix backbone C-C"),
    (1003, 1003, "phenylalanine"),
    (1065, 1065, "chain C-C stretch"),
    (1081, 1100, "nucleic acid phosphate"),
    (1130, 1130, "chain C-C stretch"),
    (1206, 1206, "C-C stretch, C-H bend"),
    (1235, 1235, "phosphate"),
    (1250, 1250, "amide III, β-sheet"),
    (1267, 1267, "amide III, α-helix"),
    (1304, 1304, "lipid CH₂ twist, amide III, adenine, cytosine"),
    (1336, 1336, "adenine, phenylalanine, CH deformation"),
    (1439, 1452, "CH₂ deformation of lipid and protein"),
    (1566, 1566, "phenylalanine, tryptophan"),
    (1611, 1611, "tyrosine"),
    (1640, 1667, "amide I, lipid C=C"),
    (1736, 1736, "C=O stretch"),
    (2854, 2886, "lipid CH₂ stretch"),
    (2928, 2960, "CH₂ and CH₃ stretch"),
    (3070, 3070, "amide B"),
)


@dataclass(frozen=True, slots=True)
class DrivingBand:
    """`contribution` is how much the band adds to the log-odds over the runner-up, or to the quantity.

    `direction` compares the processed spectrum with the average training spectrum.
    """

    shift_cm1: float
    contribution: float
    direction: Literal["higher", "lower"]
    assignment: str | None


def assignment(shift_cm1: float) -> str | None:
    """The usual origin of a band in biological spectra."""
    gap_cm1, name = min((max(low - shift_cm1, shift_cm1 - high), name) for low, high, name in ASSIGNMENTS)
    return name if gap_cm1 <= ASSIGNMENT_TOLERANCE_CM1 else None


def driving_bands(
    classifier: Classifier, grid_cm1: Floats, features: Sequence[Floats], means: Floats
) -> tuple[DrivingBand, ...]:
    """Replace each band in turn by the training mean, and see what the answer loses. It works for any kind.

    `features` holds one spectrum under each recipe, and `means` the training mean under each.
    """
    width_cm1 = max(BAND_CM1, 2 * float(np.ptp(grid_cm1)) / MAX_WINDOWS)
    centres_cm1 = np.arange(grid_cm1[0], grid_cm1[-1] + width_cm1 / 2, width_cm1 / 2)
    windows = np.abs(grid_cm1 - centres_cm1[:, None]) <= width_cm1 / 2
    replaced = np.vstack([np.zeros(len(grid_cm1), dtype=bool), windows])
    scores = classifier.scores([np.where(replaced, *pair) for pair in zip(means, features, strict=True)])
    if scores.shape[1] == 1:
        contributions = scores[0, 0] - scores[1:, 0]
        importance = np.abs(contributions)
    else:
        runner_up, answer = np.argsort(scores[0])[-2:]
        odds = scores[:, answer] - scores[:, runner_up]
        importance = contributions = odds[0] - odds[1:]
    deviation = features[0] - means[0]
    bands: list[DrivingBand] = []
    for window in np.argsort(-importance, kind="stable").tolist():
        if len(bands) == MAX_BANDS or importance[window] <= 0:
            break
        # A derivative tells a band by its flanks, so the window may lie beside the top.
        signed = deviation * np.sign(deviation[windows[window]].sum())
        peak = _climb(signed, int(np.where(windows[window], signed, -np.inf).argmax()))
        shift_cm1 = round(float(grid_cm1[peak]), 1)
        if all(abs(shift_cm1 - band.shift_cm1) > 1.5 * width_cm1 for band in bands):
            direction: Literal["higher", "lower"] = "higher" if deviation[peak] > 0 else "lower"
            bands.append(
                DrivingBand(shift_cm1, float(contributions[window]), direction, assignment(shift_cm1))
            )
    return tuple(bands)


def _climb(heights: Floats, point: int) -> int:
    """The top of the hill that `point` is on."""
    while True:
        left = max(point - 1, 0)
        higher = left + int(heights[left : point + 2].argmax())
        if not heights[higher] > heights[point]:
            return point
        point = higher
