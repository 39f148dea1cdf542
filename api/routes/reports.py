"""Reports for people, as HTML."""

from datetime import datetime

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from ramanlive.api.context import Id, OptionalId, TheStation
from ramanlive.api.routes.specimens import SpecimenId
from ramanlive.api.specimen_report import specimen_report
from ramanlive.station.errors import NotReady
from ramanlive.station.replies import Document
from ramanlive.station.station import Station

router = APIRouter(prefix="/v1", tags=["reports"])

_OFFLINE = "default-src 'none'; style-src 'unsafe-inline'; img-src 'self' data: blob:"
_SPECIMEN_POLICY = f"{_OFFLINE}; script-src 'self'"
# The model's report has inline scripts and text from a model file, so it gets no share in the page's cookie.
MODEL_POLICY = f"{_OFFLINE}; script-src 'unsafe-inline'; sandbox allow-scripts allow-modals allow-downloads"


@router.get("/specimens/report", response_class=HTMLResponse)
def get_specimen_report(
    specimen_id: SpecimenId, station: TheStation, model_id: OptionalId = None
) -> HTMLResponse:
    """One printable page: the verdict on a specimen, its spectra, and what they were measured with."""
    return _specimen_page(station, *station.verdicts.with_diagnoses(specimen_id, model_id))


@router.get("/verdicts/{verdict_id}/report", response_class=HTMLResponse)
def get_verdict_report(verdict_id: Id, station: TheStation) -> HTMLResponse:
    """The report of a stored verdict as it was issued, also if it is superseded."""
    station.verdicts.catch_up()
    return _specimen_page(station, *station.verdicts.issued_with_diagnoses(verdict_id))


def _specimen_page(station: Station, verdict: Document, diagnoses: list[Document]) -> HTMLResponse:
    if not diagnoses:
        why = " ".join(reason["message"] for reason in verdict["reasons"])
        raise NotReady(f"this verdict rests on no spectra, so it has no report. {why}".strip())
    page = specimen_report(station, verdict, diagnoses)
    return HTMLResponse(page, headers={"Content-Security-Policy": _SPECIMEN_POLICY})


@router.get("/models/{model_id}/report", response_class=HTMLResponse)
def get_model_report(model_id: Id, station: TheStation) -> HTMLResponse:
    """The validation report, as `ramanlive train --report` writes it."""
    from ramanlive.models.report.page import report_html

    entry = station.models.describe(model_id)
    added = datetime.fromisoformat(entry.at).astimezone().date()
    page = report_html(station.archive.model(model_id).value, name=entry.name, added=added)
    return HTMLResponse(page, headers={"Content-Security-Policy": MODEL_POLICY})
