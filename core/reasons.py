"""Why a spectrum, or a specimen, got no class."""

from dataclasses import dataclass
from typing import Literal

# By line: faults of the spectrum, its likeness to the training set, the bench, a specimen, and its scans.
ReasonCode = Literal[
    "not_finite", "saturated", "no_signal", "too_noisy", "unsteady", "substrate_only",
    "unfamiliar", "axis_shifted", "out_of_range",
    "uncalibrated", "bad_dark", "range_not_covered", "wrong_bench", "no_model",
    "no_spectra", "too_few_answered", "disagreement", "mixed", "uncertain", "no_classes",
    "cut_short", "still_scanning", "left_out",
]  # fmt: skip


@dataclass(frozen=True, slots=True)
class Reason:
    """A stable `code` for programs, and a `message` that tells the technician what to do next."""

    code: ReasonCode
    message: str
