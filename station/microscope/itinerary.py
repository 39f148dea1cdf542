"""Where a scan measures: one place, listed places or a raster, with pictures and focus on the way."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from ramanlive.models import Model
from ramanlive.processing.imaging.focus import FocusPlane, NoFocus
from ramanlive.station.bench.bench import Bench
from ramanlive.station.bench.view import Snapshot
from ramanlive.station.measurement import Measurement
from ramanlive.station.microscope.microscope import Microscope, focus_travel_um
from ramanlive.station.replies import Document
from ramanlive.station.requests import Position, ScanRequest

# A larger map gets this many pictures along each side, evenly spread.
MAX_PICTURES_ACROSS = 6


@dataclass
class Itinerary:
    """`keep(snapshot, cells)` stores a picture, and `note(result)` adds to the scan's result."""

    request: ScanRequest
    microscope: Microscope
    model: Model | None
    keep: Callable[[Snapshot, Document], None]
    note: Callable[[Document], None]
    measured_before_um: list[Position]
    plane: FocusPlane = field(default_factory=FocusPlane)

    @classmethod
    def admit(cls, request: ScanRequest, bench: Bench) -> None:
        for position in request.extremes():
            bench.check_travel(*position)
        if request.autofocus or request.z_um is not None:
            focus_travel_um(bench, *([] if request.z_um is None else [request.z_um]))
        if request.pictures:
            bench.require("a picture", "camera")

    def places(self) -> Iterator[Position | None]:
        """Each is yielded once the stage is there, and in focus. None is wherever it was."""
        self._prepare()
        for position in self._positions():
            if position:
                self._go_to(position)
            yield position

    def add(self, measurement: Measurement) -> None:
        """What was measured at the last place."""

    def _positions(self) -> Iterator[Position | None]:
        return self.request.positions()

    def _go_to(self, position: Position) -> None:
        self.microscope.bench.move_to(position, self.microscope.cancel)
        if self.plane.found_um:
            self.microscope.follow_focus(self.plane.z_um(*position))

    def _prepare(self) -> None:
        request, bench = self.request, self.microscope.bench
        if request.z_um is not None:
            self.microscope.move_focus(request.z_um)
        extremes = request.extremes()
        if request.autofocus:
            self._find_plane(extremes)
        if not (request.pictures or (request.pictures is None and extremes and bench.view.alignment)):
            return
        for position in self._picture_places(extremes):
            if position:
                self._go_to(position)
            self.keep(self.microscope.look_unlit(), {})

    def _find_plane(self, extremes: list[Position]) -> None:
        """From the middle and towards the corners, or from listed points. Bare glass is passed over."""
        places: list[Position | None] = (
            list(extremes[:: math.ceil(len(extremes) / 5)]) if extremes else [None]
        )
        if self.request.grid:
            low, high = np.array(extremes)
            shares = ((0.5, 0.5), (0.1, 0.1), (0.9, 0.1), (0.9, 0.9), (0.1, 0.9))
            places = list(dict.fromkeys(tuple((low + share * (high - low)).tolist()) for share in shares))
        for place in places:
            if place:
                self._go_to(place)
            try:
                self._focus_here()
            except NoFocus:
                if place is places[-1] and not self.plane.found_um:
                    raise

    def _focus_here(self) -> None:
        microscope, bench = self.microscope, self.microscope.bench
        exposure_s = (
            None if bench.devices.camera else bench.detector.choose_exposure(self.request, microscope.cancel)
        )
        z_um, _ = microscope.autofocus(exposure_s, near=bool(self.plane.found_um))
        x_um, y_um = microscope.position_um() or (0, 0)
        self.plane.found_um.append((x_um, y_um, z_um))
        self.note({"focus": {"z_um": self.plane.found_um[0][2], "places": len(self.plane.found_um)}})

    def _picture_places(self, extremes: list[Position]) -> Iterator[Position | None]:
        alignment = self.microscope.bench.view.alignment
        if not (extremes and alignment):
            yield extremes[0] if extremes else None
            return
        field_um = 0.8 * alignment.pixel_um * min(alignment.size_px)
        if self.request.points:
            one_in_each = {(round(x / field_um), round(y / field_um)): (x, y) for x, y in extremes}
            yield from list(one_in_each.values())[: MAX_PICTURES_ACROSS**2]
            return
        low, high = np.array(extremes)
        counts = np.clip(np.ceil((high - low) / field_um), 1, MAX_PICTURES_ACROSS).astype(int)
        across, down = (
            (first + (np.arange(count) + 0.5) / count * (last - first)).tolist()
            for first, last, count in zip(low, high, counts, strict=True)
        )
        for turn, y_um in enumerate(down):
            yield from zip(across[:: -1 if turn % 2 else 1], itertools.repeat(y_um))
