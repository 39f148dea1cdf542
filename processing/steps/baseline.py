"""Baseline removal."""

import math
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from ramanlive.arrays import Floats
from ramanlive.processing import _whittaker
from ramanlive.processing.steps.base import Block, Learned, Operation, Step, spacing

# Past this, rounding in double precision outweighs the data.
MAX_LAM = 1e13


def lam_for(period_cm1: float, axis: Floats) -> float:
    """The penalty under which a Whittaker smoother passes half of a ripple of this period."""
    return min((period_cm1 / (2 * math.pi * spacing(axis))) ** 4, MAX_LAM)


class _Penalised(Step):
    """`stiffness_cm1` is the period of the finest ripple that the baseline follows, at half its height.

    `lam` sets pybaselines' penalty instead, which depends on the spacing of the points.
    """

    stiffness_cm1: float = Field(300.0, ge=1, le=1e6)
    lam: float | None = Field(None, ge=1e-3, le=MAX_LAM)
    max_iter: int = Field(50, ge=0, le=1000)
    tol: float = Field(1e-3, ge=0)
    uses_neighbours: ClassVar[bool] = True

    @property
    def needs_shifts(self) -> bool:
        return self.lam is None

    def _subtraction(self, axis: Floats, method: int, asymmetry: float = 0.0) -> Operation:
        self.require_points(axis, 3)
        bands = _whittaker.penalty_bands(axis.size, self.lam or lam_for(self.stiffness_cm1, axis))

        def subtract(block: Block) -> None:
            baseline = np.empty_like(block.intensity)
            _whittaker.fit_curves(
                block.intensity, bands, method, asymmetry, self.max_iter, self.tol, baseline
            )
            block.subtract(baseline)

        return subtract


class Asls(_Penalised):
    """Asymmetric least squares (Eilers and Boelens, 2005). Points above the baseline weigh `asymmetry`."""

    name: Literal["asls"] = "asls"
    asymmetry: float = Field(0.01, gt=0, lt=1)

    def prepare(self, axis: Floats, learned: Learned) -> Operation:
        return self._subtraction(axis, _whittaker.ASLS, self.asymmetry)


class Arpls(_Penalised):
    """Asymmetrically reweighted penalised least squares (Baek et al., 2015): runs through the noise."""

    name: Literal["arpls"] = "arpls"
    stiffness_cm1: float = Field(150.0, ge=1, le=1e6)

    def prepare(self, axis: Floats, learned: Learned) -> Operation:
        return self._subtraction(axis, _whittaker.ARPLS)


class Airpls(_Penalised):
    """Adaptive iteratively reweighted penalised least squares (Zhang et al., 2010)."""

    name: Literal["airpls"] = "airpls"

    def prepare(self, axis: Floats, learned: Learned) -> Operation:
        return self._subtraction(axis, _whittaker.AIRPLS)
