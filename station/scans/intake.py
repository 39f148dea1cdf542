"""Feed measurements to the recorder: from the bench, a client or the store itself."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from functools import partial

from ramanlive.errors import Cancelled, RamanliveError
from ramanlive.models import Model
from ramanlive.spectra import Spectra
from ramanlive.station.errors import Busy, NotReady
from ramanlive.station.limits import MAX_REPROCESSING
from ramanlive.station.measurement import Measurement, Row, already_measured
from ramanlive.station.models.registry import ModelRegistry
from ramanlive.station.scans.queue import Scan, Scans
from ramanlive.station.scans.recorder import Document, Recorder, Work
from ramanlive.station.store.audit import Writer
from ramanlive.station.store.database import Store
from ramanlive.station.store.measurements import Archive

# The detector runs this far ahead of the disk before it waits.
SPECTRA_AHEAD = 512


@dataclass(frozen=True)
class Intake:
    store: Store
    archive: Archive
    scans: Scans
    recorder: Recorder
    models: ModelRegistry

    def feed(
        self,
        scan: Scan,
        batches: Iterable[Sequence[Measurement]],
        model: Row[Model] | None,
        on_end: Callable[[], None] = lambda: None,
    ) -> None:
        """Return when all that was measured is stored. `on_end` runs first, as soon as measuring stops."""
        pending: deque[Future[list[Document]]] = deque()
        try:
            for batch in batches:
                work = Work(
                    operator=scan.operator,
                    measurements=batch,
                    model=model,
                    scan_id=scan.id,
                    sample=scan.row["sample"],
                    on_commit=scan.count,
                )
                pending.append(self.recorder.submit(work))
                while pending and (pending[0].done() or len(pending) * len(batch) > SPECTRA_AHEAD):
                    pending.popleft().result()
                self.store.require_space()
                if scan.cancel.is_set():
                    raise Cancelled
        finally:
            try:
                on_end()
            finally:
                wait(pending)
        for future in pending:
            future.result()

    def run(
        self, scan: Scan, job: Callable[[], None], also: Callable[[Writer], object] | None = None
    ) -> None:
        """Do `job` and record how the scan ended, whatever happens."""
        try:
            job()
        except Exception as error:
            if not isinstance(error, RamanliveError):
                logging.getLogger(__name__).exception("scan %d failed", scan.id)
            self.scans.finish(scan, error)
        else:
            self.scans.finish(scan, also=also)

    def classify(self, spectra: Spectra, sample: str | None, operator: str) -> Future[list[Document]]:
        if (model := self.models.active) is None:
            raise NotReady("no model is active: upload one to /v1/models and activate it")
        self.recorder.require_room(len(spectra), spectra.intensity.size)
        self.store.require_space()
        measurements = already_measured(spectra, "upload")
        return self.recorder.submit(
            Work(operator=operator, measurements=measurements, model=model, sample=sample)
        )

    def reprocess(self, scan_id: int, model_id: int | None, operator: str) -> int:
        """New diagnoses of the same raw frames, as a new scan. The old ones stay."""
        earlier = self.scans.describe(scan_id)
        model = self.archive.model(model_id) if model_id else self.models.active
        if model is None:
            raise NotReady("no model is active: name one with model_id")
        if earlier["finished_at"] is None or not earlier["done"]:
            raise NotReady(f"scan {scan_id} has not ended, or has no spectra")
        self.store.require_space()
        if self.scans.open_of_kind("reprocess") >= MAX_REPROCESSING:
            raise Busy(f"{MAX_REPROCESSING} scans are already being reprocessed: wait for one to end")
        settings = {"scan_id": scan_id, "model_id": model.id, "grid": earlier["request"].get("grid")}
        scan = self.scans.begin("reprocess", earlier["sample"], settings, operator, earlier["done"])
        batches = (list(chunk.values()) for chunk in self.archive.of_scan(scan_id))
        job = partial(self.run, scan, partial(self.feed, scan, batches, model))
        threading.Thread(target=job, name=f"reprocess {scan.id}", daemon=True).start()
        return scan.id
