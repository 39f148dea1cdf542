"""Spectra in and out as files."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse, HTMLResponse
from starlette.concurrency import run_in_threadpool

from ramanlive.api.context import Id, OperatorName, OptionalId, TheContext, TheStation, reply
from ramanlive.api.uploads import FILE_BODY, Scratch, UploadOptions, received
from ramanlive.errors import InputError
from ramanlive.formats import read_chunks
from ramanlive.models.metrics import Metrics, QuantityMetrics
from ramanlive.specimens import id_key
from ramanlive.spectra import Spectra
from ramanlive.station.replies import Document
from ramanlive.station.replies.scans import ScanPage
from ramanlive.station.requests import Name
from ramanlive.station.specimens.exports import cohort_spectra, scan_spectra, write_export

router = APIRouter(prefix="/v1", tags=["files"])

_EXPORTS = {"csv": ("csv", "text/csv"), "jcamp": ("jdx", "chemical/x-jcamp-dx")}
_DOWNLOAD: dict[str, Any] = {
    "response_class": FileResponse,
    "responses": {200: {"content": {media_type: {} for _, media_type in _EXPORTS.values()}}},
}
Format = Literal["csv", "jcamp"]


@router.post("/files", status_code=201, response_model=ScanPage, openapi_extra=FILE_BODY)
async def import_file(
    request: Request,
    context: TheContext,
    scratch: Scratch,
    operator: OperatorName,
    options: UploadOptions,
    name: Name,
    sample: Name | None = None,
    label: Name | None = None,
    patient: Name | None = None,
    group: Annotated[Name | None, Query(description="The same as `patient`.")] = None,
    reason: Annotated[Name | None, Query(description="Why the file replaces its earlier import.")] = None,
) -> Response:
    """The body is a file that `ramanlive convert` reads, or a zip of such files.

    Each specimen in it becomes a classified scan, of the spectra that were not stored before.
    """
    station = context.station
    if patient and group and id_key(patient) != id_key(group):
        raise InputError("patient and group mean the same: give one of them")

    def store(path: Path) -> list[Document]:
        chunks = read_chunks(path, options, target_as="label", file_name=name)
        said = {"sample": sample, "patient": patient or group, "label": label, "reason": reason}
        return list(map(station.scans.describe, station.imports.upload(chunks, name, operator, **said)))

    async with received(request, scratch, name) as path, context.parsing:
        with suppress(MemoryError):
            return reply({"items": await run_in_threadpool(store, path)}, 201)
    # Outside the handler, whose traceback holds the memory.
    raise HTTPException(
        413, f"the station's PC has too little memory for {name}, and stored none of it: split it"
    )


@router.post(
    "/blind-tests",
    response_model=Metrics | QuantityMetrics,
    responses={200: {"content": {"text/html": {}}}},
    openapi_extra=FILE_BODY,
)
async def run_blind_test(
    request: Request,
    station: TheStation,
    scratch: Scratch,
    operator: OperatorName,
    name: Name = "key.csv",
    model_id: OptionalId = None,
    target: Annotated[Name | None, Query(description="The key's column that holds the class.")] = None,
    allow_same_group_ids: bool = False,
    format: Literal["json", "html"] = "json",
) -> Response:
    """The body is a key: a table of samples, or patients, and their labels. It scores the stored answers."""

    def score(path: Path) -> Response:
        from ramanlive.models import blind_test_html
        from ramanlive.station.specimens.blind_test import score_against_key

        model = station.models.named_or_active(model_id)
        options: dict[str, Any] = {"target": target, "allow_same_group_ids": allow_same_group_ids}
        test = score_against_key(station.store, station.archive, model, path, operator, **options)
        if format == "json":
            return reply(test.metrics.model_dump())
        model_name = station.models.describe(model.id).name
        page = blind_test_html(model.value, test, name=model_name, data=f"the record, with the key {name}")
        return HTMLResponse(page, headers={"Content-Disposition": 'attachment; filename="blind-test.html"'})

    async with received(request, scratch, name) as path:
        return await run_in_threadpool(score, path)


@router.get("/scans/{scan_id}/export", **_DOWNLOAD)
def export_scan(scan_id: Id, station: TheStation, scratch: Scratch, format: Format = "csv") -> Response:
    """Dark-subtracted, calibrated spectra. Saturated points are gaps."""
    scan = station.scans.describe(scan_id)
    name = " ".join(filter(None, (scan["patient"], scan["sample"], f"scan {scan_id}")))
    return _download(scratch, name, format, partial(scan_spectra, station.archive, scan_id))


@router.get("/cohort/export", **_DOWNLOAD)
def export_cohort(station: TheStation, scratch: Scratch, format: Format = "csv") -> Response:
    """Every labelled spectrum once, with its class, patient and specimen, ready for `ramanlive train`."""
    return _download(
        scratch, f"cohort {datetime.now():%Y-%m-%d}", format, partial(cohort_spectra, station.archive)
    )


def _download(scratch: Path, name: str, format: Format, chunks: Callable[[], Iterable[Spectra]]) -> Response:
    ending, media_type = _EXPORTS[format]
    write_export(path := scratch / f"export.{ending}", chunks)
    # What a file's name cannot hold on Windows, or should not begin with.
    name = re.sub(r'[\\/:*?"<>|\s]+', "-", name).lstrip(".-")[-120:]
    return FileResponse(path, media_type=media_type, filename=f"{name}.{ending}")
