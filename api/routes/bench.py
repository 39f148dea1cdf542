"""The state of the bench, its laser, and the live view."""

import asyncio
import time

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from ramanlive.acquisition.checks import in_background
from ramanlive.api.context import After, OperatorName, TheContext, TheStation, Wait
from ramanlive.api.problems import Problem, problem
from ramanlive.api.routes.scans import QUEUED, Queue
from ramanlive.station import requests
from ramanlive.station.errors import NotReady
from ramanlive.station.replies.bench import Health, LiveFrame, Status
from ramanlive.station.settings import Positive

router = APIRouter(prefix="/v1", tags=["bench"])


class Arming(requests.Request):
    power_mw: Positive


class Placing(requests.Request):
    sample: requests.Name


@router.get(
    "/health", response_model=Health, responses={503: {"model": Problem}}, openapi_extra={"security": []}
)
async def health(station: TheStation) -> Health | Response:
    """200 once the devices answer and the record can be written. It needs no token, and gives no cause.

    Whether the next scan will give a diagnosis is the status's `readiness`.
    """
    if station.not_ready_reason():
        return problem(503, "not ready to scan: see /v1/status")
    return Health()


@router.get("/status")
async def get_status(station: TheStation) -> Status:
    """Devices, laser, detector temperature, calibration, model, queue and training."""
    return station.status()


@router.post("/laser/arm")
def arm_laser(body: Arming, station: TheStation, operator: OperatorName) -> Status:
    """Allow scans to emit at this power, until a stop, a fault, a time-out or a restart."""
    station.arm(body.power_mw, operator)
    return station.status()


@router.post("/stop")
async def stop(station: TheStation, operator: OperatorName) -> Status:
    """Cut and disarm the laser, halt the stage, and abort every scan."""
    # A thread of its own: the shared ones may all be busy.
    await asyncio.wrap_future(in_background(lambda: station.halt(f"stopped by {operator}", operator)))
    await run_in_threadpool(station.scans.drop_interrupted)
    return station.status()


@router.post("/live", **QUEUED)
def start_live_view(body: requests.LiveRequest, queue: Queue) -> Response:
    """Frames for focusing. It ends on abort, when a scan is queued, or after 10 s without a reader."""
    return queue(body)


@router.get("/live")
async def get_live_frame(
    request: Request, context: TheContext, after: After = 0, wait: Wait = 0
) -> LiveFrame:
    """The newest frame of the live view. With `wait`, one whose `number` is not `after`."""
    if (bench := context.station.bench) is None:
        raise NotReady("a live view needs a spectrometer")
    # Reading keeps the laser on, which a read-only client must not be able to do.
    if not request.state.operator.read_only:
        bench.live_watched_at = time.monotonic()
    await context.until(lambda: bench.live_frame.number != after, wait)
    return bench.live_frame


@router.post("/simulator")
def place_sample(body: Placing, station: TheStation) -> Status:
    """Put one of the status's `simulator.choices` under the simulated objective."""
    if station.devices.simulator is None:
        raise NotReady("this bench is not the sim: one")
    station.devices.simulator.place(body.sample)
    station.changes.announce()
    return station.status()
