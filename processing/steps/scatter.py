"""Fit each spectrum as a multiple of a reference plus a background, and keep what is not background."""

from typing import Any, Literal

import numpy as np
from pydantic import Field, field_validator

from ramanlive.arrays import Floats
from ramanlive.errors import InputError
from ramanlive.kernels import kernel
from ramanlive.kernels.rowwise import dot
from ramanlive.processing.steps.base import Block, Learned, Operation, Step, StepTrainingData, polynomials
from ramanlive.processing.steps.reference import Reference
from ramanlive.reasons import Reason

NO_SAMPLE = Reason("substrate_only", "There is no sample here. Move onto the sample, and check the focus.")
# Noise alone reaches this many standard errors of the reference's amount once in 30,000 spectra.
_MIN_EVIDENCE = 4.0
# Beside its interferents, a trace of the reference this small is the error in their measurement.
_MIN_SHARE = 0.005
# A given reference that correlates this well with its interferents was measured on them.
_CONTAMINATED = 0.8


class _ScatterCorrection(Step):
    """The `reference` is the mean of the given spectra, or else of the training spectra."""

    reference: Reference | None = None

    @property
    def learns(self) -> bool:
        return self.reference is None

    @property
    def needs_shifts(self) -> bool:
        return self.reference is not None

    def _mean_reference(self, data: StepTrainingData) -> Floats:
        rows = data.processed(self.reference.spectra()) if self.reference else data.training()
        return np.asarray(rows.mean(axis=0))

    def _correction(self, reference: Floats, background: Floats, terms: int, min_match: float) -> Operation:
        """`background` has orthonormal rows, of which the first `terms` are the polynomial."""
        overlap = background @ reference
        distinct = reference - overlap @ background
        size = float(np.linalg.norm(distinct))
        if not size > 1e-9 * np.linalg.norm(reference):
            raise InputError(f"the reference of {self.name} is all background: give one of the sample itself")
        directions = np.vstack([background, distinct / size])
        least_match = max(min_match, _MIN_EVIDENCE / np.sqrt(reference.size + _MIN_EVIDENCE**2))
        settings = (directions, overlap, size, terms, float(least_match if min_match else 0))

        def correct(block: Block) -> None:
            rows = block.intensity if block.baseline is None else block.intensity.copy()
            amounts = _remove_background(rows, *settings)
            if block.baseline is not None:
                block.subtract(block.intensity - rows)
                block.intensity = rows
            block.divide(amounts, NO_SAMPLE)

        return correct


class Msc(_ScatterCorrection):
    """Multiplicative scatter correction: match the reference's offset and scale.

    Parameters
    ----------
    reference
        Spectra whose mean is the reference. By default, the training spectra.
    """

    name: Literal["msc"] = "msc"

    def learn(self, data: StepTrainingData) -> Learned:
        return {"reference": self._mean_reference(data)}

    def prepare(self, axis: Floats, learned: Learned) -> Operation:
        return self._correction(self._stored(learned, "reference", axis.size), polynomials(axis, 0), 1, 0.0)


class Emsc(_ScatterCorrection):
    """Extended MSC: remove a polynomial and known contaminants, then scale to the reference.

    Parameters
    ----------
    reference
        Spectra whose mean is the reference. By default, the training spectra.
    interferents
        Spectra of what to remove, such as glass or paraffin.
    order
        Of the polynomial. Higher follows more of the background, and of broad bands.
    clean_reference
        Take the background out of the reference first, or it comes back in every result. By default that is
        done to a learned reference, and to a given one that is mostly interferent.
    min_match
        A spectrum is refused when, background aside, its correlation with the reference is lower. 0 turns
        this off.
    """

    name: Literal["emsc"] = "emsc"
    interferents: tuple[Reference, ...] = Field((), max_length=32)
    order: int = Field(5, ge=0, le=20)
    clean_reference: bool | None = None
    min_match: float = Field(0.25, ge=0, lt=1)

    @field_validator("interferents", mode="before")
    @classmethod
    def _allow_one(cls, value: Any) -> Any:
        return value if isinstance(value, list | tuple) else [value]

    @property
    def needs_shifts(self) -> bool:
        return self.reference is not None or bool(self.interferents)

    def learn(self, data: StepTrainingData) -> Learned:
        if data.axis.size < self.order + len(self.interferents) + 2:
            raise InputError(f"emsc has more terms than the {data.axis.size} points: lower its order")
        background = polynomials(data.axis, self.order)
        for number, interferent in enumerate(self.interferents, 1):
            spectrum = data.processed(interferent.spectra()).mean(axis=0)
            new = spectrum - background @ spectrum @ background
            if not np.linalg.norm(new) > 1e-9 * np.linalg.norm(spectrum):
                raise InputError(f"interferent {number} of emsc repeats the others, or is a mere polynomial")
            new -= background @ new @ background  # twice, as one pass leaves rounding errors
            background = np.vstack([background, new / np.linalg.norm(new)])
        reference = self._mean_reference(data)
        polynomial, interferents = np.split(background, [self.order + 1])
        structure = np.linalg.norm(reference - polynomial @ reference @ polynomial)
        suspect = self.learns or np.linalg.norm(interferents @ reference) > _CONTAMINATED * structure
        if suspect if self.clean_reference is None else self.clean_reference:
            cleaned = _above_background(reference, background)
            reference = cleaned if np.linalg.norm(cleaned) > 1e-9 * np.linalg.norm(reference) else reference
        return {"reference": reference, "background": background}

    def prepare(self, axis: Floats, learned: Learned) -> Operation:
        reference = self._stored(learned, "reference", axis.size)
        background = self._stored(learned, "background", self.order + 1 + len(self.interferents), axis.size)
        return self._correction(reference, background, self.order + 1, self.min_match)


@kernel
def _remove_background(
    rows: Floats, directions: Floats, overlap: Floats, size: float, terms: int, least_match: float
) -> Floats:
    """Subtract each row's background in place. Returns its amount of the reference, or 0 if too little.

    `directions` are the background's, then that of the rest of the reference, whose length is `size`.
    """
    amounts = np.empty(len(rows))
    for row in range(len(rows)):
        y = rows[row]
        match, whole = dot(y, directions[-1]), dot(y, y)
        amounts[row] = match / size
        left, interfering = whole, 0.0
        for term in range(overlap.size):
            direction = directions[term]
            score = dot(y, direction)
            left -= score**2
            interfering += score**2 if term >= terms else 0.0
            excess = score - amounts[row] * overlap[term]
            for at in range(y.size):
                y[at] -= excess * direction[at]
        rounding = 1e-14 * whole
        if least_match and match**2 <= max(least_match**2 * left, _MIN_SHARE**2 * interfering, rounding):
            amounts[row] = 0.0
    return amounts


def _above_background(spectrum: Floats, background: Floats) -> Floats:
    """Bands only add to the background, so fit it from below, by asymmetric least squares."""
    weights = np.ones(spectrum.size)
    for _ in range(50):
        weighted = background * weights
        bands = spectrum - np.linalg.solve(weighted @ background.T, weighted @ spectrum) @ background
        previous, weights = weights, np.where(bands > 0, 0.01, 0.99)
        if np.array_equal(previous, weights):
            break
    return np.asarray(bands)
