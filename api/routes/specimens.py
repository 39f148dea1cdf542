"""One verdict for all the spectra of a sample."""

from fastapi import APIRouter, Response

from ramanlive.api.context import OptionalId, TheStation, reply
from ramanlive.station.replies.diagnoses import Verdict
from ramanlive.station.requests import Name
from ramanlive.station.store.diagnoses import judge_specimen

router = APIRouter(prefix="/v1/specimens", tags=["diagnoses"])


@router.get("", response_model=Verdict)
def get_verdict(sample: Name, station: TheStation, model_id: OptionalId = None) -> Response:
    """`inconclusive` when too few spectra were answered, or they disagree."""
    return reply(judge_specimen(station.store, sample, model_id))
