"""Normalisation. A spectrum with nothing to scale by is refused."""

from typing import Literal

from ramanlive.arrays import Floats
from ramanlive.processing._rows import lengths
from ramanlive.processing.steps.base import Learned, Operation, Step
from ramanlive.reasons import Reason

_NOTHING_TO_SCALE = Reason(
    "no_signal", "No signal is left to normalise. Check the laser, the shutter and the focus."
)


class Vector(Step):
    """Scale to a Euclidean length of 1."""

    name: Literal["vector"] = "vector"

    def prepare(self, axis: Floats, learned: Learned) -> Operation:
        return lambda block: block.divide(lengths(block.intensity), _NOTHING_TO_SCALE)
