"""Where spectra come from: the bench, a replayed file or a watched folder."""

import threading
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import Any

from ramanlive.acquisition.interfaces import DeviceInfo, Inbox, Playback
from ramanlive.errors import DeviceError
from ramanlive.station import requests
from ramanlive.station.bench.bench import Bench
from ramanlive.station.bench.file_bench import FileBench
from ramanlive.station.bench.links import Link
from ramanlive.station.errors import NotReady, StoreError
from ramanlive.station.microscope.microscope import refresh_view
from ramanlive.station.scans import aiming, procedures, references
from ramanlive.station.scans.imports import Imports
from ramanlive.station.scans.intake import Intake
from ramanlive.station.scans.queue import OpenScan
from ramanlive.station.tokens import STATION

PROCEDURES: dict[type[requests.BenchRequest], type[procedures.Procedure[Any]]] = {
    requests.ScanRequest: procedures.SampleScan,
    requests.LiveRequest: procedures.LiveView,
    requests.CalibrationRequest: references.WavenumberScan,
    requests.DriftRequest: references.DriftScan,
    requests.IntensityRequest: references.IntensityScan,
    requests.LampRequest: references.LampScan,
    requests.BlankRequest: references.BlankScan,
    requests.ControlRequest: references.CalibratedScan,
    requests.FocusRequest: aiming.FocusScan,
    requests.AlignmentRequest: aiming.AlignmentScan,
}


class Source:
    """As it stands, no source at all: the station only classifies what it is sent."""

    def admit(self, request: requests.BenchRequest) -> None:
        raise NotReady("there is no spectrometer to trigger: start the service with --spectrometer")

    def run(self, scan: OpenScan) -> None:
        """Carry out a scan whose request `admit` has passed."""

    def attend(self) -> None:
        """Called while no scan waits."""


@dataclass(frozen=True)
class BenchSource(Source):
    bench: Bench
    intake: Intake

    def admit(self, request: requests.BenchRequest) -> None:
        PROCEDURES[type(request)](request, self.bench, self.intake).admit()

    def run(self, scan: OpenScan) -> None:
        assert scan.request
        try:
            procedure = PROCEDURES[type(scan.request)](scan.request, self.bench, self.intake)
            with nullcontext() if procedure.allows_moves else self.bench.view.lock:
                procedure.run(scan)
        except (DeviceError, StoreError) as fault:
            # After a fault, only a person lets the laser come on again.
            scan.interrupt(cause := self.bench.in_words(fault))
            self.bench.stop(cause, STATION)
            raise
        finally:
            self.bench.laser.release()

    def attend(self) -> None:
        self.bench.reconnect_idle_devices()
        refresh_view(self.bench)
        with suppress(StoreError):
            self.bench.calibrations.record_expiry(self.bench.instrument or "")


@dataclass(frozen=True)
class ReplaySource(Source):
    playback: Playback
    file_bench: FileBench
    intake: Intake
    link: Link[DeviceInfo]

    def admit(self, request: requests.BenchRequest) -> None:
        if not isinstance(request, requests.ScanRequest) or request.uses_microscope:
            raise NotReady("a replayed file gives plain scans only")

    def run(self, scan: OpenScan) -> None:
        assert isinstance(scan.request, requests.ScanRequest)
        spectra = (self.playback.next_spectrum() for _ in range(scan.request.count))
        batches = (self.file_bench.measurements(spectrum, "replay") for spectrum in spectra)
        with self.link.watching():
            procedures.diagnose_all(self.intake, scan, scan.request, batches)


@dataclass(frozen=True)
class FolderSource(Source):
    inbox: Inbox
    imports: Imports
    intake: Intake
    link: Link[DeviceInfo]
    closing: threading.Event

    def admit(self, request: requests.BenchRequest) -> None:
        raise NotReady("there is no spectrometer to trigger: save a file into the watched folder")

    def attend(self) -> None:
        with suppress(DeviceError, StoreError), self.link.watching():
            if self.link.retry():
                self.intake.store.require_space()
                for arrival in self.inbox.arrivals(self.imports.is_known, self.closing):
                    self.imports.receive(arrival, self.inbox)
