"""The one-page report on a specimen. Every list in it is capped, so that it stays one page."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cache
from typing import TYPE_CHECKING

from ramanlive import __version__
from ramanlive.api.specimen_plots import class_legend, class_map, spectra_chart
from ramanlive.station.replies import Document
from ramanlive.station.station import Station
from ramanlive.station.store.calibrations import failures_around
from ramanlive.station.store.diagnoses import inspect_diagnosis

if TYPE_CHECKING:
    from jinja2 import Template

LISTED_SPECTRA, LISTED_SCANS = 6, 50


def specimen_report(station: Station, verdict: Document, diagnoses: list[Document]) -> str:
    """`diagnoses` are those that the verdict rests on."""
    model = station.models.describe(verdict["model_id"]) if verdict["model_id"] else None
    legend = class_legend(model.info if model else {})
    answered = [each for each in diagnoses if each["outcome"] == "classified"]
    listed = _most_telling(answered, legend.classes if legend.ordered else [])
    colours = dict(zip(legend.classes, legend.colours, strict=True))
    last_of_scans = list({each["scan_id"]: each["id"] for each in diagnoses}.values())[-LISTED_SCANS:]
    records = list(map(station.history.raw_record, last_of_scans))
    calibration_ids = sorted({each["calibration_id"] for each in diagnoses} - {None})
    calibrations = list(map(station.calibrations.describe, calibration_ids))
    failures = []
    if any(each["source"] == "spectrometer" for each in diagnoses):
        day_before = (datetime.fromisoformat(verdict["measured_from"]) - timedelta(days=1)).isoformat()
        since = calibrations[0].at if calibrations else day_before
        failures = failures_around(station.store, since, verdict["measured_until"])
    inspections = [inspect_diagnosis(station.archive, each["id"]) for each in listed]
    return _template().render(
        verdict=verdict,
        ordered=legend.ordered,
        colours=colours,
        refused=sum(verdict["refusals"].values()),
        listed=listed,
        chart=spectra_chart(inspections, [colours.get(each["label"]) for each in listed]),
        map=class_map(diagnoses, colours),
        operators=sorted({each["operator"] for each in diagnoses}),
        settings=[text for text, _ in Counter(map(_settings, records)).most_common() if text],
        devices=records[-1]["devices"],
        model=model,
        calibrations=calibrations,
        failures=failures,
        printed_at=datetime.now().astimezone().isoformat(),
        software=__version__,
    )


def _most_telling(answered: list[Document], severity: Sequence[str]) -> list[Document]:
    """The most severe spectra. Without an order, the clearest of each class in turn, or the highest."""
    if not answered or answered[0].get("quantity"):
        return sorted(answered, key=lambda each: -each["quantity"]["value"])[:LISTED_SPECTRA]
    if severity:

        def mean_level(each: Document) -> float:
            return float(sum(level * each["probabilities"][name] for level, name in enumerate(severity)))

        return sorted(answered, key=mean_level, reverse=True)[:LISTED_SPECTRA]
    clearest = sorted(answered, key=lambda each: -each["probabilities"][each["label"]])
    seen, turns = Counter[str](), {}
    for each in clearest:
        turns[each["id"]] = seen[each["label"]]
        seen[each["label"]] += 1
    return sorted(clearest, key=lambda each: turns[each["id"]])[:LISTED_SPECTRA]


def _settings(record: Document) -> str:
    details = record["settings"] | {"accumulations": len(record["settings"].get("frame_ids", ())) or None}
    words = {"exposure_s": "{:.3g} s", "accumulations": "{:g} accumulations", "power_mw": "{:.3g} mW"}
    return ", ".join(
        form.format(details[name])
        for name, form in words.items()
        if isinstance(details.get(name), int | float)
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
