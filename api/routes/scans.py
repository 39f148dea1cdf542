"""Trigger, follow, label and reprocess scans."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Header, Query, Response
from pydantic import AfterValidator, AwareDatetime, BaseModel, Field, StrictBool

from ramanlive.api.context import Id, Limit, OperatorName, OptionalId, TheContext, TheStation, Wait, reply
from ramanlive.errors import InputError
from ramanlive.station.microscope.maps import whole_map
from ramanlive.station.replies import Items
from ramanlive.station.replies.scans import CorrectionEntry, LabelEntry, Scan, ScanPage, WholeMap
from ramanlive.station.requests import BenchRequest, Fields, Grid, Name, RecordId, Request, ScanRequest
from ramanlive.station.station import Station
from ramanlive.station.store.audit import to_json

router = APIRouter(prefix="/v1/scans", tags=["scans"])

MAX_KEY_CHARS = 255
IdempotencyKey = Annotated[
    str | None,
    Header(
        min_length=1, max_length=MAX_KEY_CHARS, description="A retry with the same key starts nothing new."
    ),
]
QUEUED: dict[str, Any] = {"status_code": 202, "response_model": Scan}


class Labelling(Request):
    label: Name | None
    group: Name | None = Field(None, description="The patient. Without it, the scan keeps its own.")
    reason: Name | None = None


class Correction(Request):
    """What is left out stays as it is."""

    sample: Name | None = None
    patient: Name | None = Field(None, description="Null takes the patient away.")
    fields: Fields | None = None
    withdrawn: StrictBool | None = Field(None, description="False restores a withdrawn scan.")
    reason: Name


class Reprocessing(Request):
    model_id: RecordId | None = None


def accepted(station: Station, scan_id: int) -> Response:
    return reply(station.scans.describe(scan_id), 202, location=f"/v1/scans/{scan_id}")


async def _queue(
    station: TheStation, operator: OperatorName, idempotency_key: IdempotencyKey = None
) -> Callable[[BenchRequest], Response]:
    return lambda request: accepted(station, station.submit(request, operator, idempotency_key))


# Puts a request in the queue of scans, in the caller's name, and gives the reply.
Queue = Annotated[Callable[[BenchRequest], Response], Depends(_queue)]


@router.post("", **QUEUED)
def start_scan(body: ScanRequest, queue: Queue) -> Response:
    """Queue a scan. It gives `count` diagnoses, at each position if it is a map."""
    return queue(body)


def _as_stored(time: datetime) -> str:
    try:
        return time.astimezone(UTC).isoformat(timespec="milliseconds")
    except OverflowError:
        raise InputError("since or until is out of range") from None


class ScanFilters(BaseModel):
    limit: Limit = 50
    before: OptionalId = None
    after: Annotated[int | None, Query(ge=0, lt=2**53, description="Turns the order: oldest first.")] = None
    search: Name | None = Field(None, description="Part of the sample, the patient or a field.")
    sample: Name | None = None
    patient: Name | None = None
    specimen_id: OptionalId = None
    withdrawn: bool | None = None
    kind: list[Name] | None = Field(None, description="Repeat it for any of several.")
    state: Literal["completed", "aborted", "failed"] | None = None
    label: Name | None = None
    labelled: bool | None = None
    diagnosed_as: Name | None = None
    refused: bool | None = None
    since: Annotated[AwareDatetime, AfterValidator(_as_stored)] | None = None
    until: Annotated[AwareDatetime, AfterValidator(_as_stored)] | None = None


@router.get("", response_model=ScanPage)
def list_scans(station: TheStation, filters: Annotated[ScanFilters, Query()]) -> Response:
    """Newest first. For the next page, give the last id as `before`."""
    given: dict[str, Any] = vars(filters) | {"kind": filters.kind and to_json(filters.kind)}
    return reply({"items": station.scans.find(**given)})


@router.get("/{scan_id}", response_model=Scan)
async def get_scan(scan_id: Id, context: TheContext, wait: Wait = 0) -> Response:
    """With `wait`, the reply comes when the scan ends or needs a person."""
    await context.until(lambda: context.station.scans.has_news(scan_id), wait)
    return reply(context.station.scans.describe(scan_id))


@router.post("/{scan_id}/abort", response_model=Scan)
def abort_scan(scan_id: Id, station: TheStation, operator: OperatorName) -> Response:
    """Finished spectra are kept, and the laser stays armed."""
    station.scans.abort(scan_id, operator)
    return reply(station.scans.describe(scan_id))


@router.post("/{scan_id}/continue", response_model=Scan)
def continue_scan(scan_id: Id, station: TheStation) -> Response:
    """Say that the scan's `prompt` has been carried out."""
    station.scans.answer(scan_id)
    return reply(station.scans.describe(scan_id))


@router.post("/{scan_id}/reprocess", **QUEUED)
def reprocess_scan(
    scan_id: Id,
    body: Reprocessing,
    station: TheStation,
    operator: OperatorName,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Diagnose the scan's whole specimen again, by default with the active model, as a new scan."""
    return accepted(station, station.intake.reprocess(scan_id, body.model_id, operator, idempotency_key))


@router.post("/{scan_id}/corrections", response_model=Scan)
def correct_scan(scan_id: Id, body: Correction, station: TheStation, operator: OperatorName) -> Response:
    """Move a scan to another specimen or patient, change its fields, or withdraw it. Verdicts follow."""
    changes = body.model_dump(exclude={"reason"}, exclude_none=True)
    if "patient" in body.model_fields_set:
        changes["patient"] = body.patient
    if not changes:
        raise InputError("say what to correct: sample, patient, fields or withdrawn")
    station.corrections.correct(scan_id, body.reason, operator, **changes)
    return reply(station.scans.describe(scan_id))


@router.get("/{scan_id}/corrections", response_model=Items[CorrectionEntry])
def list_corrections(scan_id: Id, station: TheStation) -> Response:
    """Whose the scan has been, oldest first."""
    return reply({"items": station.corrections.history(scan_id)})


@router.post("/{scan_id}/labels", response_model=Scan)
def label_scan(scan_id: Id, body: Labelling, station: TheStation, operator: OperatorName) -> Response:
    """Give the known class, for training. Changing it needs a reason; null withdraws it."""
    station.corrections.label([scan_id], body.label, body.group, body.reason, operator)
    return reply(station.scans.describe(scan_id))


@router.get("/{scan_id}/labels", response_model=Items[LabelEntry])
def list_labels(scan_id: Id, station: TheStation) -> Response:
    """Every label that the scan has had, oldest first."""
    return reply({"items": station.history.labels(scan_id)})


@router.get("/{scan_id}/map", response_model=WholeMap)
def get_map(scan_id: Id, station: TheStation) -> Response:
    """The measured points in their order, then the rest of the grid. A refused point has no label."""
    grid = station.scans.describe(scan_id)["request"].get("grid")
    return reply(whole_map(grid and Grid(**grid), station.history.class_map(scan_id)))
