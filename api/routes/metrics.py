"""The station in Prometheus's text format. No metric holds the name of a sample, patient or class."""

import shutil
from collections.abc import Iterator
from datetime import datetime

from fastapi import APIRouter, Request, Response
from prometheus_client import CollectorRegistry, Counter, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from ramanlive.station.replies import Document
from ramanlive.station.station import Station

router = APIRouter(tags=["bench"])

# What generate_latest writes by default.
_CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


class Exporter(Collector):
    """Counters run from the start of the service. Gauges are read at each scrape."""

    def __init__(self, station: Station) -> None:
        self._station = station
        self.registry = registry = CollectorRegistry()
        self._diagnoses = Counter("ramanlive_diagnoses", "Diagnoses stored.", ["outcome"], registry=registry)
        self._refusals = Counter("ramanlive_refusals", "Reasons of refusals.", ["code"], registry=registry)
        for outcome in ("classified", "refused"):
            self._diagnoses.labels(outcome)
        ProcessCollector(registry=registry)
        registry.register(self)
        station.recorder.listeners.append(self._count)

    def _count(self, documents: list[Document]) -> None:
        for document in documents:
            self._diagnoses.labels(document["outcome"]).inc()
            for reason in document["reasons"]:
                self._refusals.labels(reason["code"]).inc()

    def collect(self) -> Iterator[GaugeMetricFamily]:
        """What the station does not have, or does not know, is left out."""
        status = self._station.status().model_dump()
        laser, calibration, model = (status[part] or {} for part in ("laser", "calibration", "model"))
        gauges = {
            "ready": ("1 while the health check passes.", status["obstacle"] is None),
            "scans_queued": ("Scans that wait.", status["queued"]),
            "scans_running": ("1 while the bench measures.", status["running"] is not None),
            "laser_armed": ("1 if scans may emit.", laser.get("armed")),
            "laser_emitting": ("1 if the laser is on.", {"on": 1, "off": 0}.get(laser.get("emission", ""))),
            "detector_temperature_celsius": ("As last read.", status["temperature_c"]),
            "calibration_valid": (
                "0 if missing, expired or drifted.",
                calibration["state"] == "valid" if calibration else None,
            ),
            "calibration_timestamp_seconds": (
                "When the calibration in force was measured.",
                calibration.get("at") and datetime.fromisoformat(calibration["at"]).timestamp(),
            ),
            "model_id": ("The active model.", model.get("id")),
            "disk_free_bytes": ("Left for the record.", shutil.disk_usage(self._station.store.folder).free),
        }
        for name, (description, value) in gauges.items():
            if value is not None:
                yield GaugeMetricFamily(f"ramanlive_{name}", description, value)
        connected = GaugeMetricFamily("ramanlive_device_connected", "1 if it answers.", labels=["role"])
        for role, device in status["devices"].items():
            connected.add_metric([role], device["connected"])
        yield connected


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def get_metrics(request: Request) -> Response:
    """For Prometheus. A read-only token is enough."""
    return Response(generate_latest(request.app.state.metrics.registry), media_type=_CONTENT_TYPE)
