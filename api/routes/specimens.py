"""Verdicts on specimens, classes for many scans at once, and erasure."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from ramanlive.acquisition.interfaces import Inbox
from ramanlive.api.context import (
    After,
    Id,
    Limit,
    OperatorName,
    OptionalId,
    TheContext,
    TheStation,
    Wait,
    reply,
)
from ramanlive.api.limits import MAX_PAGE_ITEMS
from ramanlive.api.routes.diagnoses import refuse_unknown
from ramanlive.api.routes.scans import Labelling
from ramanlive.errors import InputError
from ramanlive.station import requests
from ramanlive.station.errors import NotReady
from ramanlive.station.limits import MAX_NAME_CHARS
from ramanlive.station.replies import Items
from ramanlive.station.replies.diagnoses import Verdict
from ramanlive.station.replies.scans import Erasure, ScanPage
from ramanlive.station.requests import Name, RecordId
from ramanlive.station.store.specimens import find_specimen
from ramanlive.station.store.upkeep.erasure import erase_patient
from ramanlive.station.tokens import OWNER

router = APIRouter(prefix="/v1", tags=["specimens"])


class LabellingMany(Labelling):
    scan_ids: list[RecordId] = Field(min_length=1, max_length=MAX_PAGE_ITEMS)


class ErasureRequest(requests.Request):
    patient: Name
    reason: Name


def _specimen_id(
    station: TheStation,
    sample: Name | None = None,
    patient: Annotated[
        str | None, Query(max_length=MAX_NAME_CHARS, description="Empty asks for the specimen that has none.")
    ] = None,
    specimen_id: Annotated[int | None, Query(ge=1, lt=2**53, description="In place of the two ids.")] = None,
) -> int:
    if bool(specimen_id) == bool(sample or patient):
        raise InputError("give a sample (with its patient, if several have that id), or a specimen_id")
    specimen_id = specimen_id or find_specimen(station.store, sample, patient)
    if sample and isinstance(inbox := station.devices.source, Inbox):
        station.imports.require_not_saved_over(inbox, sample, specimen_id)
    return specimen_id


SpecimenId = Annotated[int, Depends(_specimen_id)]


@router.get("/specimens", response_model=Verdict)
def get_verdict(specimen_id: SpecimenId, station: TheStation, model_id: OptionalId = None) -> Response:
    """By the active model, unless another is given. 409 if the ids fit several specimens."""
    return reply(station.verdicts.of_specimen(specimen_id, model_id)[0])


@router.get("/specimens/verdicts", response_model=Items[Verdict])
def get_verdicts_in_force(
    station: TheStation,
    specimen_id: Annotated[
        list[Annotated[int, Field(ge=1, lt=2**53)]],
        Query(max_length=MAX_PAGE_ITEMS, description="Repeat it for each specimen."),
    ],
) -> Response:
    """The stored verdict in force on each of several specimens. One that is being scanned has none."""
    return reply({"items": station.verdicts.in_force(specimen_id)})


@router.get("/verdicts", response_model=Items[Verdict], dependencies=[Depends(refuse_unknown)])
async def list_verdicts(
    context: TheContext, after: After = 0, limit: Limit = 1000, wait: Wait = 0, specimen_id: OptionalId = None
) -> Response:
    """Stored verdicts in id order, polled like diagnoses. One that changes comes again, under a new id."""
    station = context.station
    station.store.check_cursor("verdicts", after)
    await run_in_threadpool(station.verdicts.catch_up)
    return reply(
        {"items": await context.until(lambda: station.verdicts.after(after, limit, specimen_id), wait)}
    )


@router.get("/verdicts/{verdict_id}", response_model=Verdict)
def get_stored_verdict(verdict_id: Id, station: TheStation) -> Response:
    """As it was issued. `superseded_by` says if it still holds."""
    return reply(station.verdicts.issued(verdict_id)[0])


@router.post("/labels", response_model=ScanPage)
def label_scans(body: LabellingMany, station: TheStation, operator: OperatorName) -> Response:
    """Give many scans one known class: all of them, or none."""
    station.corrections.label(body.scan_ids, body.label, body.group, body.reason, operator)
    return reply({"items": list(map(station.scans.describe, body.scan_ids))})


@router.post("/erasures", response_model=Erasure)
def erase(body: ErasureRequest, station: TheStation, operator: OperatorName) -> Response:
    """Remove a patient from the record for good. Only the owner may, while no scan or training runs.

    The copy that an upgrade left in the data folder is deleted too, if it holds the patient.
    """
    if operator != OWNER:
        raise HTTPException(403, "only the owner's token may erase a patient")
    if station.trainer.running:
        raise NotReady("a running training may be learning from the patient: wait for it, or abort it")
    erasure = erase_patient(station.store, station.archive, body.patient, body.reason, operator)
    station.changes.announce()
    return reply(erasure)
