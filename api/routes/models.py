"""Upload, train and activate models."""

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from ramanlive.api.context import Id, OperatorName, TheContext, TheStation, Wait
from ramanlive.api.specimen_plots import class_legend
from ramanlive.api.uploads import BYTES, FILE_BODY
from ramanlive.models.kinds import KINDS
from ramanlive.station.errors import NotFound
from ramanlive.station.models.trainer import TrainingRequest
from ramanlive.station.replies import Items
from ramanlive.station.replies.models import LabelledClass, Legend, ModelEntry, ScoreMap, Training
from ramanlive.station.requests import Name
from ramanlive.station.store.cohort import labelled_classes

router = APIRouter(prefix="/v1", tags=["models"])


@router.post("/models", status_code=201, openapi_extra=FILE_BODY)
async def upload_model(
    request: Request, station: TheStation, operator: OperatorName, name: Name = "Uploaded model"
) -> ModelEntry:
    """The body is the model file. It is checked and kept, but not yet used."""
    return await run_in_threadpool(station.models.receive, await request.body(), name, operator)


@router.get("/models")
def list_models(station: TheStation) -> Items[ModelEntry]:
    return Items(items=station.models.describe_all())


@router.get("/models/{model_id}")
def get_model(model_id: Id, station: TheStation) -> ModelEntry:
    return station.models.describe(model_id)


@router.get("/models/{model_id}/file", response_class=Response, responses={200: {"content": BYTES}})
def download_model(model_id: Id, station: TheStation) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="model-{model_id}.rlm"'}
    return Response(
        station.models.table.file(model_id), headers=headers, media_type="application/octet-stream"
    )


@router.get("/models/{model_id}/legend")
def get_legend(model_id: Id, station: TheStation) -> Legend:
    """Its classes, in the order and the colours of the page and the specimen report."""
    return class_legend(station.models.describe(model_id).info)


@router.get("/models/{model_id}/score-map")
def get_score_map(model_id: Id, station: TheStation) -> ScoreMap:
    """The training classes in the plane where a spectrum's `position` lies."""
    return ScoreMap(**station.archive.model(model_id).value.score_map)


@router.post("/models/{model_id}/activate")
def activate_model(model_id: Id, station: TheStation, operator: OperatorName) -> ModelEntry:
    """Takes effect from the next scan. To roll back, activate the status's `model.previous_id`."""
    station.models.activate(model_id, operator)
    return station.models.describe(model_id)


@router.post("/training", status_code=202)
def start_training(body: TrainingRequest, station: TheStation, operator: OperatorName) -> Training:
    """Train on the labelled scans in the background."""
    return station.trainer.start(body, operator)


@router.get("/training")
async def get_training(context: TheContext, wait: Wait = 0) -> Training:
    """Progress of the running training, or the end of the last. With `wait`, the reply comes at its end."""
    trainer = context.station.trainer
    await context.until(lambda: not trainer.running, wait)
    if trainer.training is None:
        raise NotFound("no training has run since the service started")
    return trainer.training


@router.post("/training/abort")
def abort_training(station: TheStation) -> Training | None:
    station.trainer.abort()
    return station.trainer.training


@router.get("/training/kinds")
async def list_kinds() -> Items[str]:
    """The kinds of model that can learn classes."""
    return Items(items=[*(name for name, kind in KINDS.items() if not kind.quantitative), "auto"])


@router.get("/training/data")
def get_training_data(station: TheStation) -> Items[LabelledClass]:
    """Scans, spectra and patients labelled so far, by class."""
    return Items[LabelledClass](items=labelled_classes(station.store))
