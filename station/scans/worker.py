"""The one thread that carries out queued scans."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ramanlive.errors import Cancelled
from ramanlive.processing import combine_frames, resample
from ramanlive.spectra import Spectra
from ramanlive.station.errors import NotReady
from ramanlive.station.requests import BenchRequest
from ramanlive.station.scans.intake import Intake
from ramanlive.station.scans.queue import OpenScan
from ramanlive.station.scans.sources import Source

IDLE_S = 0.1


@dataclass(frozen=True)
class ScanWorker:
    source: Source
    intake: Intake
    closing: threading.Event
    halt: Callable[[str], None]

    def require_open(self) -> None:
        if self.closing.is_set():
            raise NotReady("the service is stopping")
        self.intake.store.require_space()

    def admit(self, request: BenchRequest) -> None:
        self.require_open()
        self.source.admit(request)

    def work(self) -> None:
        while not self.closing.is_set():
            try:
                if scan := self.intake.scans.take(IDLE_S):
                    self.intake.run(scan, partial(self._carry_out, scan))
                else:
                    self.source.attend()
                self.intake.scans.retry_endings()
            # Without this thread, scans would queue for ever behind a healthy-looking service.
            except Exception:
                logging.getLogger(__name__).exception("the scan worker met a fault")
                self.halt("the scan worker met a fault: see the service's log")
                time.sleep(1)

    def _carry_out(self, scan: OpenScan) -> None:
        assert scan.request
        if scan.cancel.is_set():
            raise Cancelled
        self.admit(scan.request)
        self.source.run(scan)


def warm_up() -> None:
    """Compile the frame kernels before the first scan needs them. Loading a model warms its own."""
    frames = np.random.default_rng(0).poisson(1000, (2, 256)).astype(np.float64)
    combine_frames(frames, np.zeros(256))
    resample(Spectra(np.arange(256.0), frames), np.arange(10.5, 200))
