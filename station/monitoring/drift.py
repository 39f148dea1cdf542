"""Whether recent specimens still look like the training set, and are answered as often."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from operator import add
from typing import Self

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.models import Diagnosis, Model
from ramanlive.models.gate.band_shape import SIGNED_TILT
from ramanlive.models.verdict.answers import BENCH_CODES
from ramanlive.spectra import Spectra
from ramanlive.station.replies.bench import Alarm
from ramanlive.station.replies.monitoring import RecentSpecimens, SpecimenDrift

MIN_SUBJECTS, RECENT_SUBJECTS = 10, 20
# An alarm needs a change that is both beyond chance and large enough to matter.
DRIFT_STANDARD_ERRORS, DRIFT_SPREADS = 2.5, 0.25
TILT_STANDARD_ERRORS, LEAST_TILT = 3.0, 0.08
REFUSAL_STANDARD_ERRORS, REFUSAL_RISE = 2.5, 0.1
# Bare slide is a matter of aim, and a lapsed calibration has a warning of its own.
_NOT_COUNTED = {*BENCH_CODES, "substrate_only"} - {"axis_shifted"}


@dataclass(frozen=True)
class Summary:
    """Of some spectra: how many count, how many were answered, and the sums of their features and tilts."""

    spectra: int = 0
    answered: int = 0
    total: Floats | float = 0.0
    tilt: float = 0.0

    @classmethod
    def of(cls, model: Model, spectra: Spectra, diagnoses: Sequence[Diagnosis]) -> Self:
        answered = np.array([each.outcome == "classified" for each in diagnoses])
        counted = sum(not each.reasons or each.reasons[0].code not in _NOT_COUNTED for each in diagnoses)
        processed, band_shape = model.parts.pipeline.apply(spectra), model.parts.gate.band_shape
        tilts = band_shape.measure(band_shape.of(processed.resampled[answered]))[:, SIGNED_TILT]
        return cls(counted, len(tilts), processed.intensity[answered].sum(axis=0), float(tilts.sum()))

    def __add__(self, other: "Summary") -> "Summary":
        return Summary(*map(add, astuple(self), astuple(other)))


def judge_recent(model: Model, subjects: Sequence[Summary]) -> tuple[RecentSpecimens, list[Alarm]]:
    """Each subject counts once, however many spectra it has."""
    usual, alarms = model.info.validation.refused, []
    refused = np.array([1 - each.answered / each.spectra for each in subjects])
    means = np.array([each.total / each.answered for each in subjects if each.answered])
    drift = _drift(model, means) if len(means) >= MIN_SUBJECTS else None
    if drift and drift.standard_errors > DRIFT_STANDARD_ERRORS and drift.spreads > DRIFT_SPREADS:
        message = (
            f"The last {len(means)} specimens differ from those that the model was trained on, most at "
            f"{drift.largest_at_cm1:.0f} cm⁻¹, so its stated error may not hold. "
            "Run a control, and look for a change in preparation, slides or the bench."
        )
        alarms.append(Alarm(code="drift", message=message))
    elif drift and (tilt := _clear_tilt(model, subjects)):
        message = (
            f"In the last {len(means)} specimens the bands at {'high' if tilt > 0 else 'low'} shifts are "
            "stronger than the model was trained on, so its stated error may not hold. "
            "Run a control, and check the focus and the intensity calibration."
        )
        alarms.append(Alarm(code="drift", message=message))
    if len(refused) >= MIN_SUBJECTS:
        doubt = REFUSAL_STANDARD_ERRORS * refused.std(ddof=1) / np.sqrt(len(refused))
        if refused.mean() - usual > max(doubt, REFUSAL_RISE):
            message = (
                f"{refused.mean():.0%} of the spectra of the last {len(refused)} specimens were refused, "
                f"against {usual:.0%} in validation. "
                "Check focus and exposure, run a control, and read the refusals."
            )
            alarms.append(Alarm(code="refusals", message=message))
    share = float(refused.mean()) if len(refused) else None
    return RecentSpecimens(
        subjects=len(subjects), refused=share, refused_in_validation=usual, drift=drift
    ), alarms


def _clear_tilt(model: Model, subjects: Sequence[Summary]) -> float:
    """The mean tilt, or 0. It is read from what varies least, so it shows even if patients differ widely."""
    tilts = np.array([each.tilt / each.answered for each in subjects if each.answered])
    error = tilts.std(ddof=1) * np.sqrt(1 / len(tilts) + 1 / model.info.validation.groups)
    return float(tilts.mean()) if abs(tilts.mean()) > max(TILT_STANDARD_ERRORS * error, LEAST_TILT) else 0.0


def _drift(model: Model, means: Floats) -> SpecimenDrift:
    evidence = model.parts.evidence
    spread = np.sqrt(np.square(evidence.class_spreads).mean(axis=0))
    spread = np.maximum(spread, 0.01 * spread.max())
    centre = evidence.class_means.mean(axis=0)
    away, contrasts = (means - centre) / spread, (evidence.class_means[1:] - evidence.class_means[0]) / spread
    # More of one class is a change of patients, not a drift.
    away -= away @ np.linalg.pinv(contrasts) @ contrasts
    shift = away.mean(axis=0)
    variance = away.var(axis=0, ddof=1).mean() * (1 / len(away) + 1 / model.info.validation.groups)
    spreads = float(np.sqrt(np.square(shift).mean()))
    return SpecimenDrift(
        standard_errors=spreads / max(float(np.sqrt(variance)), 1e-6),
        spreads=spreads,
        largest_at_cm1=model.parts.pipeline.axis[np.abs(shift).argmax()],
    )
