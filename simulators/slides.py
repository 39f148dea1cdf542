"""What can be put under the objective, and what lies at each stage position."""

import dataclasses
import math
from typing import Protocol

import numpy as np

from ramanlive.simulators import cells
from ramanlive.simulators.materials import REFERENCES, Spot

MIXED_SLIDE = "mixed slide"
CHOICES = (*cells.CLASSES, MIXED_SLIDE, "glass", *REFERENCES)

CELL_PITCH_UM = 20.0
_CELL_RADIUS_UM = 8.0
_HIGH_GRADE_RADIUS_UM = 30.0
_LOW_GRADE_RADIUS_UM = 58.0


class Slide(Protocol):
    def spot_at(self, x_um: float, y_um: float) -> Spot: ...


class Uniform:
    def __init__(self, name: str) -> None:
        self._spot = cells.glass() if name == "glass" else dataclasses.replace(REFERENCES[name])

    def spot_at(self, x_um: float, y_um: float) -> Spot:
        return self._spot


class Smear:
    """One patient's cells, so dense that every position has one."""

    def __init__(self, label: str, patient_rng: np.random.Generator, cell_rng: np.random.Generator) -> None:
        self._label = label
        self._makeup = cells.patient_makeup(label, patient_rng)
        self._rng = cell_rng
        self._cells: dict[tuple[int, int], Spot] = {}

    def next_field(self) -> None:
        self._cells.clear()

    def spot_at(self, x_um: float, y_um: float) -> Spot:
        site = _nearest_site(x_um, y_um)
        if site not in self._cells:
            self._cells[site] = cells.cell(self._label, self._makeup, self._rng)
        return self._cells[site]


class MixedSlide:
    """A square grid of typical cells with glass between them: a lesion centred on (0, 0)."""

    def __init__(self, cell_rng: np.random.Generator) -> None:
        self._rng = cell_rng
        self._glass = cells.glass()
        self._cells: dict[tuple[int, int], Spot] = {}

    def spot_at(self, x_um: float, y_um: float) -> Spot:
        site = _nearest_site(x_um, y_um)
        centre_um = (site[0] * CELL_PITCH_UM, site[1] * CELL_PITCH_UM)
        if math.dist(centre_um, (x_um, y_um)) > _CELL_RADIUS_UM:
            return self._glass
        if site not in self._cells:
            radius_um = math.hypot(*centre_um)
            label = cells.CLASSES[(radius_um < _LOW_GRADE_RADIUS_UM) + (radius_um < _HIGH_GRADE_RADIUS_UM)]
            self._cells[site] = cells.cell(label, cells.typical_makeup(label), self._rng)
        return self._cells[site]


def _nearest_site(x_um: float, y_um: float) -> tuple[int, int]:
    return round(x_um / CELL_PITCH_UM), round(y_um / CELL_PITCH_UM)
