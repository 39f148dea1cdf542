"""What a request makes the bench do: one procedure for each kind of request."""

import itertools
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

import numpy as np

from ramanlive.errors import InputError
from ramanlive.station.bench.bench import Bench
from ramanlive.station.bench.exposure import signal_height
from ramanlive.station.errors import NotReady
from ramanlive.station.measurement import Measurement, as_spectra
from ramanlive.station.microscope.cells import CellSearch
from ramanlive.station.microscope.itinerary import Itinerary
from ramanlive.station.microscope.maps import AdaptiveMap
from ramanlive.station.microscope.microscope import Microscope, refresh_view
from ramanlive.station.replies.bench import LiveFrame
from ramanlive.station.requests import Acquisition, FocusRequest, LiveRequest, ScanRequest
from ramanlive.station.scans.findings import Findings
from ramanlive.station.scans.intake import Intake
from ramanlive.station.scans.queue import OpenScan
from ramanlive.station.scans.until_sure import StoppingRule, earlier_diagnoses, fewest_spectra
from ramanlive.station.store.microscope import cells_measured

UNWATCHED_LIVE_VIEW_S = 10.0

Asked = TypeVar("Asked")
Exposing = TypeVar("Exposing", bound=Acquisition | LiveRequest | FocusRequest)


@dataclass(frozen=True)
class Procedure(ABC, Generic[Asked]):
    request: Asked
    bench: Bench
    intake: Intake
    # Whether a person may move the stage and the focus meanwhile.
    allows_moves: ClassVar[bool] = False

    @abstractmethod
    def admit(self) -> None:
        """Raise if it could not be carried out. Runs when the request is queued, and again at its turn."""

    @abstractmethod
    def run(self, scan: OpenScan) -> None:
        """On the scan worker, which turns the laser off afterwards and records how the scan ended."""


class ExposingProcedure(Procedure[Exposing]):
    """One that takes frames, with the laser on if it is `lit`."""

    lit: ClassVar[bool] = True

    def admit(self) -> None:
        if self.request.exposure_s != "auto":
            self.bench.detector.check_exposure(self.request.exposure_s)
        if guard := self.bench.guard:
            (guard.require_armed if self.lit else guard.require_known)()


def diagnose_all(
    intake: Intake,
    scan: OpenScan,
    request: ScanRequest,
    batches: Iterable[Sequence[Measurement]],
    on_end: Callable[[], None] = lambda: None,
) -> None:
    """Diagnose and store the batches: all of them, or with `until_sure` as many as the verdict needs."""
    model, rule = intake.models.active, None
    if request.until_sure and model:
        earlier = earlier_diagnoses(intake.store, scan.id, model.id)
        rule = StoppingRule(model.value, request.total, earlier, fewest_spectra(request, model.value))
    intake.feed(scan, rule.limit(batches) if rule else batches, model, on_end=on_end)
    if rule:
        scan.result = scan.result | {"settled": rule.settled}


def itinerary_for(request: ScanRequest) -> type[Itinerary]:
    return (
        CellSearch if request.cells else AdaptiveMap if request.grid and request.grid.adaptive else Itinerary
    )


class SampleScan(ExposingProcedure[ScanRequest]):
    def admit(self) -> None:
        request, limit_s = self.request, self.bench.settings.max_emission_s
        itinerary_for(request).admit(request, self.bench)
        if request.grid and request.grid.adaptive and self.intake.models.active is None:
            raise NotReady("an adaptive map chooses its points by their class: activate a model first")
        if self.bench.guard and request.exposure_s != "auto":
            planned_s = (request.exposure_s * request.accumulations + (request.bleach_s or 0)) * request.total
            if planned_s > limit_s:
                raise InputError(
                    f"this scan needs {planned_s:g} s of laser light, and one scan may use {limit_s:g} s: "
                    "split it, or set max_emission_s higher in station.toml"
                )
        super().admit()

    def run(self, scan: OpenScan) -> None:
        request, model = self.request, self.intake.models.active
        with closing(Findings(scan, self.intake.recorder, self.bench.view)) as findings:
            itinerary = itinerary_for(request)(
                request,
                Microscope(self.bench, scan.cancel),
                model and model.value,
                findings.keep_picture,
                findings.note,
                cells_measured(self.intake.store, scan.id) if request.cells else [],
            )
            one_by_one = ([measurement] for measurement in self.measurements(scan, itinerary))
            diagnose_all(self.intake, scan, request, one_by_one, on_end=self.bench.laser.release)

    def measurements(self, scan: OpenScan, itinerary: Itinerary) -> Iterator[Measurement]:
        bench, request, setup, exposure_s = self.bench, self.request, self.bench.setup(), None
        was_calibrated = bench.calibration.refusal is None
        for position in itinerary.places():
            if request.bleach_s:
                bench.detector.bleach(request.bleach_s, scan.cancel)
            for _ in range(request.count):
                if bench.devices.simulator:
                    bench.devices.simulator.next_cell()
                exposure_s = exposure_s or bench.detector.choose_exposure(request, scan.cancel)
                measurement = bench.measure_sample(setup, request, exposure_s, scan.cancel)
                # Such refusals count for nothing, so the first part would pass for the whole slide.
                lapse = measurement.refusal
                if position and was_calibrated and lapse and lapse.code == "uncalibrated":
                    raise NotReady(lapse.message)
                if position:
                    measurement.details |= {"x_um": position[0], "y_um": position[1]}
                itinerary.add(measurement)
                yield measurement


class LiveView(ExposingProcedure[LiveRequest]):
    """Frames for focusing, which are not stored. It gives way to any scan, and ends when nobody looks."""

    allows_moves = True

    def run(self, scan: OpenScan) -> None:
        bench, setup = self.bench, self.bench.setup()
        bench.live_watched_at = time.monotonic()
        for number in itertools.count(bench.live_frame.number + 1):
            if self.intake.scans.queued or time.monotonic() - bench.live_watched_at > UNWATCHED_LIVE_VIEW_S:
                return
            frame = bench.detector.frame(self.request.exposure_s, scan.cancel)
            counts, wavenumber = np.asarray(frame.counts, dtype=np.float64), bench.calibration.wavenumber
            spectra = as_spectra([Measurement(setup=setup, frames=counts[None], wavenumber=wavenumber)])
            bench.live_frame = LiveFrame(
                number=number,
                axis=spectra.axis.tolist(),
                axis_unit=spectra.axis_unit,
                counts=spectra.intensity[0].tolist(),
                signal_counts=signal_height(counts),
                saturated=bool(frame.saturated.any()),
            )
            bench.changes.announce()
            refresh_view(bench)
