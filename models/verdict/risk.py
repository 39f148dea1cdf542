"""Conformal risk control, with patients as the independent units."""

import math
from dataclasses import dataclass

import numpy as np

from ramanlive.arrays import Floats, Ints

# Puts a limit past a score, also after rounding.
STEP = 1e-5


def safe_limit(scores: Floats, patients: Ints, allowed: float) -> float:
    """The lowest limit that lets through `allowed` of these errors, in patients that it was not set on.

    An error gets through if its score reaches the limit. Each patient's errors are ranked among the other
    patients' alone, so the limit is the stricter the more a patient's errors come together. With one
    specimen to a patient this is the usual conformal quantile. It never passes the highest score.
    """
    if allowed >= len(scores):
        return -math.inf
    order = np.argsort(-scores, kind="stable")
    by_patient = np.argsort(patients[order], kind="stable")
    grouped = patients[order][by_patient]
    own_above = np.arange(len(order)) - np.searchsorted(grouped, grouped)
    others_above = np.sort(by_patient - own_above)
    return float(scores[order[max(others_above[int(allowed)] - 1, 0)]]) + STEP


def sensitivity_threshold(probabilities: Floats, patients: Ints, asked: float) -> float:
    """The highest probability that the `asked` share of a class's spectra reach, in new patients too."""
    return max(-safe_limit(-probabilities, patients, (1 - asked) * len(probabilities)), 0)


@dataclass(frozen=True)
class Budget:
    """The share of errors that was `asked` of a cohort of `patients`.

    In a small cohort a single odd patient can set a limit that few others reach. With `spare`, one patient
    may be wrong, and the stated error allows for it.
    """

    asked: float
    patients: int
    spare: bool = False

    def aim(self, spent: float = 0.0) -> float:
        """A quarter of a standard error inside what was asked, so that it holds for most cohorts and not
        only on average, less what another limit has `spent`."""
        inside = self.asked - math.sqrt(self.asked * (1 - self.asked) / self.patients) / 4
        return max(max(inside, self.asked / 2) - spent, self.spare * 2.001 / self.patients)

    def stated(self, limits: int = 1) -> float:
        """At each of the `limits`, a new patient is worse than all n before it once in n + 1."""
        least = min((limits + 1) / self.patients if self.spare else limits / (self.patients + 1), 1.0)
        return self.asked if least <= self.asked else math.ceil(100 * least - 1e-9) / 100
