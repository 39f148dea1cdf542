"""What every step is: frozen settings, which `prepare` turns into an operation for one axis."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np
from pydantic import model_validator

from ramanlive.arrays import Bools, Floats, Ints
from ramanlive.errors import InputError
from ramanlive.frozen import Frozen
from ramanlive.kernels.rowwise import divide
from ramanlive.processing._resampling import unbroken_pieces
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
        """Scale each row. A row with no positive divisor, or no signal, is refused and becomes zeros."""
        self.baseline = None
        for row, reason in self.reasons.items():
            if reason.code == "no_signal":
                divisors[row] = 0.0
        if divide(self.intensity, self.noise, divisors):
            for row in np.flatnonzero(~((divisors > 0) & np.isfinite(divisors))).tolist():
                self.reasons.setdefault(row, otherwise)


Operation = Callable[[Block], None]


@dataclass(frozen=True)
class StepTrainingData:
    """What a step may learn from, as the steps before it leave it."""

    axis: Floats
    training: Callable[[], Floats]  # the usable training rows
    processed: Callable[[Spectra], Floats]  # any other spectra, such as a reference


class Step(Frozen):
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
        return any(name.endswith("_cm1") for name in type(self).model_fields)

    def learn(self, data: StepTrainingData) -> Learned:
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

    def _stored(self, learned: Learned, name: str, *shape: int) -> Floats:
        """A learned array. It may come from a file, and kernels check no bounds."""
        if name not in learned or learned[name].shape != shape or not np.isfinite(learned[name]).all():
            raise InputError(f"the stored {name} of the step {self.name} does not fit its grid")
        return learned[name]


class RangeStep(Step):
    """A step that acts on the shifts from `low_cm1` to `high_cm1`, ends included."""

    low_cm1: float
    high_cm1: float

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.low_cm1 >= self.high_cm1:
            raise ValueError("low_cm1 must be below high_cm1")
        return self

    def _inside(self, axis: Floats) -> Bools:
        return (axis >= self.low_cm1) & (axis <= self.high_cm1)

    def _too_few_points(self, axis: Floats) -> InputError:
        return InputError(
            f"{self.name} {self.low_cm1:g} to {self.high_cm1:g} cm⁻¹ leaves too few points "
            f"of spectra that cover {axis[0]:.0f} to {axis[-1]:.0f} cm⁻¹"
        )


def spacing(axis: Floats) -> float:
    return float(axis[-1] - axis[0]) / max(axis.size - 1, 1)


def polynomials(axis: Floats, order: int) -> Floats:
    """Orthonormal rows that span the polynomials up to `order`."""
    places = np.interp(axis, axis[[0, -1]], (-1, 1))
    return np.ascontiguousarray(np.linalg.qr(np.polynomial.legendre.legvander(places, order))[0].T)
