"""Watch the model in use: control samples, alarms, and scores on the station's own scans."""

from fastapi import APIRouter, Response

from ramanlive.api.context import Id, TheStation
from ramanlive.api.routes.scans import QUEUED, Queue
from ramanlive.station.errors import NotReady
from ramanlive.station.monitoring.scores import compare, live_score
from ramanlive.station.replies.monitoring import Comparison, LiveScore, Monitoring
from ramanlive.station.requests import ControlRequest

router = APIRouter(prefix="/v1", tags=["monitoring"])


@router.post("/controls", **QUEUED)
def run_control(body: ControlRequest, queue: Queue) -> Response:
    """Measure a control sample, for its chart. To discard a run, withdraw its scan."""
    return queue(body)


@router.get("/monitoring")
def get_monitoring(station: TheStation) -> Monitoring:
    """Each control's chart, how recent specimens compare with the training set, and the alarms from both."""
    return station.monitor.look()


@router.get("/models/{model_id}/score")
def get_live_score(model_id: Id, station: TheStation) -> LiveScore:
    """A blind test on the newest labelled scans whose spectra and patients the model was not trained on."""
    return live_score(station.archive, station.archive.model(model_id))


@router.get("/models/{model_id}/comparison")
def compare_with_active_model(model_id: Id, station: TheStation) -> Comparison:
    """Both models' scores on the same stored scans, and the specimens whose verdict would change."""
    candidate = station.archive.model(model_id)
    if (active := station.models.active) is None:
        raise NotReady("no model is active to compare it with")
    return compare(station.archive, active, candidate)
