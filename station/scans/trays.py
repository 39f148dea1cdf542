"""A tray: a worklist of slides, each of which becomes a scan of its own."""

import itertools
import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from ramanlive.errors import InputError, RamanliveError, naming
from ramanlive.formats import read_worklist
from ramanlive.specimens import Specimen
from ramanlive.station.errors import Busy, NotFound, NotReady
from ramanlive.station.replies import Document
from ramanlive.station.requests import BenchRequest, Fields, Name, Request, ScanRequest
from ramanlive.station.scans.queue import Scans
from ramanlive.station.settings import Coordinate
from ramanlive.station.store import microscope as stored
from ramanlive.station.store.database import Store
from ramanlive.station.store.scans import ErasedRequest, scan_row

MAX_SLIDES = 1000


class WorklistSlide(Request):
    sample: Name
    patient: Name | None = None
    fields: Fields = Field({})
    x_um: Coordinate
    y_um: Coordinate
    z_um: Coordinate | None = Field(None, description="Where the focus drive starts on this slide.")


class Worklist(Request):
    slides: Annotated[list[WorklistSlide], Field(min_length=1, max_length=MAX_SLIDES)]


class TrayRequest(Worklist):
    scan: dict[str, Any] = Field(
        {"cells": {}, "until_sure": True},
        description="What is done on each slide: the fields of a scan, with places counted from the slide's.",
    )

    def scans(self) -> list[ScanRequest]:
        """Refuses slides that share an id or a place: one's cells would count for the other."""
        if taken := sorted(self.scan.keys() & WorklistSlide.model_fields.keys()):
            raise InputError(f"give {taken[0]} for each slide, not for the scan")
        with naming("scan"):
            usual = ScanRequest(sample="slide", **self.scan)
        [(twice, count)] = Counter(
            Specimen(each.patient or "", each.sample) for each in self.slides
        ).most_common(1)
        if count > 1:
            raise InputError(f"{twice} is twice in the worklist")
        pairs = list(itertools.combinations(self.slides, 2))
        width_um = 0.0
        if usual.cells:
            width_um = usual.cells.width_um
            if "width_um" not in usual.cells.model_fields_set:
                width_um = min([width_um, *(_apart_um(*pair) for pair in pairs)])
        elif places := usual.extremes():
            width_um = max(max(along) - min(along) for along in zip(*places, strict=True))
        for one, other in pairs:
            if not 0 < _apart_um(one, other) >= width_um:
                raise InputError(
                    f"the scans of {one.sample} and {other.sample} would overlap: check their places"
                )
        return [_scan_of(slide, usual, width_um) for slide in self.slides]


def _apart_um(one: WorklistSlide, other: WorklistSlide) -> float:
    return max(abs(one.x_um - other.x_um), abs(one.y_um - other.y_um))


def _scan_of(slide: WorklistSlide, usual: ScanRequest, width_um: float) -> ScanRequest:
    def shifted(x_um: float = 0, y_um: float = 0) -> tuple[float, float]:
        return slide.x_um + x_um, slide.y_um + y_um

    fields = usual.model_dump() | slide.model_dump(exclude={"x_um", "y_um"}, exclude_defaults=True)
    if usual.cells:
        fields["cells"] |= {"centre_um": shifted(*usual.cells.centre_um or ()), "width_um": width_um}
    elif usual.grid:
        fields["grid"] |= dict(zip(("x_um", "y_um"), shifted(usual.grid.x_um, usual.grid.y_um), strict=True))
    else:
        fields["points"] = [shifted(*point) for point in usual.points or [(0, 0)]]
    return ScanRequest(**fields)


def worklist_from(path: Path) -> Worklist:
    slides = []
    for line, cells in read_worklist(path):
        own = {
            name: cells.pop(name) for name in WorklistSlide.model_fields if name in cells and name != "fields"
        }
        with naming(f"line {line}"):
            slides.append(WorklistSlide.model_validate(own | {"fields": cells}))
    if not 0 < len(slides) <= MAX_SLIDES:
        raise InputError(f"a worklist has from 1 to {MAX_SLIDES} slides, and this has {len(slides)}")
    return Worklist(slides=slides)


@dataclass(frozen=True)
class Trays:
    store: Store
    scans: Scans
    admit: Callable[[BenchRequest], None]
    queue_length: int
    _starting: threading.Lock = field(default_factory=threading.Lock)

    def start(self, tray: TrayRequest, operator: str, key: str | None) -> int:
        """The whole tray is queued, or none of it. A repeated `key` changes nothing."""
        requests = tray.scans()
        keys = [key and f"{key} {number}" for number in range(len(requests))]
        with self._starting:
            if tray_id := self._started_by(requests, keys):
                return tray_id
            self._admit_all(requests)
            scan_ids: list[int] = []
            try:
                for request, own_key in zip(requests, keys, strict=True):
                    scan_ids.append(
                        self.scans.submit(request, operator, own_key, partial(self.admit, request))
                    )
                with self.store.transaction(operator) as writer:
                    stored.add_tray(writer, scan_ids)
                # A Stop while the tray was being queued has missed its later slides.
                if any(self.scans.describe(each)["state"] == "aborted" for each in scan_ids):
                    self.abort(scan_ids[0], operator)
            except RamanliveError:
                for scan_id in reversed(scan_ids):
                    self.scans.abort(scan_id, operator)
                raise
        return scan_ids[0]

    def abort(self, tray_id: int, operator: str) -> None:
        """Last first, so that no slide starts as the one before it ends."""
        for scan in reversed(self.describe(tray_id)["items"]):
            self.scans.abort(scan["id"], operator)

    def describe(self, tray_id: int) -> Document:
        if not (items := [self.scans.describe(each) for each in stored.tray_scans(self.store, tray_id)]):
            raise NotFound(f"id {tray_id} is not among the trays")
        return {"id": tray_id, "finished": all(scan["finished_at"] for scan in items), "items": items}

    def _started_by(self, requests: list[ScanRequest], keys: list[str | None]) -> int | None:
        """The tray that these keys started. It lacks the slides of patients who were erased since."""
        earlier, erased = [], None
        for request, key in zip(requests, keys, strict=True):
            try:
                earlier.append(self.scans.started_by(request, key))
            except ErasedRequest as refusal:
                erased = refusal
        if not (scan_id := next(filter(None, earlier), None)):
            if erased:
                raise erased
            return None
        tray_id = stored.tray_of(self.store, scan_id)
        slides = stored.tray_scans(self.store, tray_id)
        kept = [each for each in slides if scan_row(self.store, each)["idempotency_key"]]
        if earlier != kept:
            raise InputError("this Idempotency-Key was used for another tray, or one that was refused")
        return tray_id

    def _admit_all(self, requests: list[ScanRequest]) -> None:
        for request in requests:
            with naming(request.sample):
                self.admit(request)
        if self.scans.queued:
            raise NotReady("other scans are waiting: let them end, or abort them, before a tray starts")
        if len(requests) > self.queue_length:
            raise Busy(f"a tray holds {self.queue_length} slides: set queue_length higher in station.toml")
