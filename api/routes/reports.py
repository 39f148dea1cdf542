"""Reports for people, as HTML."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from ramanlive.api.context import Id, OptionalId, TheStation
from ramanlive.api.specimen_report import specimen_report
from ramanlive.station.requests import Name

router = APIRouter(prefix="/v1", tags=["reports"])

_OFFLINE = "default-src 'none'; style-src 'unsafe-inline'; img-src 'self' data: blob:"
_SPECIMEN_POLICY = f"{_OFFLINE}; script-src 'self'"
# The model's report has inline scripts and text from a model file, so it gets no share in the page's cookie.
_MODEL_POLICY = f"{_OFFLINE}; script-src 'unsafe-inline'; sandbox allow-scripts allow-modals allow-downloads"


@router.get("/specimens/report", response_class=HTMLResponse)
def get_specimen_report(sample: Name, station: TheStation, model_id: OptionalId = None) -> HTMLResponse:
    """One printable page: the verdict on a sample, its spectra, and what they were measured with."""
    page = specimen_report(station, sample, model_id)
    return HTMLResponse(page, headers={"Content-Security-Policy": _SPECIMEN_POLICY})


@router.get("/models/{model_id}/report", response_class=HTMLResponse)
def get_model_report(model_id: Id, station: TheStation) -> HTMLResponse:
    """The validation report, as `ramanlive train --report` writes it."""
    from ramanlive.models.report.page import report_html

    page = report_html(station.archive.model(model_id).value)
    return HTMLResponse(page, headers={"Content-Security-Policy": _MODEL_POLICY})
