"""Spectra in and out as files."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import FileResponse
from starlette.concurrency import run_in_threadpool

from ramanlive.api.context import Id, OperatorName, TheContext, TheStation, reply
from ramanlive.api.routes.models import FILE_BODY
from ramanlive.errors import InputError
from ramanlive.formats import read, write
from ramanlive.station.replies.scans import ScanPage
from ramanlive.station.requests import Name

router = APIRouter(prefix="/v1", tags=["files"])

_EXPORTS = {"csv": ("csv", "text/csv"), "jcamp": ("jdx", "chemical/x-jcamp-dx")}


def _scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="ramanlive-") as folder:
        yield Path(folder)


Scratch = Annotated[Path, Depends(_scratch_folder)]


@router.post("/files", status_code=201, response_model=ScanPage, openapi_extra=FILE_BODY)
async def import_file(
    request: Request,
    context: TheContext,
    scratch: Scratch,
    operator: OperatorName,
    name: Name,
    sample: Name | None = None,
    label: Name | None = None,
    group: Name | None = None,
    laser_nm: float | None = None,
) -> Response:
    """The body is a file that `ramanlive convert` reads. Each specimen in it becomes a classified scan."""
    station = context.station
    # Of the client's name, only the ending reaches the disk.
    path = scratch / ("upload" + "".join(re.findall(r"\.\w{1,8}$", name, re.ASCII)))
    with path.open("wb") as file:
        async for chunk in request.stream():
            file.write(chunk)
    async with context.parsing:
        try:
            spectra = await run_in_threadpool(read, path, laser_nm=laser_nm)
        except InputError as error:
            raise InputError(str(error).replace(str(path), path.name).replace(path.name, name)) from None
        scan_ids = await run_in_threadpool(
            station.imports.upload, spectra, name, operator, sample=sample, label=label, group=group
        )
    return reply({"items": [station.scans.describe(scan_id) for scan_id in scan_ids]}, 201)


@router.get(
    "/scans/{scan_id}/export",
    response_class=FileResponse,
    responses={200: {"content": {media_type: {} for _, media_type in _EXPORTS.values()}}},
)
def export_scan(
    scan_id: Id, station: TheStation, scratch: Scratch, format: Literal["csv", "jcamp"] = "csv"
) -> Response:
    """Dark-subtracted, calibrated spectra. Saturated points are gaps."""
    ending, media_type = _EXPORTS[format]
    write(path := scratch / f"scan-{scan_id}.{ending}", station.history.spectra(scan_id))
    return FileResponse(path, media_type=media_type, filename=path.name)
