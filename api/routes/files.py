"""Spectra in and out as files."""

import re
import shutil
import tempfile
from pathlib import Path
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool

from ramanlive.api import schemas
from ramanlive.api.context import Id, OperatorName, TheStation, reply
from ramanlive.api.routes.models import FILE_BODY
from ramanlive.errors import InputError
from ramanlive.formats import read, write
from ramanlive.station.requests import Name

router = APIRouter(prefix="/v1", tags=["files"])

_EXPORTS = {"csv": ("csv", "text/csv"), "jcamp": ("jdx", "chemical/x-jcamp-dx")}


@router.post("/files", status_code=201, response_model=schemas.ScanPage, openapi_extra=FILE_BODY)
async def import_file(
    request: Request,
    station: TheStation,
    operator: OperatorName,
    name: Name,
    sample: Name | None = None,
    label: Name | None = None,
    group: Name | None = None,
    laser_nm: float | None = None,
) -> Response:
    """The body is a file that `ramanlive convert` reads. Each specimen in it becomes a classified scan."""
    with tempfile.TemporaryDirectory(prefix="ramanlive-") as scratch:
        # Of the client's name, only the ending reaches the disk.
        path = Path(scratch, "upload" + "".join(re.findall(r"\.\w{1,8}$", name, re.ASCII)))
        with path.open("wb") as file:
            async for chunk in request.stream():
                file.write(chunk)
        try:
            spectra = await run_in_threadpool(read, path, laser_nm=laser_nm)
        except InputError as error:
            raise InputError(str(error).replace(str(path), name).replace(path.name, name)) from None
    scan_ids = await run_in_threadpool(
        station.intake.import_file, spectra, name, operator, sample=sample, label=label, group=group
    )
    return reply({"items": [station.scans.describe(scan_id) for scan_id in scan_ids]}, 201)


@router.get(
    "/scans/{scan_id}/export",
    response_class=FileResponse,
    responses={200: {"content": {media_type: {} for _, media_type in _EXPORTS.values()}}},
)
def export_scan(scan_id: Id, station: TheStation, format: Literal["csv", "jcamp"] = "csv") -> Response:
    """Dark-subtracted, calibrated spectra. Saturated points are gaps."""
    ending, media_type = _EXPORTS[format]
    path = Path(tempfile.mkdtemp(prefix="ramanlive-"), f"scan-{scan_id}.{ending}")
    try:
        write(path, station.history.spectra(scan_id))
    except BaseException:
        shutil.rmtree(path.parent)
        raise
    return FileResponse(
        path, media_type=media_type, filename=path.name, background=BackgroundTask(shutil.rmtree, path.parent)
    )
