"""Find cells field by field, outwards from the start, and visit each once."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import scipy

from ramanlive.arrays import Floats
from ramanlive.errors import InputError
from ramanlive.models import Diagnosis
from ramanlive.processing.imaging.alignment import Alignment
from ramanlive.processing.imaging.focus import NoFocus
from ramanlive.processing.imaging.nuclei import MIN_DIAMETER_PX, find_nuclei
from ramanlive.processing.imaging.paths import short_path, spiral
from ramanlive.station.bench.bench import Bench
from ramanlive.station.bench.view import Snapshot
from ramanlive.station.errors import NotReady
from ramanlive.station.measurement import Measurement, diagnose
from ramanlive.station.microscope.itinerary import Itinerary
from ramanlive.station.microscope.microscope import focus_travel_um
from ramanlive.station.requests import Cells, Position, ScanRequest

# A slide that shows nothing in the first field and the eight around it is not swept any further.
FIELDS_TO_FIND_FOCUS = 9
# Fields overlap by this many diameters, since a nucleus at the edge is passed over.
_OVERLAP = 2.5
CHANCE_OF_MISSING = 0.05


@dataclass
class CellSearch(Itinerary):
    _diagnoses: list[Diagnosis] = field(default_factory=list)

    @classmethod
    def admit(cls, request: ScanRequest, bench: Bench) -> None:
        assert request.cells
        bench.require("finding cells", "camera", "stage")
        if request.cells.centre_um:
            bench.check_travel(*request.cells.centre_um)
        if _focuses(request, bench):
            focus_travel_um(bench)
        super().admit(request, bench)
        if (alignment := bench.view.alignment) is None:
            raise NotReady("finding cells needs to know where the laser points: align the camera first")
        low_um, high_um = (alignment.pixel_um * px for px in (MIN_DIAMETER_PX, min(alignment.size_px) / 5))
        if not low_um <= request.cells.diameter_um <= high_um:
            raise InputError(f"this objective can find nuclei from {low_um:.2g} to {high_um:.3g} µm across")

    def places(self) -> Iterator[Position]:
        cells, microscope = self.request.cells, self.microscope
        assert cells
        alignment, centre_um = microscope.bench.view.alignment, cells.centre_um or microscope.position_um()
        assert alignment
        assert centre_um
        microscope.bench.check_travel(*centre_um)
        if self.request.z_um is not None:
            microscope.move_focus(self.request.z_um)
        visited, left, found, confirmed = list(self.measured_before_um), cells.count, 0, False
        for number, field_um in enumerate(self._fields(cells, alignment, centre_um), 1):
            self._go_to(field_um)
            if not self._is_in_focus(number):
                continue
            snapshot = microscope.look_unlit()
            confirmed = confirmed or microscope.confirm_alignment(snapshot)
            targets, skipped = self._targets(cells, alignment, snapshot, centre_um, visited)
            found += len(targets)
            self.note({"cells": {"found": found, "fields": number}})
            if len(targets) and self.request.pictures is not False:
                self.keep(snapshot, {"cells_um": targets, "skipped_um": skipped})
            for x_um, y_um in targets[short_path(targets, field_um)].tolist():
                self._go_to((x_um, y_um))
                yield x_um, y_um
                visited.append((x_um, y_um))
                left -= 1
                if not left or self._has_ruled_out_worse(cells):
                    return
        if not found:
            raise InputError(
                f"no {'further ' if visited else ''}cells were found within {cells.width_um:g} µm: "
                "check the slide, the focus and the size of a nucleus"
            )

    def add(self, measurement: Measurement) -> None:
        if self.request.cells and self.request.cells.rarest_share:
            self._diagnoses += diagnose([measurement], self.model)

    def _has_ruled_out_worse(self, cells: Cells) -> bool:
        """Cells that lie at random are a fair sample of the specimen, unlike the first points of a map."""
        labels = [each.label for each in self._diagnoses if each.label]
        if (
            not (self.model and cells.rarest_share)
            or (1 - cells.rarest_share) ** len(labels) > CHANCE_OF_MISSING
        ):
            return False
        severity = list(self.model.info.settings.get("severity") or ())
        return bool(severity) and self.model.verdict(self._diagnoses).label == max(labels, key=severity.index)

    def _fields(self, cells: Cells, alignment: Alignment, centre_um: Position) -> Iterator[Position]:
        steps_um = np.array(alignment.um_per_px) * (
            np.array(alignment.size_px) - _OVERLAP * cells.diameter_um / alignment.pixel_um
        )
        shortest_um = np.hypot(*steps_um).min()
        for tile in spiral(math.ceil(cells.width_um / 2 / shortest_um)):
            x_um, y_um = (centre_um + steps_um @ tile).tolist()
            if self._is_searched(cells, centre_um, x_um, y_um):
                yield x_um, y_um

    def _is_searched(self, cells: Cells, centre_um: Position, x_um: float, y_um: float) -> bool:
        away_um = max(abs(x_um - centre_um[0]), abs(y_um - centre_um[1]))
        return away_um <= cells.width_um / 2 and self.microscope.can_reach(x_um, y_um)

    def _is_in_focus(self, number: int) -> bool:
        if _focuses(self.request, self.microscope.bench):
            try:
                self._focus_here()
            except NoFocus:
                if not self.plane.found_um and number >= FIELDS_TO_FIND_FOCUS:
                    raise
                return False
        return True

    def _targets(
        self,
        cells: Cells,
        alignment: Alignment,
        snapshot: Snapshot,
        centre_um: Position,
        visited: list[Position],
    ) -> tuple[Floats, Floats]:
        """The stage positions of the cells to measure, and of the nuclei that are passed over."""
        assert snapshot.position_um
        diameter_px = cells.diameter_um / alignment.pixel_um
        nuclei = find_nuclei(snapshot.picture, diameter_px, cells.nuclei)
        places_um = alignment.to_stage(nuclei.centres_px, snapshot.position_um)
        wanted = nuclei.single & np.array(
            [self._is_searched(cells, centre_um, *place) for place in places_um], dtype=bool
        )
        if self.microscope.bench.guard is None:
            # A laser that a person switches may be on, and its spot looks like a bright nucleus.
            wanted &= np.hypot(*(nuclei.centres_px - alignment.spot_px).T) > diameter_px / 2
        is_new = scipy.spatial.KDTree(np.reshape(visited, (-1, 2))).query(places_um)[0] > cells.diameter_um
        return places_um[wanted & is_new], places_um[~wanted & is_new]


def _focuses(request: ScanRequest, bench: Bench) -> bool:
    return bench.devices.focus_drive is not None if request.autofocus is None else request.autofocus
