"""What a request makes the bench do: one procedure for each kind of request."""

import itertools
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

import numpy as np

from ramanlive.errors import InputError
from ramanlive.station.bench.bench import Bench
from ramanlive.station.bench.exposure import signal_height
from ramanlive.station.measurement import Measurement, as_spectra
from ramanlive.station.replies.bench import LiveFrame
from ramanlive.station.requests import Acquisition, LiveRequest, ScanRequest
from ramanlive.station.scans.intake import Intake
from ramanlive.station.scans.queue import Scan
from ramanlive.station.scans.until_sure import StoppingRule

UNWATCHED_LIVE_VIEW_S = 10.0

Asked = TypeVar("Asked")
Exposing = TypeVar("Exposing", bound=Acquisition | LiveRequest)


@dataclass(frozen=True)
class Procedure(ABC, Generic[Asked]):
    request: Asked
    bench: Bench
    intake: Intake

    @abstractmethod
    def admit(self) -> None:
        """Raise if it could not be carried out. Runs when the request is queued, and again at its turn."""

    @abstractmethod
    def run(self, scan: Scan) -> None:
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
    scan: Scan,
    request: ScanRequest,
    batches: Iterable[Sequence[Measurement]],
    on_end: Callable[[], None] = lambda: None,
) -> None:
    """Diagnose and store the batches: all of them, or with `until_sure` as many as the verdict needs."""
    model, rule = intake.models.active, None
    if request.until_sure and model:
        rule = StoppingRule(model.value, request.total)
    intake.feed(scan, rule.limit(batches) if rule else batches, model, on_end=on_end)
    if rule:
        scan.result = scan.result | {"settled": rule.settled}


class SampleScan(ExposingProcedure[ScanRequest]):
    def admit(self) -> None:
        request, limit_s = self.request, self.bench.settings.max_emission_s
        for position in request.extremes():
            self.bench.check_travel(*position)
        if self.bench.guard and request.exposure_s != "auto":
            planned_s = request.exposure_s * request.accumulations * request.total
            if planned_s > limit_s:
                raise InputError(
                    f"this scan needs {planned_s:g} s of laser light, and one scan may use {limit_s:g} s: "
                    "split it, or set max_emission_s higher in station.toml"
                )
        super().admit()

    def run(self, scan: Scan) -> None:
        one_by_one = ([measurement] for measurement in self.measurements(scan))
        diagnose_all(self.intake, scan, self.request, one_by_one, on_end=self.bench.laser.release)

    def measurements(self, scan: Scan) -> Iterator[Measurement]:
        bench, request, setup, exposure_s = self.bench, self.request, self.bench.setup(), None
        for position in request.positions():
            if position:
                bench.move_to(position, scan.cancel)
            for _ in range(request.count):
                if bench.devices.simulator:
                    bench.devices.simulator.next_cell()
                exposure_s = exposure_s or bench.detector.choose_exposure(request, scan.cancel)
                measurement = bench.measure_sample(setup, request, exposure_s, scan.cancel)
                if position:
                    measurement.details |= {"x_um": position[0], "y_um": position[1]}
                yield measurement


class LiveView(ExposingProcedure[LiveRequest]):
    """Frames for focusing, which are not stored. It gives way to any scan, and ends when nobody looks."""

    def run(self, scan: Scan) -> None:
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
