"""Poll diagnoses, and look behind one."""

import orjson
from fastapi import APIRouter, Depends, Request, Response

from ramanlive.api.context import After, Id, Limit, OptionalId, TheContext, TheStation, Wait, reply
from ramanlive.errors import InputError
from ramanlive.station.replies.diagnoses import Diagnosis, DiagnosisPage, InspectedSpectrum, RawRecord
from ramanlive.station.store.diagnoses import inspect_diagnosis

router = APIRouter(prefix="/v1/diagnoses", tags=["diagnoses"])


async def refuse_unknown(request: Request) -> None:
    """A misspelt `after` would repeat every result. Some clients add `_` to defeat caches."""
    names = [parameter.name for parameter in request.scope["route"].dependant.query_params]
    if unknown := request.query_params.keys() - {*names, "_"}:
        raise InputError(f"unknown parameter {min(unknown)!r}: use {', '.join(names)}")


@router.get("", response_model=DiagnosisPage, dependencies=[Depends(refuse_unknown)])
async def list_diagnoses(
    context: TheContext, after: After = 0, limit: Limit = 1000, wait: Wait = 0, scan_id: OptionalId = None
) -> Response:
    """In id order. Give the last id seen as `after`, and none is missed or seen twice."""
    context.station.store.check_cursor("diagnoses", after)
    documents = await context.until(lambda: context.station.history.diagnoses(after, limit, scan_id), wait)
    return reply({"items": [orjson.Fragment(document) for document in documents.values()]})


@router.get("/{diagnosis_id}", response_model=Diagnosis)
def get_diagnosis(diagnosis_id: Id, station: TheStation) -> Response:
    return reply(station.history.diagnosis(diagnosis_id))


@router.get("/{diagnosis_id}/spectrum", response_model=InspectedSpectrum)
def get_spectrum(diagnosis_id: Id, station: TheStation) -> Response:
    """The spectrum as calibrated and as the model saw it."""
    return reply(inspect_diagnosis(station.archive, diagnosis_id))


@router.get("/{diagnosis_id}/raw", response_model=RawRecord)
def get_raw_record(diagnosis_id: Id, station: TheStation) -> Response:
    """Raw frames, dark, settings and device serial numbers."""
    return reply(station.history.raw_record(diagnosis_id))
