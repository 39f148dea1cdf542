"""Normalisation. A spectrum with nothing to scale by is refused."""

from typing import Literal

import numpy as np
from pydantic import Field

from ramanlive.arrays import Floats
from ramanlive.kernels import kernel
from ramanlive.kernels.rowwise import dot, lengths, project
from ramanlive.processing._resampling import unbroken_pieces
from ramanlive.processing.steps.base import Block, Learned, Operation, RangeStep, Step
from ramanlive.reasons import Reason

_NOTHING_TO_SCALE = Reason(
    "no_signal", "No signal is left to normalise. Check the laser, the shutter and the focus."
)


class Vector(Step):
    """Scale to a Euclidean length of 1."""

    name: Literal["vector"] = "vector"

    def prepare(self, axis: Floats, learned: Learned) -> Operation:
        return lambda block: block.divide(lengths(block.intensity), _NOTHING_TO_SCALE)


class Area(Step):
    """Scale so that the area under the spectrum, by trapezoids over cm⁻¹, is 1."""

    name: Literal["area"] = "area"

    @property
    def needs_shifts(self) -> bool:
        return True

    def prepare(self, axis: Floats, learned: Learned) -> Operation:
        return _by_area(_trapezoid_weights(axis))


class Band(RangeStep):
    """Scale so that one band is 1. The default is phenylalanine's.

    Parameters
    ----------
    low_cm1, high_cm1
        The range that holds the band.
    measure
        "height" takes its highest point. "area" is less noisy, but needs a baseline removed first.
    """

    name: Literal["band"] = "band"
    low_cm1: float = 995.0
    high_cm1: float = 1011.0
    measure: Literal["height", "area"] = "height"

    def prepare(self, axis: Floats, learned: Learned) -> Operation:
        inside = np.flatnonzero(self._inside(axis))
        if inside.size < (2 if self.measure == "area" else 1):
            raise self._too_few_points(axis)
        band = slice(inside[0], inside[-1] + 1)
        if self.measure == "height":
            return lambda block: block.divide(block.intensity[:, band].max(axis=1), _NOTHING_TO_SCALE)
        weights = np.zeros(axis.size)
        weights[band] = _trapezoid_weights(axis[band])
        return _by_area(weights)


class Minmax(Step):
    """Scale to run from 0 to 1."""

    name: Literal["minmax"] = "minmax"

    def prepare(self, axis: Floats, learned: Learned) -> Operation:
        def scale(block: Block) -> None:
            block.intensity -= block.intensity.min(axis=1, keepdims=True)
            block.divide(block.intensity.max(axis=1), _NOTHING_TO_SCALE)

        return scale


class Snv(Step):
    """Standard normal variate: a mean of 0, and a standard deviation (over n, not n - 1) of 1."""

    name: Literal["snv"] = "snv"

    def prepare(self, axis: Floats, learned: Learned) -> Operation:
        averaging = np.full((1, axis.size), 1 / axis.size)

        def standardise(block: Block) -> None:
            block.intensity -= project(block.intensity, averaging)
            block.divide(lengths(block.intensity) / np.sqrt(axis.size), _NOTHING_TO_SCALE)

        return standardise


class Compress(Step):
    """Scale to a length of 1, with strong bands cut down so that they do not drown the weak ones.

    Parameters
    ----------
    knee
        In units of the spectrum's root mean square. Values well above it grow only as their square root.
    """

    name: Literal["compress"] = "compress"
    knee: float = Field(0.5, ge=0.01)

    def prepare(self, axis: Floats, learned: Learned) -> Operation:
        def compress(block: Block) -> None:
            _compress(block.intensity, self.knee)
            block.divide(lengths(block.intensity), _NOTHING_TO_SCALE)

        return compress


@kernel
def _compress(rows: Floats, knee: float) -> None:
    for row in range(rows.shape[0]):
        steepness = rows.shape[1] / (knee * knee * max(dot(rows[row], rows[row]), 1e-290))
        for at in range(rows.shape[1]):
            value = rows[row, at]
            rows[row, at] = value / np.sqrt(np.sqrt(1 + steepness * value * value))


def _trapezoid_weights(axis: Floats) -> Floats:
    weights = np.zeros(axis.size)
    for piece in unbroken_pieces(axis):
        halves = np.diff(axis[piece]) / 2
        weights[piece] = np.r_[halves, 0] + np.r_[0, halves]
    return weights


def _by_area(weights: Floats) -> Operation:
    return lambda block: block.divide(project(block.intensity, weights[None]).ravel(), _NOTHING_TO_SCALE)
