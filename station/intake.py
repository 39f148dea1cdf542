"""Feed measurements to the recorder: from the bench, a file, a watched folder or the store itself."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from functools import partial

import numpy as np

from ramanlive.acquisition.interfaces import Arrival
from ramanlive.errors import Cancelled, InputError, RamanliveError
from ramanlive.models import Model
from ramanlive.processing.calibration import Calibration
from ramanlive.spectra import Spectra
from ramanlive.station.archive import Archive
from ramanlive.station.errors import Busy, NotReady
from ramanlive.station.history import write_label
from ramanlive.station.limits import MAX_NAME_CHARS, MAX_REPROCESSING
from ramanlive.station.measurement import Measurement, Stored, already_measured
from ramanlive.station.model_shelf import ModelShelf
from ramanlive.station.recorder import BATCH_SPECTRA, Document, Recorder, Work
from ramanlive.station.scans import Scan, Scans
from ramanlive.station.settings import Settings
from ramanlive.station.store.chain import Writer
from ramanlive.station.store.database import Store
from ramanlive.station.tokens import STATION

# The detector runs this far ahead of the disk before it waits.
SPECTRA_AHEAD = 512


class Intake:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        archive: Archive,
        scans: Scans,
        recorder: Recorder,
        models: ModelShelf,
        file_calibration: Stored[Calibration] | None,
    ) -> None:
        self._settings = settings
        self._store = store
        self._archive = archive
        self._scans = scans
        self._recorder = recorder
        self._models = models
        self._file_calibration = file_calibration

    def feed(
        self,
        scan: Scan,
        batches: Iterable[Sequence[Measurement]],
        model: Stored[Model] | None,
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
                pending.append(self._recorder.submit(work))
                while pending and (pending[0].done() or len(pending) * len(batch) > SPECTRA_AHEAD):
                    pending.popleft().result()
                self._store.require_space()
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
            self._scans.finish(scan, error)
        else:
            self._scans.finish(scan, also=also)

    def from_file(self, spectra: Spectra, source: str, **details: object) -> list[Measurement]:
        """Files of this bench's own source get its laser wavelength and file calibration."""
        if spectra.laser_nm is None and self._settings.laser_nm:
            spectra = spectra.replace(laser_nm=self._settings.laser_nm)
        return already_measured(spectra, source, wavenumber=self._file_calibration, **details)

    def classify(self, spectra: Spectra, sample: str | None, operator: str) -> Future[list[Document]]:
        if (model := self._models.active) is None:
            raise NotReady("no model is active: upload one to /v1/models and activate it")
        self._recorder.require_room(len(spectra), spectra.intensity.size)
        self._store.require_space()
        measurements = already_measured(spectra, "upload")
        return self._recorder.submit(
            Work(operator=operator, measurements=measurements, model=model, sample=sample)
        )

    def import_file(
        self,
        spectra: Spectra,
        name: str,
        operator: str,
        *,
        sample: str | None,
        label: str | None,
        group: str | None,
    ) -> list[int]:
        """One scan for each specimen in the file. What the caller gives overrides the file's columns."""
        self._store.require_space()
        _ = spectra.shift_cm1
        given = {"specimen": sample, "label": label, "group": group}
        columns = [
            np.full(len(spectra), value or "")
            if value or key not in spectra.columns
            else spectra.columns[key]
            for key, value in given.items()
        ]
        specimens: dict[tuple[str, ...], list[int]] = {}
        for row, values in enumerate(zip(*columns, strict=True)):
            specimens.setdefault(tuple(str(value)[:MAX_NAME_CHARS] for value in values), []).append(row)
        scan_ids = []
        for (specimen, its_label, its_group), rows in specimens.items():
            # Unnamed specimens of one table must not share a sample, or they would share a verdict.
            its_sample = specimen or (
                name if len(specimens) == 1 else f"{name} {its_group} {its_label}".strip()
            )
            scan = self._scans.begin("import", its_sample, {"file": name}, operator, len(rows))
            batches = (already_measured(part, "upload", file=name) for part in _parts(spectra[rows]))
            labelling = partial(
                write_label, scan_id=scan.id, label=its_label or None, group=its_group or None
            )
            self.run(
                scan,
                partial(self.feed, scan, batches, self._models.active),
                labelling if its_label or its_group else None,
            )
            scan_ids.append(scan.id)
        return scan_ids

    def reprocess(self, scan_id: int, model_id: int | None, operator: str) -> int:
        """New diagnoses of the same raw frames, as a new scan. The old ones stay."""
        earlier = self._scans.describe(scan_id)
        model = self._archive.model(model_id) if model_id else self._models.active
        if model is None:
            raise NotReady("no model is active: name one with model_id")
        if earlier["finished_at"] is None or not earlier["done"]:
            raise NotReady(f"scan {scan_id} has not ended, or has no spectra")
        self._store.require_space()
        if self._scans.open_of_kind("reprocess") >= MAX_REPROCESSING:
            raise Busy(f"{MAX_REPROCESSING} scans are already being reprocessed: wait for one to end")
        settings = {"scan_id": scan_id, "model_id": model.id, "grid": earlier["request"].get("grid")}
        scan = self._scans.begin("reprocess", earlier["sample"], settings, operator, earlier["done"])
        batches = (list(chunk.values()) for chunk in self._archive.of_scan(scan_id))
        job = partial(self.run, scan, partial(self.feed, scan, batches, model))
        threading.Thread(target=job, name=f"reprocess {scan.id}", daemon=True).start()
        return scan.id

    def is_known(self, key: str) -> bool:
        return bool(self._store.rows("SELECT 1 FROM inbox_files WHERE key = ?", key))

    def receive(self, arrival: Arrival) -> None:
        """A file and its mark as seen share one commit, so a crash neither repeats nor skips it."""
        self._store.require_space()
        total = len(arrival.spectra) if arrival.spectra else None
        scan = self._scans.begin("scan", arrival.name, {"file": arrival.name}, STATION, total)

        def job() -> None:
            self._recorder.submit(
                Work(
                    operator=STATION,
                    measurements=self.from_file(arrival.spectra, "folder", file=arrival.name)
                    if arrival.spectra
                    else (),
                    model=self._models.active,
                    scan_id=scan.id,
                    sample=arrival.name,
                    also=lambda writer: writer.insert("inbox_files", key=arrival.key, scan_id=scan.id),
                    on_commit=scan.count,
                )
            ).result()
            if arrival.error:
                raise InputError(arrival.error)

        self.run(scan, job)


def _parts(spectra: Spectra) -> Iterator[Spectra]:
    return (spectra[start : start + BATCH_SPECTRA] for start in range(0, len(spectra), BATCH_SPECTRA))
