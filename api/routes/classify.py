"""Classify spectra that a client measured."""

import asyncio
from collections.abc import Callable
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool

from ramanlive.api.classify_body import ClassifyRequest, parse
from ramanlive.api.context import Context, reply
from ramanlive.api.routes.scans import MAX_KEY_CHARS
from ramanlive.errors import InputError
from ramanlive.station.limits import MAX_VALUES_PER_REQUEST
from ramanlive.station.replies.diagnoses import Diagnoses, Diagnosis


class _PlainRoute(APIRoute):
    """For an endpoint that takes the request and gives the response, with no parameters to resolve."""

    def get_route_handler(self) -> Callable[..., Any]:
        return self.endpoint


router = APIRouter(tags=["diagnoses"], route_class=_PlainRoute)

# Parsing more than this would hold up other clients.
_PARSE_IN_PLACE_BYTES = 2**18


@router.post(
    "/v1/classify",
    response_model=Diagnosis | Diagnoses,
    openapi_extra={
        "parameters": [
            {
                "name": "idempotency-key",
                "in": "header",
                "description": "A retry with the same key gives the same diagnoses.",
                "schema": {"type": "string", "maxLength": MAX_KEY_CHARS},
            }
        ],
        "requestBody": {
            "required": True,
            "content": {"application/json": {"schema": ClassifyRequest.model_json_schema()}},
        },
    },
)
async def classify(request: Request) -> Response:
    """One spectrum gives a diagnosis; rows of `intensity` give `{"diagnoses": [...]}`. All are stored."""
    context: Context = request.app.state.context
    body = await request.body()
    if len(body) < _PARSE_IN_PLACE_BYTES:
        spectra, placement, many = parse(body)
    elif body.count(b",") > MAX_VALUES_PER_REQUEST:
        raise HTTPException(
            413, f"the body has more than {MAX_VALUES_PER_REQUEST} values: send fewer spectra"
        )
    else:
        async with context.parsing:
            spectra, placement, many = await run_in_threadpool(parse, body)
    # Read by hand, like the body: FastAPI's own parameters cost more than the diagnosis.
    if len(key := request.headers.get("idempotency-key", "")) > MAX_KEY_CHARS:
        raise InputError(f"an Idempotency-Key has at most {MAX_KEY_CHARS} characters")
    documents = await asyncio.wrap_future(
        context.station.intake.classify(spectra, placement, request.state.operator.name, key or None)
    )
    return reply({"diagnoses": documents} if many else documents[0])
