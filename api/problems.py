"""Every error is `{"detail": "the cause, and the way out"}`."""

import json
import re
from collections.abc import Mapping
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ramanlive.errors import DeviceError, RamanliveError, describe_faults
from ramanlive.station.errors import Busy, NotFound, NotReady, StoreError
from ramanlive.station.wording import in_bench_words, sentence

_STATUS: dict[type[Exception], int] = {
    NotFound: 404,
    NotReady: 409,
    DeviceError: 409,
    Busy: 429,
    StoreError: 507,
}


class Problem(BaseModel):
    detail: str
    message: str = Field(description="The same for a person at the bench, without names of fields.")


def problem(status_code: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    # The standard library escapes text that is not valid Unicode, which a client's own field name may be.
    body = {"detail": detail, "message": sentence(in_bench_words(detail))}
    return Response(json.dumps(body), status_code, headers, "application/json")


async def _refuse(request: Request, error: Exception) -> Response:
    status_code = _STATUS.get(type(error), 422)
    return problem(status_code, str(error), {"Retry-After": "1"} if status_code == 429 else None)


async def _refuse_invalid(request: Request, error: RequestValidationError | ValidationError) -> Response:
    if any(fault["loc"][:1] == ("path",) for fault in error.errors()):
        return problem(404, "no record has that id: ids are whole numbers")
    if isinstance(getattr(error, "body", None), bytes):
        return problem(415, "send the body as JSON, with the header Content-Type: application/json")
    if (first := error.errors()[0])["type"] == "json_invalid":
        return problem(422, f"the body is not valid JSON: {first.get('ctx', {}).get('error')}")
    # Each side of a union is named after its type, which means nothing to a client.
    return problem(
        422, re.sub(r"\bbody\.|\.(constrained-\w+|literal\[.*?\])", "", describe_faults(error.errors()))
    )


async def _refuse_with_status(request: Request, error: HTTPException) -> Response:
    return problem(error.status_code, error.detail, error.headers)


async def _refuse_for_disk(request: Request, error: OSError) -> Response:
    return problem(507, f"the station's PC cannot do this: {error.strerror or error}")


HANDLERS: dict[Any, Any] = {
    HTTPException: _refuse_with_status,
    OSError: _refuse_for_disk,
    **dict.fromkeys((RamanliveError, ClientDisconnect), _refuse),
    **dict.fromkeys((RequestValidationError, ValidationError), _refuse_invalid),
}
