"""Trays of slides, which run unattended."""

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from ramanlive.api.context import Id, Limit, OperatorName, TheContext, TheStation, Wait, reply
from ramanlive.api.routes.scans import IdempotencyKey
from ramanlive.api.uploads import Scratch, received
from ramanlive.station.replies import Items
from ramanlive.station.replies.microscope import Tray
from ramanlive.station.scans.trays import TrayRequest, Worklist, worklist_from
from ramanlive.station.store.microscope import newest_trays

router = APIRouter(prefix="/v1/trays", tags=["microscope"])

_CSV = {"requestBody": {"required": True, "content": {"text/csv": {"schema": {"type": "string"}}}}}


@router.post("/worklist", openapi_extra=_CSV)
async def read_worklist(request: Request, scratch: Scratch) -> Worklist:
    """Turn a table with the columns sample, x_um and y_um into a tray's `slides`. Nothing starts."""
    async with received(request, scratch, "worklist.csv") as path:
        return await run_in_threadpool(worklist_from, path)


@router.post("", status_code=202, response_model=Tray)
def start_tray(
    body: TrayRequest, station: TheStation, operator: OperatorName, idempotency_key: IdempotencyKey = None
) -> Response:
    """Queue a scan for each slide. One that fails does not end the others, unless a device is at fault."""
    tray_id = station.trays.start(body, operator, idempotency_key)
    return reply(station.trays.describe(tray_id), 202, location=f"/v1/trays/{tray_id}")


@router.get("", response_model=Items[Tray])
def list_trays(station: TheStation, limit: Limit = 10) -> Response:
    """Newest first."""
    return reply({"items": [station.trays.describe(each) for each in newest_trays(station.store, limit)]})


@router.get("/{tray_id}", response_model=Tray)
async def get_tray(tray_id: Id, context: TheContext, wait: Wait = 0) -> Response:
    """With `wait`, the reply comes when the last slide is done, or one needs a person."""
    trays, scans = context.station.trays, context.station.scans
    scan_ids = [scan["id"] for scan in (await run_in_threadpool(trays.describe, tray_id))["items"]]
    await context.until(
        lambda: all(map(scans.has_news, scan_ids)) or bool((now := scans.running) and now.prompt), wait
    )
    return reply(await run_in_threadpool(trays.describe, tray_id))


@router.post("/{tray_id}/abort", response_model=Tray)
def abort_tray(tray_id: Id, station: TheStation, operator: OperatorName) -> Response:
    """Finished slides are kept, and the laser stays armed."""
    station.trays.abort(tray_id, operator)
    return reply(station.trays.describe(tray_id))
