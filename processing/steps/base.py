"""What every step is: frozen settings, which `prepare` turns into an operation for one axis."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import ClassVar

import numpy as np
from pydantic import BaseModel, ConfigDict

from ramanlive.arrays import Floats, Ints
from ramanlive.errors import InputError
from ramanlive.processing._rows import divide
from ramanlive.reasons import Reason
from ramanlive.spectra import Spectra

Learned = Mapping[str, Floats]


@dataclass(slots=True)
class Block:
    """A few spectra on their way through the steps, which change them in place."""

    intensity: Floats
    noise: Floats
    reasons: dict[int, Reason] = field(default_factory=dict)
    # For display: the sum of what was subtracted before any scaling, and where on it the points now lie.
    baseline: Floats | None = None
    columns: Ints | None = None

    def subtract(self, background: Floats) -> None:
        self.intensity -= background
        if self.baseline is not None:
            self.baseline[:, slice(None) if self.columns is None else self.columns] += background

    def part(self, points: Ints) -> "Block":
        """A copy of the chosen points, which shares this block's reasons and baseline."""
        columns = points if self.columns is None else self.columns[points]
        return Block(
            self.intensity.take(points, axis=1), self.noise.copy(), self.reasons, self.baseline, columns
        )

    def divide(self, divisors: Floats, otherwise: Reason) -> None:
        """Scale each row. Rows whose divisor is not positive are refused instead."""
        self.baseline = None
        if divide(self.intensity, self.noise, divisors):
            for row in np.flatnonzero(~((divisors > 0) & np.isfinite(divisors))):
                self.reasons.setdefault(int(row), otherwise)


Operation = Callable[[Block], None]


@dataclass(frozen=True)
class Lesson:
    """What a step may learn from, as the steps before it leave it."""

    axis: Floats
    training: Callable[[], Floats]  # the usable training rows
    processed: Callable[[Spectra], Floats]  # any other spectra, such as a reference


class Step(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: str
    # Such a step is run on each side of an excluded region separately.
    uses_neighbours: ClassVar[bool] = False

    @property
    def learns(self) -> bool:
        """Whether `learn` reads the training rows."""
        return False

    @property
    def needs_shifts(self) -> bool:
        """Whether a setting is in cm⁻¹."""
        return False

    def learn(self, lesson: Lesson) -> Learned:
        """The arrays that `prepare` needs, which a model file stores."""
        return {}

    def output_axis(self, axis: Floats) -> Floats:
        return axis

    def prepare(self, axis: Floats, learned: Learned) -> Operation:
        raise NotImplementedError

    def operation(self, axis: Floats, learned: Learned) -> Operation:
        pieces = unbroken_pieces(axis) if self.uses_neighbours else []
        if len(pieces) < 2:
            return self.prepare(axis, learned)
        operations = [self.prepare(axis[piece], learned) for piece in pieces]

        def piece_by_piece(block: Block) -> None:
            for piece, operate in zip(pieces, operations, strict=True):
                part = block.part(np.arange(piece.start, piece.stop))
                operate(part)
                block.intensity[:, piece] = part.intensity
            block.noise[:] = part.noise

        return piece_by_piece

    def require_points(self, axis: Floats, needed: int) -> None:
        if axis.size < needed:
            raise InputError(
                f"{self.name} needs at least {needed} points, but {axis[0]:g} to {axis[-1]:g} has {axis.size}"
            )


def spacing(axis: Floats) -> float:
    return float(axis[-1] - axis[0]) / max(axis.size - 1, 1)


def unbroken_pieces(axis: Floats) -> list[slice]:
    """The stretches between gaps, a gap being over four times as wide as the steps around it."""
    steps = np.diff(axis)
    around = np.maximum(steps[:-2], steps[2:])
    breaks = np.flatnonzero(steps[1:-1] > 4 * np.maximum(around, np.median(steps))) + 2
    return [slice(start, stop) for start, stop in pairwise([0, *breaks.tolist(), axis.size])]
