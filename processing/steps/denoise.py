"""Smoothing and derivatives."""

import math
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ramanlive.arrays import Floats
from ramanlive.processing._rows import convolve
from ramanlive.processing.steps.base import Block, Learned, Operation, Step, spacing

_MAX_WINDOW_POINTS = 2001


class Savgol(Step):
    """Savitzky-Golay: a polynomial of `order` fitted over `width_cm1`, or its `derivative` per cm⁻¹.

    The window is the nearest odd number of points, and at least `order` + 2. `window_points` sets it exactly.
    """

    name: Literal["savgol"] = "savgol"
    width_cm1: float = Field(18.0, gt=0, le=1e4)
    window_points: int | None = Field(None, ge=3, le=_MAX_WINDOW_POINTS)
    order: int = Field(3, ge=0, le=8)
    derivative: int = Field(0, ge=0, le=4)
    uses_neighbours: ClassVar[bool] = True

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.derivative > self.order:
            raise ValueError(f"derivative {self.derivative} needs an order of at least {self.derivative}")
        if self.window_points is not None and (
            self.window_points % 2 == 0 or self.window_points <= self.order
        ):
            raise ValueError("window_points must be odd, and more than order")
        return self

    @property
    def needs_shifts(self) -> bool:
        return self.window_points is None

    def prepare(self, axis: Floats, learned: Learned) -> Operation:
        self.require_points(axis, 3)
        nearest_odd = min(2 * int(self.width_cm1 / spacing(axis) / 2) + 1, _MAX_WINDOW_POINTS)
        window = self.window_points or max(nearest_odd, (self.order + 2) | 1)
        self.require_points(axis, window)
        half = window // 2
        places = np.linspace(-1, 1, window)
        powers = np.vander(places, self.order + 1, increasing=True)
        factors = [math.perm(power, self.derivative) for power in range(self.derivative, self.order + 1)]
        derived = powers[:, : len(factors)] * factors / (half * spacing(axis)) ** self.derivative
        return _sliding(derived @ np.linalg.pinv(powers)[self.derivative :])


def _sliding(window_map: Floats) -> Operation:
    """Row i of the square `window_map` gives point i of a window: the middle row slides."""
    half = len(window_map) // 2
    head, taps, tail = window_map[:half].copy(), window_map[half].copy(), window_map[half + 1 :].copy()
    noise_gain = float(np.linalg.norm(taps))

    def slide(block: Block) -> None:
        convolve(block.intensity, taps, head, tail)
        block.noise *= noise_gain

    return slide
