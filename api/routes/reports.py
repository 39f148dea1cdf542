"""Pages for people: reports on specimens and models, and a first look at stored spectra."""

import threading
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse
from pydantic import Field

from ramanlive.api.context import Id, OptionalId, TheStation
from ramanlive.api.routes.specimens import SpecimenId
from ramanlive.api.specimen_report import specimen_report
from ramanlive.formats import merge
from ramanlive.spectra import Spectra
from ramanlive.station.errors import NotReady
from ramanlive.station.measurement import KEY_COLUMN
from ramanlive.station.replies import Document
from ramanlive.station.requests import Request
from ramanlive.station.specimens.exports import cohort_spectra, scan_spectra
from ramanlive.station.station import Station
from ramanlive.station.store.diagnoses import diagnosis_documents

router = APIRouter(prefix="/v1", tags=["reports"])

_OFFLINE = "default-src 'none'; style-src 'unsafe-inline'; img-src 'self' data: blob:"
_SPECIMEN_POLICY = f"{_OFFLINE}; script-src 'self'"
# The model's report has inline scripts and text from a model file, so it gets no share in the page's cookie.
_MODEL_POLICY = f"{_OFFLINE}; script-src 'unsafe-inline'; sandbox allow-scripts allow-modals allow-downloads"
_ONE_AT_A_TIME = threading.Lock()  # Each exploration holds all of its spectra in memory.


@router.get("/specimens/report", response_class=HTMLResponse)
def get_specimen_report(
    specimen_id: SpecimenId, station: TheStation, model_id: OptionalId = None
) -> HTMLResponse:
    """One printable page: the verdict on a specimen, its spectra, and what they were measured with."""
    return _specimen_page(station, *station.verdicts.of_specimen(specimen_id, model_id))


@router.get("/verdicts/{verdict_id}/report", response_class=HTMLResponse)
def get_verdict_report(verdict_id: Id, station: TheStation) -> HTMLResponse:
    """The report of a stored verdict as it was issued, also if it is superseded."""
    return _specimen_page(station, *station.verdicts.issued(verdict_id))


def _specimen_page(station: Station, verdict: Document, diagnosis_ids: list[int]) -> HTMLResponse:
    if not (diagnoses := diagnosis_documents(station.store, diagnosis_ids)):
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
    return HTMLResponse(page, headers={"Content-Security-Policy": _MODEL_POLICY})


class ExplorationOptions(Request):
    colour_by: str | None = Field(None, max_length=200, description="A column, or `cluster`.")
    clusters: int | None = Field(None, ge=1, le=30)
    clustering: Literal["ward", "kmeans", "som"] = "kmeans"
    ratio: list[str] = Field([], max_length=12, description="Two shifts, as in `1003/1450`.")


@router.get("/cohort/exploration", response_class=HTMLResponse)
def explore_cohort(station: TheStation, look: Annotated[ExplorationOptions, Query()]) -> HTMLResponse:
    """Means, principal components, outliers and clusters of every labelled spectrum."""
    return _exploration_page(cohort_spectra(station.archive), "Labelled scans", look)


@router.get("/scans/{scan_id}/exploration", response_class=HTMLResponse)
def explore_scan(
    scan_id: Id, station: TheStation, look: Annotated[ExplorationOptions, Query()]
) -> HTMLResponse:
    """The same for one scan. A map also gets its cluster, band-ratio and unmixed images."""
    name = " ".join(filter(None, (station.scans.describe(scan_id)["sample"], f"scan {scan_id}")))
    return _exploration_page(scan_spectra(station.archive, scan_id), name, look)


def _exploration_page(chunks: Iterable[Spectra], title: str, look: ExplorationOptions) -> HTMLResponse:
    from ramanlive.explore import exploration_html, explore

    with _ONE_AT_A_TIME:
        spectra = merge(chunks)
        for name in (KEY_COLUMN, "sample"):
            spectra.columns.pop(name, None)
        if "measured_at" in spectra.columns:
            spectra.columns["date"] = spectra.columns.pop("measured_at").astype("U10")
        found = explore(spectra, clusters=look.clusters, clustering=look.clustering, ratios=look.ratio)
        page = exploration_html(found, title=title, colour_by=look.colour_by)
    return HTMLResponse(page, headers={"Content-Security-Policy": _MODEL_POLICY})
