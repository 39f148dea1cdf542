"""What can be put under the objective: what lies at each stage position, and how it looks."""

import dataclasses
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ramanlive.simulators import cells
from ramanlive.simulators.materials import REFERENCES, Spot

MIXED_SLIDE = "mixed slide"

CELL_PITCH_UM = 20.0
NUCLEUS_RADIUS_UM = 4.5
_CELL_RADIUS_UM = 8.0
_HIGH_GRADE_RADIUS_UM = 30.0
_LOW_GRADE_RADIUS_UM = 58.0


class Shape(NamedTuple):
    """An ellipse that absorbs the lamp's light. `density` is the natural logarithm of what it takes."""

    x_um: float
    y_um: float
    long_um: float
    short_um: float
    angle_rad: float
    density: float

    def covers(self, x_um: float, y_um: float) -> bool:
        dx, dy = x_um - self.x_um, y_um - self.y_um
        cos, sin = math.cos(self.angle_rad), math.sin(self.angle_rad)
        return math.hypot((dx * cos + dy * sin) / self.long_um, (dy * cos - dx * sin) / self.short_um) <= 1


class Slide:
    """Flat, and in focus when it is put in place, unless it has a `surface_um` of its own."""

    backlash_um = 0.0

    def spot_at(self, x_um: float, y_um: float) -> Spot:
        raise NotImplementedError

    def shapes_near(self, x_um: float, y_um: float, reach_um: float) -> Iterator[Shape]:
        raise NotImplementedError

    def surface_um(self, x_um: float, y_um: float) -> float | None:
        """The focus drive's position at which this place is sharp."""
        return None


class Uniform(Slide):
    def __init__(self, name: str) -> None:
        self._spot = cells.glass() if name == "glass" else dataclasses.replace(REFERENCES[name])

    def spot_at(self, x_um: float, y_um: float) -> Spot:
        return self._spot

    def shapes_near(self, x_um: float, y_um: float, reach_um: float) -> Iterator[Shape]:
        """A standard shows its grain, and clean glass nothing."""
        if self._spot.name != "glass":
            for site in sites_near(x_um, y_um, reach_um, CELL_PITCH_UM):
                dx, dy, size = _quirks(site)
                x, y = (site[0] + dx) * CELL_PITCH_UM, (site[1] + dy) * CELL_PITCH_UM
                yield Shape(x, y, 1.5 + size, 1.0, 6 * dx, 0.4)


class Smear(Slide):
    """One patient's cells, so dense that every position has one."""

    def __init__(self, label: str, patient_rng: np.random.Generator, cell_rng: np.random.Generator) -> None:
        self._label = label
        self._makeup = cells.patient_makeup(label, patient_rng)
        self._rng = cell_rng
        self._cells: dict[tuple[int, int], Spot] = {}

    def next_field(self) -> None:
        self._cells.clear()

    def spot_at(self, x_um: float, y_um: float) -> Spot:
        site = nearest_site(x_um, y_um)
        if site not in self._cells:
            self._cells[site] = cells.cell(self._label, self._makeup, self._rng)
        return self._cells[site]

    def shapes_near(self, x_um: float, y_um: float, reach_um: float) -> Iterator[Shape]:
        for site in sites_near(x_um, y_um, reach_um, CELL_PITCH_UM):
            yield nucleus_at(site, self._label)


class MixedSlide(Slide):
    """A square grid of typical cells with glass between them: a lesion centred on (0, 0)."""

    def __init__(self, cell_rng: np.random.Generator) -> None:
        self._rng = cell_rng
        self._glass = cells.glass()
        self._cells: dict[tuple[int, int], Spot] = {}

    def spot_at(self, x_um: float, y_um: float) -> Spot:
        site = nearest_site(x_um, y_um)
        if math.dist((site[0] * CELL_PITCH_UM, site[1] * CELL_PITCH_UM), (x_um, y_um)) > _CELL_RADIUS_UM:
            return self._glass
        if site not in self._cells:
            label = self._label(site)
            self._cells[site] = cells.cell(label, cells.typical_makeup(label), self._rng)
        return self._cells[site]

    def shapes_near(self, x_um: float, y_um: float, reach_um: float) -> Iterator[Shape]:
        for site in sites_near(x_um, y_um, reach_um, CELL_PITCH_UM):
            yield nucleus_at(site, self._label(site))

    def _label(self, site: tuple[int, int]) -> str:
        radius_um = math.hypot(*site) * CELL_PITCH_UM
        return cells.CLASSES[(radius_um < _LOW_GRADE_RADIUS_UM) + (radius_um < _HIGH_GRADE_RADIUS_UM)]


def nearest_site(x_um: float, y_um: float, pitch_um: float = CELL_PITCH_UM) -> tuple[int, int]:
    return round(x_um / pitch_um), round(y_um / pitch_um)


def sites_near(x_um: float, y_um: float, reach_um: float, pitch_um: float) -> Iterator[tuple[int, int]]:
    first = nearest_site(x_um - reach_um, y_um - reach_um, pitch_um)
    last = nearest_site(x_um + reach_um, y_um + reach_um, pitch_um)
    return ((i, j) for i in range(first[0], last[0] + 1) for j in range(first[1], last[1] + 1))


def nucleus(x_um: float, y_um: float, label: str, size: float, angle_rad: float) -> Shape:
    """`size` is from -0.5 to 0.5. Nuclei grow and darken with grade."""
    grade = cells.CLASSES.index(label)
    radius_um = NUCLEUS_RADIUS_UM * (0.92 + 0.08 * grade + 0.25 * size)
    return Shape(x_um, y_um, 1.12 * radius_um, radius_um / 1.12, angle_rad, 0.5 + 0.08 * grade + 0.2 * size)


def nucleus_at(site: tuple[int, int], label: str) -> Shape:
    dx, dy, size = _quirks(site)
    return nucleus(site[0] * CELL_PITCH_UM + 7 * dx, site[1] * CELL_PITCH_UM + 7 * dy, label, size, 20 * dx)


def _quirks(site: tuple[int, int]) -> list[float]:
    """Three numbers from -0.5 to 0.5 that a site keeps. Looking must not use up the spectra's randomness."""
    return [math.sin(site[0] * 12.9898 + site[1] * 78.233 + n) * 43758.5453 % 1 - 0.5 for n in (1, 2, 3)]
