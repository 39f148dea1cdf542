"""A first look at stored spectra, as `ramanlive explore` gives for a file."""

import threading
from collections.abc import Iterable
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, ConfigDict, Field

from ramanlive.api.context import Id, TheStation
from ramanlive.api.routes.reports import MODEL_POLICY
from ramanlive.formats import merge
from ramanlive.spectra import Spectra
from ramanlive.station.measurement import KEY_COLUMN
from ramanlive.station.specimens.exports import cohort_spectra, scan_spectra

router = APIRouter(prefix="/v1", tags=["reports"])

_ONE_AT_A_TIME = threading.Lock()  # Each holds all of its spectra in memory.


class Look(BaseModel):
    model_config = ConfigDict(extra="forbid")

    colour_by: str | None = Field(None, max_length=200, description="A column, or `cluster`.")
    clusters: int | None = Field(None, ge=1, le=30)
    clustering: Literal["ward", "kmeans", "som"] = "kmeans"
    ratio: list[str] = Field([], max_length=12, description="Two shifts, as in `1003/1450`.")


@router.get("/cohort/exploration", response_class=HTMLResponse)
def explore_cohort(station: TheStation, look: Annotated[Look, Query()]) -> HTMLResponse:
    """Means, principal components, outliers and clusters of every labelled spectrum."""
    return _page(cohort_spectra(station.archive), "Labelled scans", look)


@router.get("/scans/{scan_id}/exploration", response_class=HTMLResponse)
def explore_scan(scan_id: Id, station: TheStation, look: Annotated[Look, Query()]) -> HTMLResponse:
    """The same for one scan. A map also gets its cluster, band-ratio and unmixed images."""
    name = " ".join(filter(None, (station.scans.describe(scan_id)["sample"], f"scan {scan_id}")))
    return _page(scan_spectra(station.archive, scan_id), name, look)


def _page(chunks: Iterable[Spectra], title: str, look: Look) -> HTMLResponse:
    from ramanlive.explore import exploration_html, explore

    with _ONE_AT_A_TIME:
        spectra = merge(chunks)
        for name in (KEY_COLUMN, "sample"):
            spectra.columns.pop(name, None)
        if "measured_at" in spectra.columns:
            spectra.columns["date"] = spectra.columns.pop("measured_at").astype("U10")
        found = explore(spectra, clusters=look.clusters, clustering=look.clustering, ratios=look.ratio)
        page = exploration_html(found, title=title, colour_by=look.colour_by)
    return HTMLResponse(page, headers={"Content-Security-Policy": MODEL_POLICY})
