"""Adaptive maps: measuring them, and filling in the points that were not measured."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.models import Diagnosis
from ramanlive.processing.imaging.adaptive import AdaptiveSampler, class_evidence, infer, largest_gap
from ramanlive.station.measurement import Measurement, diagnose
from ramanlive.station.microscope.itinerary import Itinerary
from ramanlive.station.replies import Document
from ramanlive.station.requests import Grid, Position


@dataclass
class AdaptiveMap(Itinerary):
    _latest: list[Measurement] = field(default_factory=list)

    def add(self, measurement: Measurement) -> None:
        self._latest = [measurement]

    def _positions(self) -> Iterator[Position]:
        grid, model = self.request.grid, self.model
        assert grid
        assert model
        classes = model.info.classes
        sampler = AdaptiveSampler(grid.columns, grid.rows, grid.lattice, quantity=not classes)

        def choose(earlier: int, measurements: list[Measurement]) -> int:
            for evidence in _evidence(diagnose(measurements, model), classes):
                sampler.record(earlier, evidence)
            return sampler.next_point()

        # The next point is chosen while this one is exposed, from all the points before it.
        with ThreadPoolExecutor(1, "next point") as chooser:
            earlier = point = sampler.next_point()
            for left in reversed(range(grid.planned)):
                choosing = chooser.submit(choose, earlier, self._latest) if left else None
                yield grid.position(point % grid.columns, point // grid.columns)
                if choosing:
                    earlier, point = point, choosing.result()


def _evidence(diagnoses: Sequence[Diagnosis], classes: Sequence[str]) -> Floats:
    """A column for each class, or one for the quantity, and a last one for refusal."""
    rows = [[*each.outputs(classes), each.outcome == "refused"] for each in diagnoses]
    table = np.array(rows, dtype=np.float64).reshape(len(rows), max(len(classes), 1) + 1)
    return class_evidence(table) if classes else table


def whole_map(grid: Grid | None, documents: list[Document]) -> Document:
    """The diagnoses in their order, then the grid's other points. Only an adaptive map infers those."""
    items = [
        _item(each["id"], (each["x_um"], each["y_um"]), each["label"], each.get("quantity", {}).get("value"))
        for each in documents
    ]
    if grid is None:
        return {"items": items, "smallest_lesion_um": None}
    measured = np.array([grid.index(item["x_um"], item["y_um"]) for item in items], dtype=np.int64)
    others = np.setdiff1d(np.arange(grid.columns * grid.rows), measured)
    answers: list[tuple[str | None, float | None]] = [(None, None)] * len(others)
    # Until the lattice is complete, most of the map is far from any spectrum.
    if grid.adaptive and len(items) >= len(grid.lattice):
        diagnoses = list(map(Diagnosis.from_dict, documents))
        classes = list(next((each.probabilities for each in diagnoses if each.probabilities), ()))
        inferred = infer(grid.columns, measured, _evidence(diagnoses, classes), others)
        if classes:
            answers = [([*classes, None][best], None) for best in inferred.argmax(axis=1).tolist()]
        else:
            answers = [
                (None, value / (1 - refused) if refused < 0.5 else None)
                for value, refused in inferred.tolist()
            ]
    items += [
        _item(None, grid.position(point % grid.columns, point // grid.columns), *answer)
        for point, answer in zip(others.tolist(), answers, strict=True)
    ]
    gap = largest_gap(grid.columns, grid.rows, measured) if measured.size else math.nan
    return {"items": items, "smallest_lesion_um": gap * grid.step_um}


def _item(diagnosis_id: int | None, place: Position, label: str | None, value: float | None) -> Document:
    item = {
        "id": diagnosis_id,
        "x_um": place[0],
        "y_um": place[1],
        "label": label,
        "measured": diagnosis_id is not None,
    }
    return item if value is None else item | {"value": value}
