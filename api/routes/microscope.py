"""The camera's picture, moves by hand, autofocus and alignment, and the pictures that scans keep."""

import base64
import time
from collections import Counter
from typing import Annotated, Any

from fastapi import APIRouter, Response
from pydantic import Field

from ramanlive.api.context import After, Id, OperatorName, TheStation, reply
from ramanlive.api.routes.scans import QUEUED, Queue
from ramanlive.errors import InputError
from ramanlive.formats.pictures import as_preview, read_picture
from ramanlive.station import requests
from ramanlive.station.bench.bench import Bench
from ramanlive.station.errors import NotReady
from ramanlive.station.replies import Items
from ramanlive.station.replies.microscope import LivePicture, MicroscopeView, Regions, StoredPicture
from ramanlive.station.scans import aiming
from ramanlive.station.station import Station
from ramanlive.station.store import microscope as stored

router = APIRouter(prefix="/v1", tags=["microscope"])

WATCHED_FOR_S = 3.0
_IMAGE: dict[int | str, dict[str, Any]] = {200: {"content": {"image/png": {}, "image/jpeg": {}}}}


class RegionLabelling(requests.Request):
    label: requests.Name | None = Field(description="Null leaves the region out of training.")
    corners_um: Annotated[list[requests.Position], Field(min_length=3, max_length=1000)]


def _bench(station: Station) -> Bench:
    if station.bench is None:
        raise NotReady("this station has no microscope: it only classifies files")
    return station.bench


@router.get("/microscope", response_model=LivePicture)
def get_live_picture(station: TheStation, after: After = 0) -> Response:
    """The newest picture, unless its `number` is `after`. Asking keeps the camera running between scans."""
    view = _bench(station).view
    view.watched_until = time.monotonic() + WATCHED_FOR_S
    number, snapshot = view.snapshots, view.snapshot
    jpeg = base64.b64encode(as_preview(snapshot.picture)).decode() if snapshot and number != after else None
    size_px = snapshot and snapshot.picture.shape[::-1]
    return reply(view.describe(snapshot) | {"number": number, "size_px": size_px, "jpeg": jpeg})


@router.post("/microscope/move", response_model=MicroscopeView)
def move_microscope(body: requests.Move, station: TheStation) -> Response:
    """Move the stage, the focus or both, within the safe travel. The reply comes on arrival."""
    aiming.move(_bench(station), station.scans, body)
    return reply(_bench(station).view.describe())


@router.post("/microscope/focus", **QUEUED)
def start_autofocus(body: requests.FocusRequest, queue: Queue) -> Response:
    """Queue an autofocus. The scan's `focus` holds the result."""
    return queue(body)


@router.post("/microscope/alignment", **QUEUED)
def start_alignment(body: requests.AlignmentRequest, queue: Queue) -> Response:
    """Queue the search for the pixel size, rotation, laser spot and backlash, over a sample in focus."""
    return queue(body)


@router.get("/scans/{scan_id}/pictures", response_model=Items[StoredPicture])
def list_pictures(scan_id: Id, station: TheStation) -> Response:
    station.scans.describe(scan_id)
    return reply({"items": stored.pictures_of(station.store, scan_id)})


@router.get("/pictures/{picture_id}", response_class=Response, responses=_IMAGE)
def get_picture(picture_id: Id, station: TheStation, preview: bool = False) -> Response:
    """A PNG as the camera gave it, or with `preview`, a JPEG for the eye."""
    png = stored.picture_png(station.store, picture_id)
    if preview:
        return Response(as_preview(read_picture(png, f"picture {picture_id}")), media_type="image/jpeg")
    return Response(png, media_type="image/png")


@router.post("/scans/{scan_id}/regions", response_model=Regions)
def label_region(scan_id: Id, body: RegionLabelling, station: TheStation, operator: OperatorName) -> Response:
    """Give the known class of the spectra inside a polygon, for training. The latest region holds."""
    if station.scans.describe(scan_id)["kind"] not in ("scan", "import"):
        raise InputError(f"scan {scan_id} measured no specimen: label the scan that did")
    if not stored.inside(stored.measured_places(station.store, scan_id)[1], body.corners_um).size:
        raise InputError("no measured spectrum lies in this region")
    with station.store.transaction(operator) as writer:
        stored.add_region(writer, scan_id, body.label, body.corners_um)
    return list_regions(scan_id, station)


@router.get("/scans/{scan_id}/regions", response_model=Regions)
def list_regions(scan_id: Id, station: TheStation) -> Response:
    """Every region that was drawn, oldest first."""
    station.scans.describe(scan_id)
    spectra = Counter(filter(None, stored.region_labels(station.store, scan_id).values()))
    return reply({"items": stored.regions_of(station.store, scan_id), "spectra": spectra})
