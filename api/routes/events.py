"""The event stream. It reads from the store at the client's own pace, so a slow client costs nothing."""

import time
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Request
from fastapi.responses import StreamingResponse
from fastapi.sse import KEEPALIVE_COMMENT, EventSourceResponse, format_sse_event

from ramanlive.api.context import Context, OptionalId, TheContext
from ramanlive.api.limits import MAX_OPEN_STREAMS
from ramanlive.station.errors import Busy
from ramanlive.station.store.audit import to_json

router = APIRouter(tags=["diagnoses"])

PAGE = 200
STATUS_EVERY_S = 0.1
KEEP_ALIVE_S = 10


async def _stream_slot(context: TheContext) -> AsyncIterator[None]:
    if context.open_streams >= MAX_OPEN_STREAMS:
        raise Busy(f"{MAX_OPEN_STREAMS} event streams are already open: close one, or poll /v1/diagnoses")
    context.open_streams += 1
    try:
        yield
    finally:
        context.open_streams -= 1


@router.get(
    "/v1/events",
    response_class=StreamingResponse,
    responses={200: {"content": {EventSourceResponse.media_type: {}}}},
    dependencies=[Depends(_stream_slot)],
)
async def stream_events(
    request: Request,
    context: TheContext,
    after: OptionalId = None,
    last_event_id: Annotated[int | None, Header(ge=0, lt=2**53)] = None,
) -> EventSourceResponse:
    """`diagnosis` events carry their id, and resume after `Last-Event-ID` or `after`; else they start now.

    `verdict`, `scan` and `status` events are not replayed. A `status` opens every stream.
    """
    start = after if last_event_id is None else last_event_id
    if start is None:
        start = context.station.history.last_diagnosis_id()
    context.station.store.check_cursor("diagnoses", start)
    return EventSourceResponse(_events(context, start, request.state.token))


async def _events(context: Context, after: int, token: str) -> AsyncIterator[bytes]:
    station = context.station
    notice_number, _ = station.scans.notices(None)
    verdict_id = station.store.last_id("verdicts")
    status, status_at, sent_at = "", 0.0, time.monotonic()
    while not station.closing.is_set() and station.tokens.identify(token):
        seen = station.changes.count
        # These are read first, so that a scan's end or a verdict never overtakes its diagnoses.
        newest_notice, notices = station.scans.notices(notice_number)
        verdicts = station.verdicts.after(verdict_id, PAGE)
        documents = station.history.diagnoses(after, PAGE)
        events = [
            format_sse_event(event="diagnosis", id=str(each), data_str=text)
            for each, text in documents.items()
        ]
        after = max(documents, default=after)
        if caught_up := len(documents) < PAGE:
            events += [format_sse_event(event="scan", data_str=to_json(notice)) for notice in notices]
            events += [format_sse_event(event="verdict", data_str=to_json(verdict)) for verdict in verdicts]
            notice_number, verdict_id = newest_notice, verdicts[-1]["id"] if verdicts else verdict_id
            caught_up = len(verdicts) < PAGE
        if status_due := time.monotonic() - status_at >= STATUS_EVERY_S:
            earlier, status, status_at = status, station.status().model_dump_json(), time.monotonic()
            if status != earlier:
                events.insert(
                    len(events) if earlier else 0, format_sse_event(event="status", data_str=status)
                )
        if events or time.monotonic() - sent_at > KEEP_ALIVE_S:
            sent_at = time.monotonic()
            yield b"".join(events) or KEEPALIVE_COMMENT
        await context.changed_since(seen if caught_up else -1, 1 if status_due else STATUS_EVERY_S)
