"""Upload, train and activate models."""

from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from ramanlive.api.context import Id, OperatorName, TheContext, TheStation, Wait, reply
from ramanlive.models.kinds import KINDS
from ramanlive.station.errors import NotFound
from ramanlive.station.models.trainer import TrainingRequest
from ramanlive.station.requests import Name

router = APIRouter(prefix="/v1", tags=["models"])

_BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
FILE_BODY: dict[str, Any] = {"requestBody": {"required": True, "content": _BYTES}}


@router.post("/models", status_code=201, openapi_extra=FILE_BODY)
async def upload_model(
    request: Request, station: TheStation, operator: OperatorName, name: Name = "Uploaded model"
) -> Response:
    """The body is the model file. It is checked and kept, but not yet used."""
    model_id = await run_in_threadpool(station.models.add, await request.body(), name, operator)
    return reply(station.models.describe(model_id), 201)


@router.get("/models")
def list_models(station: TheStation) -> Response:
    return reply({"items": station.models.describe_all()})


@router.get("/models/{model_id}")
def get_model(model_id: Id, station: TheStation) -> Response:
    return reply(station.models.describe(model_id))


@router.get("/models/{model_id}/file", response_class=Response, responses={200: {"content": _BYTES}})
def download_model(model_id: Id, station: TheStation) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="model-{model_id}.rlm"'}
    return Response(
        station.store.row("models", model_id)["file"], headers=headers, media_type="application/octet-stream"
    )


@router.get("/models/{model_id}/score-map")
def get_score_map(model_id: Id, station: TheStation) -> Response:
    """The training classes in the plane where a spectrum's `position` lies."""
    return reply(station.archive.model(model_id).value.score_map)


@router.post("/models/{model_id}/activate")
def activate_model(model_id: Id, station: TheStation, operator: OperatorName) -> Response:
    """Takes effect from the next scan. To roll back, activate the status's `model.previous_id`."""
    station.models.activate(model_id, operator)
    return reply(station.models.describe(model_id))


@router.post("/training", status_code=202)
def start_training(body: TrainingRequest, station: TheStation, operator: OperatorName) -> Response:
    """Train on the labelled scans in the background."""
    station.trainer.start(body, operator)
    return reply(station.trainer.describe(), 202)


@router.get("/training")
async def get_training(context: TheContext, wait: Wait = 0) -> Response:
    """Progress of the running training, or the end of the last. With `wait`, the reply comes at its end."""
    trainer = context.station.trainer
    if trainer.describe() is None:
        raise NotFound("no training has run since the service started")
    await context.until(lambda: (trainer.describe() or {})["state"] != "running", wait)
    return reply(trainer.describe())


@router.post("/training/abort")
def abort_training(station: TheStation) -> Response:
    station.trainer.abort()
    return reply(station.trainer.describe())


@router.get("/training/kinds")
async def list_kinds() -> Response:
    """The kinds of model that can learn classes."""
    return reply({"items": [*(name for name, kind in KINDS.items() if not kind.quantitative), "auto"]})


@router.get("/training/data")
def get_training_data(station: TheStation) -> Response:
    """Scans, spectra and patients labelled so far, by class."""
    return reply({"items": station.history.labelled()})
