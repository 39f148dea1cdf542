"""Feed measurements to the recorder: from the bench, a client or the store itself."""

import hashlib
import logging
import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from functools import partial

import orjson

from ramanlive.errors import Cancelled, InputError, RamanliveError
from ramanlive.models import Model
from ramanlive.spectra import Spectra
from ramanlive.station.errors import Busy, NotReady
from ramanlive.station.limits import MAX_REPROCESSING
from ramanlive.station.measurement import Measurement, Row, already_measured
from ramanlive.station.models.registry import ModelRegistry
from ramanlive.station.replies import Document
from ramanlive.station.replies.scans import ScanKind, ScanState
from ramanlive.station.scans.queue import OpenScan, Scans
from ramanlive.station.scans.recorder import Recorder, Work
from ramanlive.station.store.audit import Writer, to_json
from ramanlive.station.store.database import Store
from ramanlive.station.store.diagnoses import Diagnosed, diagnosis_texts, measurements_of, save_diagnoses
from ramanlive.station.store.measurements import Archive
from ramanlive.station.store.scans import add_scan, attribution, scan_row, scan_with_key, tally
from ramanlive.station.store.specimens import Placement, mark_due, place, presume_patient
from ramanlive.station.store.verdicts import distinct_spectra

# The detector runs this far ahead of the disk before it waits.
SPECTRA_AHEAD = 512


@dataclass(frozen=True)
class Intake:
    store: Store
    archive: Archive
    scans: Scans
    recorder: Recorder
    models: ModelRegistry
    _reprocessing: threading.Lock = field(default_factory=threading.Lock)

    def feed(
        self,
        scan: OpenScan,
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
                    save=lambda writer, results: save_diagnoses(writer, scan.id, results),
                    measurements=batch,
                    model=model,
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

    def run(self, scan: OpenScan, job: Callable[[], None]) -> None:
        """Do `job` and record how the scan ended, whatever happens."""
        try:
            job()
        except Exception as error:
            if not isinstance(error, RamanliveError):
                logging.getLogger(__name__).exception("scan %d failed", scan.id)
            self.scans.finish(scan, error)
        else:
            self.scans.finish(scan)

    def classify(
        self, spectra: Spectra, placement: Placement, operator: str, key: str | None = None
    ) -> Future[list[Document]]:
        """They become a scan of their own. A repeated `key` gives the first request's diagnoses."""
        if (model := self.models.active) is None:
            raise NotReady("no model is active: upload one to /v1/models and activate it")
        if placement.patient and not placement.sample:
            raise InputError("give a sample id with the patient")
        self.recorder.require_room(len(spectra), spectra.intensity.size)
        self.store.require_space()
        request: Document = {}
        if key:
            # A client may use one key, such as an order number, on several routes.
            key = f"{ScanKind.CLASSIFY}:{key}"
            columns = {name: column.tolist() for name, column in spectra.columns.items()}
            about = [spectra.axis.size, spectra.laser_nm, spectra.intensity_corrected, columns, placement]
            sent = to_json(about).encode() + spectra.axis.tobytes() + spectra.intensity.tobytes()
            request["sha256"] = hashlib.sha256(sent).hexdigest()

        def save(writer: Writer, results: list[Diagnosed]) -> list[Document]:
            if earlier_id := scan_with_key(writer, key, ScanKind.CLASSIFY, request):
                return list(map(orjson.loads, diagnosis_texts(writer, 0, len(results), earlier_id).values()))
            result = tally(each.answer for each in results)
            scan_id = add_scan(
                writer, ScanKind.CLASSIFY, request, len(results), ScanState.COMPLETED, key=key, result=result
            )
            if placement != Placement():
                mark_due(writer, place(writer, scan_id, presume_patient(writer, placement)))
            whose = attribution(scan_row(writer, scan_id))
            return [document | whose for document in save_diagnoses(writer, scan_id, results)]

        measurements = already_measured(spectra, "upload")
        return self.recorder.submit(
            Work(operator=operator, save=save, measurements=measurements, model=model)
        )

    def reprocess(self, scan_id: int, model_id: int | None, operator: str, key: str | None = None) -> int:
        """New diagnoses of the raw frames of the scan's whole specimen, as a new scan. The old ones stay."""
        earlier = scan_row(self.store, scan_id)
        model = self.models.named_or_active(model_id)
        origin_id = earlier["origin_id"] or scan_id
        if earlier["withdrawn"]:
            raise NotReady(f"scan {origin_id} is withdrawn: restore it first, or reprocess another")
        ids = measurements_of(self.store, origin_id)
        if earlier["finished_at"] is None or not ids:
            raise NotReady(f"scan {scan_id} has not ended, or has no spectra")
        if earlier["specimen_id"]:
            ids = [each.measurement_id for each in distinct_spectra(self.store, earlier["specimen_id"], None)]
        self.store.require_space()
        settings = {
            "scan_id": scan_id,
            "model_id": model.id,
            "grid": orjson.loads(earlier["request"]).get("grid"),
        }
        key = key and f"{ScanKind.REPROCESS}:{key}"
        with self._reprocessing:
            if started_id := scan_with_key(self.store, key, ScanKind.REPROCESS, settings):
                return started_id
            if self.scans.open_of_kind(ScanKind.REPROCESS) >= MAX_REPROCESSING:
                raise Busy(f"{MAX_REPROCESSING} scans are already being reprocessed: wait for one to end")
            scan = self.scans.begin(
                ScanKind.REPROCESS,
                settings,
                operator,
                len(ids),
                ScanState.RUNNING,
                key=key,
                origin_id=origin_id,
            )
        job = partial(self.run, scan, partial(self.feed, scan, self.archive.measurements(ids), model))
        threading.Thread(target=job, name=f"reprocess {scan.id}", daemon=True).start()
        return scan.id
