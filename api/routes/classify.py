"""Classify spectra that a client measured."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag
from starlette.concurrency import run_in_threadpool

from ramanlive.api import schemas
from ramanlive.api.context import Context, reply
from ramanlive.limits import MAX_POINTS
from ramanlive.spectra import Spectra
from ramanlive.station.limits import MAX_SPECTRA_PER_REQUEST, MAX_VALUES_PER_REQUEST
from ramanlive.station.requests import Name

router = APIRouter(tags=["diagnoses"])

# Parsing more than this would hold up other clients.
_PARSE_IN_PLACE_BYTES = 2**18

Values = Annotated[list[float], Field(max_length=MAX_POINTS, fail_fast=True)]
Rows = Annotated[list[Values], Field(max_length=MAX_SPECTRA_PER_REQUEST, fail_fast=True)]


def _shape(intensity: object) -> str:
    return (
        "rows" if isinstance(intensity, list) and intensity and isinstance(intensity[0], list) else "values"
    )


class ClassifyRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    shift_cm1: Values
    intensity: Annotated[
        Annotated[Values, Tag("values")] | Annotated[Rows, Tag("rows")], Discriminator(_shape)
    ]
    sample: Name | None = None
    laser_nm: float | None = None


def _parse(body: bytes) -> tuple[Spectra, str | None, bool]:
    request = ClassifyRequest.model_validate_json(body)
    spectra = Spectra(request.shift_cm1, request.intensity, laser_nm=request.laser_nm)
    return spectra, request.sample, _shape(request.intensity) == "rows"


# The body is parsed straight from bytes, several times faster than through FastAPI's parameters.
@router.post(
    "/v1/classify",
    response_model=schemas.Diagnosis | schemas.Diagnoses,
    openapi_extra={
        "requestBody": {
            "required": True,
            "content": {"application/json": {"schema": ClassifyRequest.model_json_schema()}},
        }
    },
)
async def classify(request: Request) -> Response:
    """One spectrum gives a diagnosis; rows of `intensity` give `{"diagnoses": [...]}`. All are stored."""
    context: Context = request.app.state.context
    body = await request.body()
    if len(body) < _PARSE_IN_PLACE_BYTES:
        spectra, sample, many = _parse(body)
    elif body.count(b",") > MAX_VALUES_PER_REQUEST:
        raise HTTPException(
            413, f"the body has more than {MAX_VALUES_PER_REQUEST} values: send fewer spectra"
        )
    else:
        async with context.parsing:
            spectra, sample, many = await run_in_threadpool(_parse, body)
    documents = await asyncio.wrap_future(
        context.station.intake.classify(spectra, sample, request.state.operator.name)
    )
    return reply({"diagnoses": documents} if many else documents[0])
