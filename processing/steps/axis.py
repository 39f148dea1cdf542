"""Steps that choose the points."""

import math
from typing import Literal

import numpy as np
from pydantic import Field

from ramanlive.arrays import Bools, Floats
from ramanlive.errors import InputError
from ramanlive.limits import MAX_POINTS
from ramanlive.processing.steps.base import Block, Learned, Operation, RangeStep, Step


class Resample(Step):
    """Move to an even grid. It runs straight after despiking.

    Parameters
    ----------
    spacing_cm1
        The points are its whole multiples. A wider spacing averages the noise, and blurs narrow bands.
    """

    name: Literal["resample"] = "resample"
    spacing_cm1: float = Field(1.0, ge=1e-3)

    def output_axis(self, axis: Floats) -> Floats:
        first = math.ceil(axis[0] / self.spacing_cm1 - 1e-9)
        last = math.floor(axis[-1] / self.spacing_cm1 + 1e-9)
        if not 2 <= last - first + 1 <= MAX_POINTS:
            raise InputError(
                f"a spacing of {self.spacing_cm1:g} cm⁻¹ gives {last - first + 1} points from {axis[0]:.0f} "
                f"to {axis[-1]:.0f} cm⁻¹, where 2 to {MAX_POINTS} are allowed"
            )
        return np.round(np.arange(first, last + 1) * self.spacing_cm1, 10)


class AxisStep(RangeStep):
    """Listed before the other steps, it also keeps the checks away from the points that it drops."""

    def _kept(self, axis: Floats) -> Bools:
        raise NotImplementedError

    def output_axis(self, axis: Floats) -> Floats:
        kept = axis[self._kept(axis)]
        if kept.size < 2:
            raise self._too_few_points(axis)
        return kept

    def prepare(self, axis: Floats, learned: Learned) -> Operation:
        points = np.flatnonzero(self._kept(axis))

        def select(block: Block) -> None:
            part = block.part(points)
            block.intensity, block.columns = part.intensity, part.columns

        return select


class Crop(AxisStep):
    """Keep a range.

    Parameters
    ----------
    low_cm1, high_cm1
        The ends of the range, which belong to it.
    """

    name: Literal["crop"] = "crop"

    def _kept(self, axis: Floats) -> Bools:
        return self._inside(axis)


class Exclude(AxisStep):
    """Drop a range. Later smoothing and baselines treat each side of the gap on its own.

    Parameters
    ----------
    low_cm1, high_cm1
        The ends of the range, which belong to it.
    """

    name: Literal["exclude"] = "exclude"

    def _kept(self, axis: Floats) -> Bools:
        return ~self._inside(axis)
