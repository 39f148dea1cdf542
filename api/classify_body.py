"""The body of `POST /v1/classify`, parsed straight from bytes: several times faster than by FastAPI."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag, TypeAdapter, ValidationError

from ramanlive.arrays import Floats
from ramanlive.errors import InputError, naming
from ramanlive.limits import MAX_POINTS
from ramanlive.spectra import Spectra
from ramanlive.station.limits import MAX_SPECTRA_PER_REQUEST
from ramanlive.station.requests import Fields, Name
from ramanlive.station.store.specimens import Placement

Values = Annotated[list[float], Field(max_length=MAX_POINTS, fail_fast=True)]
Rows = Annotated[list[Values], Field(max_length=MAX_SPECTRA_PER_REQUEST, fail_fast=True)]
Code = Annotated[str, Field(max_length=64)]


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
    patient: Name | None = None
    fields: Fields | None = None
    laser_nm: float | None = None
    intensity_corrected: bool | None = None
    refused: list[Code] | None = Field(None, description="A table's column of that name: one per spectrum.")
    refused_cm1: list[Code] | None = None


_ROW = TypeAdapter(Values, config=ConfigDict(strict=True, allow_inf_nan=False))
_AXIS = re.compile(rb'"shift_cm1"\s*:\s*\[')
_MAX_KEPT_BYTES = 2**18
_FIRST_ROW = re.compile(rb'"intensity"\s*:\s*\[\s*\[')
_NEXT_ROW = re.compile(rb"\s*,\s*\[")


def parse(body: bytes) -> tuple[Spectra, Placement, bool]:
    """The spectra, whose they are, and whether they came as rows."""
    rows, rest = _take_rows(body)
    request, axis = _with_axis(rest)
    intensity = rows if rows and request.intensity == [[]] else request.intensity
    columns = {"refused": request.refused, "refused_cm1": request.refused_cm1}
    spectra = Spectra(
        axis,
        intensity,
        columns={name: column for name, column in columns.items() if column is not None},
        laser_nm=request.laser_nm,
        intensity_corrected=request.intensity_corrected,
    )
    placement = Placement(request.sample, request.patient, request.fields or {})
    return spectra, placement, _shape(request.intensity) == "rows"


def _with_axis(body: bytes) -> tuple[ClassifyRequest, ArrayLike]:
    """A faulty body is checked again whole, so that the message names the right place."""
    if len(body) < _MAX_KEPT_BYTES and (found := _AXIS.search(body)):
        start, end = found.end(), body.find(b"]", found.end())
        with suppress(ValidationError):
            axis = _axis(body[start - 1 : end + 1])
            request = ClassifyRequest.model_validate_json(body[:start] + body[end:])
            return request, request.shift_cm1 or axis.copy()
    request = ClassifyRequest.model_validate_json(body)
    return request, request.shift_cm1


@lru_cache(maxsize=4)
def _axis(text: bytes) -> Floats:
    """A client sends the same one each time, and its long decimals are most of the parsing."""
    return np.array(_ROW.validate_json(text))


def _take_rows(body: bytes) -> tuple[list[Floats], bytes]:
    """The rows, and the body with one empty row in their place.

    A JSON parser holds the interpreter until it is done. Row by row, a scan or a stop gets in between.
    """
    if (first := _FIRST_ROW.search(body)) is None:
        return [], body
    rows: list[Floats] = []
    found: re.Match[bytes] | None = first
    while found:
        if len(rows) == MAX_SPECTRA_PER_REQUEST:
            raise InputError(f"intensity has more than {MAX_SPECTRA_PER_REQUEST} rows: send fewer at a time")
        start, end = found.end() - 1, body.find(b"]", found.end()) + 1
        with naming(f"intensity, row {len(rows)}"):
            rows.append(np.array(_ROW.validate_json(body[start:end])))
        found = _NEXT_ROW.match(body, end)
    return rows, body[: first.end()] + body[end - 1 :]
