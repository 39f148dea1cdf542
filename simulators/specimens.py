"""Slides as a lab really gets them, on a stage with backlash: scattered cells, tissue, and a tray."""

import math
from collections.abc import Iterator

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.simulators import cells
from ramanlive.simulators.materials import Spot
from ramanlive.simulators.slides import (
    CELL_PITCH_UM,
    Shape,
    Slide,
    Uniform,
    nearest_site,
    nucleus,
    nucleus_at,
    sites_near,
)

SCATTERED = tuple(f"scattered {label}" for label in cells.CLASSES)
TISSUE_SECTION = "tissue section"
TRAY = "tray of slides"
BACKLASH_UM = 4.0

_BLOCK_UM = 200.0
_CELLS, _CLUMPS, _SPECKS, _FIBRES = 10, 0.8, 3, 0.3  # in each block, on average
_CELL_RADIUS_UM = 7.0
_CYTOPLASM_DENSITY = 0.1
_LONGEST_UM = 40.0
# Half the section's width, and a rim that the backlash cannot fall off.
_SECTION_UM = 500.0 + BACKLASH_UM
_WAVES = 40


class Scattered(Slide):
    """One patient's cells at random places on a tilted slide, among clumps, specks and fibres."""

    backlash_um = BACKLASH_UM

    def __init__(self, label: str, patient_rng: np.random.Generator) -> None:
        self._label = label
        self._makeup = cells.patient_makeup(label, patient_rng)
        self._seed = int(patient_rng.integers(2**32))
        self._height_um = patient_rng.choice([-1, 1]) * patient_rng.uniform(6, 14)
        self._slopes = patient_rng.uniform(-0.008, 0.008, 2)
        self._glass = cells.glass()
        self._blocks: dict[tuple[int, int], tuple[list[tuple[Shape, Spot]], list[Shape]]] = {}

    def surface_um(self, x_um: float, y_um: float) -> float:
        return float(self._height_um + self._slopes @ (x_um, y_um))

    def spot_at(self, x_um: float, y_um: float) -> Spot:
        hit = [
            spot
            for block in sites_near(x_um, y_um, _LONGEST_UM, _BLOCK_UM)
            for outline, spot in self._block(block)[0]
            if outline.covers(x_um, y_um)
        ]
        return max(hit, key=lambda spot: spot.fluorescence, default=self._glass)

    def shapes_near(self, x_um: float, y_um: float, reach_um: float) -> Iterator[Shape]:
        for block in sites_near(x_um, y_um, reach_um + _LONGEST_UM, _BLOCK_UM):
            bodies, nuclei = self._block(block)
            yield from (outline for outline, _ in bodies)
            yield from nuclei

    def _block(self, block: tuple[int, int]) -> tuple[list[tuple[Shape, Spot]], list[Shape]]:
        """Filled when first seen, and the same in whichever order the slide is visited."""
        if block in self._blocks:
            return self._blocks[block]
        rng = np.random.default_rng([self._seed, *(index % 2**32 for index in block)])
        bodies, nuclei = self._blocks[block] = [], []

        def places(mean: float) -> list[list[float]]:
            return list(((block + rng.uniform(-0.5, 0.5, (rng.poisson(mean), 2))) * _BLOCK_UM).tolist())

        def add_cell(x_um: float, y_um: float, spot: Spot) -> None:
            bodies.append((Shape(x_um, y_um, _CELL_RADIUS_UM, _CELL_RADIUS_UM, 0, _CYTOPLASM_DENSITY), spot))
            nuclei.append(nucleus(x_um, y_um, self._label, rng.uniform(-0.5, 0.5), rng.uniform(0, math.pi)))

        for x_um, y_um in places(_CELLS):
            add_cell(x_um, y_um, cells.cell(self._label, self._makeup, rng))
        for x_um, y_um in places(_CLUMPS):
            spot, count = cells.clump(self._label, self._makeup, rng), int(rng.integers(3, 7))
            for angle in rng.uniform(0, 6) + 2 * np.pi * np.arange(count) / count:
                add_cell(x_um + 1.6 * count * np.cos(angle), y_um + 1.6 * count * np.sin(angle), spot)
        for mean, long_um, short_um in ((_SPECKS, 2.2, 1.6), (_FIBRES, _LONGEST_UM, 2.0)):
            for x_um, y_um in places(mean):
                size = rng.uniform(0.5, 1)
                outline = Shape(x_um, y_um, size * long_um, size * short_um, rng.uniform(0, math.pi), 0.9)
                bodies.append((outline, cells.debris(rng)))
        return bodies, nuclei


class TissueSection(Slide):
    """Irregular regions of the three classes, from -500 to 500 µm, with glass around."""

    backlash_um = BACKLASH_UM

    def __init__(self, patient_rng: np.random.Generator, cell_rng: np.random.Generator) -> None:
        self._rng = cell_rng
        self._glass = cells.glass()
        self._cells: dict[tuple[tuple[int, int], str], Spot] = {}
        # Each class has a landscape of waves, and lies where its own is highest. Short waves fray the edges.
        size = (len(cells.CLASSES), _WAVES)
        length_um = np.exp(patient_rng.uniform(math.log(120), math.log(1200), size))
        self._waves = 2 * np.pi / length_um * np.exp(1j * patient_rng.uniform(0, 2 * np.pi, size))
        self._phases = patient_rng.uniform(0, 2 * np.pi, size)
        self._heights = length_um**1.5
        self._levels = np.zeros(len(cells.CLASSES))
        across_um = np.linspace(-450, 450, 10)
        self._levels = np.mean([self._landscapes(x, y) for x in across_um for y in across_um], axis=0)

    def spot_at(self, x_um: float, y_um: float) -> Spot:
        if (label := self._label(x_um, y_um)) is None:
            return self._glass
        key = nearest_site(x_um, y_um, CELL_PITCH_UM / 2), label
        if key not in self._cells:
            self._cells[key] = cells.cell(label, cells.typical_makeup(label), self._rng)
        return self._cells[key]

    def shapes_near(self, x_um: float, y_um: float, reach_um: float) -> Iterator[Shape]:
        for site in sites_near(x_um, y_um, reach_um, CELL_PITCH_UM):
            if label := self._label(site[0] * CELL_PITCH_UM, site[1] * CELL_PITCH_UM):
                yield nucleus_at(site, label)

    def _label(self, x_um: float, y_um: float) -> str | None:
        if max(abs(x_um), abs(y_um)) > _SECTION_UM:
            return None
        return cells.CLASSES[int(self._landscapes(x_um, y_um).argmax())]

    def _landscapes(self, x_um: float, y_um: float) -> Floats:
        waves = np.cos(self._waves.real * x_um + self._waves.imag * y_um + self._phases)
        return np.asarray((self._heights * waves).sum(axis=1) - self._levels)


class LoadedTray(Slide):
    """Four slides, one in each quadrant: the three scattered ones, and a forgotten blank at +x, +y."""

    backlash_um = BACKLASH_UM

    def __init__(self, patient_rng: np.random.Generator) -> None:
        self._slides = [*(Scattered(label, patient_rng) for label in cells.CLASSES), Uniform("glass")]

    def spot_at(self, x_um: float, y_um: float) -> Spot:
        return self._slide(x_um, y_um).spot_at(x_um, y_um)

    def shapes_near(self, x_um: float, y_um: float, reach_um: float) -> Iterator[Shape]:
        for slide in self._slides:
            shapes = slide.shapes_near(x_um, y_um, reach_um)
            yield from (shape for shape in shapes if self._slide(shape.x_um, shape.y_um) is slide)

    def surface_um(self, x_um: float, y_um: float) -> float | None:
        return self._slide(x_um, y_um).surface_um(x_um, y_um)

    def _slide(self, x_um: float, y_um: float) -> Slide:
        return self._slides[(x_um > 0) + 2 * (y_um > 0)]
