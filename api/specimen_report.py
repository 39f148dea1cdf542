"""The one-page report on a specimen. Every list in it is capped, so that it stays one page."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from statistics import fmean, stdev
from typing import TYPE_CHECKING

import numpy as np

from ramanlive import __version__
from ramanlive.station.replies import Document
from ramanlive.station.station import Station
from ramanlive.station.store.diagnoses import inspect_diagnosis

if TYPE_CHECKING:
    from jinja2 import Template

LISTED_SPECTRA = 10
CHART_WIDTH, CHART_HEIGHT = 680, 130


@dataclass(frozen=True)
class Chart:
    """The points of SVG polylines, and the x position of each labelled Raman shift."""

    lines: list[str]
    ticks: dict[int, float]
    width: int = CHART_WIDTH
    height: int = CHART_HEIGHT


def specimen_report(station: Station, verdict: Document, diagnoses: list[Document]) -> str:
    answered = [each for each in diagnoses if each["outcome"] == "classified"]
    model_id = verdict["model_id"]
    values = [each["quantity"]["value"] for each in answered if each.get("quantity")]
    calibration_ids = sorted({each["calibration_id"] for each in diagnoses} - {None})
    return _template().render(
        sample=verdict["sample"],
        verdict=verdict,
        quantity=values and {"mean": fmean(values), "spread": stdev(values) if len(values) > 1 else None},
        total=len(diagnoses),
        answered=len(answered),
        listed=diagnoses[-LISTED_SPECTRA:],
        first_at=verdict["measured_from"],
        refusals=Counter(reason["code"] for each in diagnoses for reason in each["reasons"]),
        operators=sorted({each["operator"] for each in diagnoses}),
        chart=_chart([inspect_diagnosis(station.archive, each["id"]) for each in answered[-LISTED_SPECTRA:]]),
        model=model_id and station.models.describe(model_id),
        calibration=calibration_ids and station.calibrations.describe(calibration_ids[-1]),
        calibration_count=len(calibration_ids),
        devices=station.history.raw_record(diagnoses[-1]["id"])["devices"],
        printed_at=datetime.now().astimezone().isoformat(),
        software=__version__,
    )


def _chart(inspections: list[Document]) -> Chart | None:
    if not inspections:
        return None
    shift_cm1 = inspections[0]["processed_cm1"]
    rows = np.array([inspection["processed"] for inspection in inspections])
    extent_cm1 = shift_cm1[[0, -1]]
    x = np.asarray(np.interp(shift_cm1, extent_cm1, (0, CHART_WIDTH)))
    heights = np.interp(rows, (rows.min(), rows.max()), (CHART_HEIGHT - 4, 4))
    step_cm1 = next((step for step in (10, 50, 100, 200, 500) if np.ptp(extent_cm1) / step <= 10), 1000)
    shifts_cm1 = range(int(np.ceil(extent_cm1[0] / step_cm1)) * step_cm1, int(extent_cm1[1]) + 1, step_cm1)
    return Chart(
        [" ".join(f"{across:.1f},{down:.1f}" for across, down in zip(x, y, strict=True)) for y in heights],
        {shift: float(np.interp(shift, extent_cm1, (0, CHART_WIDTH))) for shift in shifts_cm1},
    )


def _local_time(iso: str) -> str:
    return f"{datetime.fromisoformat(iso).astimezone():%Y-%m-%d %H:%M}"


def _probability(share: float) -> str:
    """Rounding must not turn a likely answer into a certain one."""
    return ">99%" if share > 0.99 else "<1%" if share < 0.01 else f"{share:.0%}"


@cache
def _template() -> "Template":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("ramanlive.api"), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {
        "local_time": _local_time,
        "probability": _probability,
        "percent": "{:.0%}".format,
    }
    return environment.get_template("specimen.html")
