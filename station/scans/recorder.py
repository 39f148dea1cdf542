"""Diagnose and commit on a thread of its own, so that the detector never waits for the disk.

Whatever queued up during one commit is classified as one batch and shares the next commit.
"""

import logging
import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import groupby, islice
from typing import Any

from ramanlive.errors import RamanliveError
from ramanlive.models import Model
from ramanlive.station.changes import Changes
from ramanlive.station.errors import Busy, StoreError
from ramanlive.station.limits import MAX_SPECTRA_WAITING, MAX_VALUES_WAITING
from ramanlive.station.measurement import Measurement, Row
from ramanlive.station.replies import Document
from ramanlive.station.store.audit import Writer
from ramanlive.station.store.database import Store
from ramanlive.station.store.diagnoses import Diagnosed, diagnosed
from ramanlive.station.tokens import STATION

BATCH_SPECTRA = 256


@dataclass(kw_only=True)
class Work:
    """`save` writes the measurements and gives any diagnoses. `on_commit` runs before clients are told."""

    operator: str
    save: Callable[[Writer, list[Diagnosed]], list[Document] | None]
    measurements: Sequence[Measurement] = ()
    model: Row[Model] | None = None
    on_commit: Callable[[list[Document]], None] | None = None
    done: Future[list[Document]] = field(default_factory=Future)


class Recorder:
    def __init__(self, store: Store, changes: Changes, on_failure: Callable[[StoreError], None]) -> None:
        self._store = store
        self._changes = changes
        self._on_failure = on_failure
        self._queue: queue.SimpleQueue[Work | None] = queue.SimpleQueue()
        self._count_lock = threading.Lock()
        self._waiting_spectra = self._waiting_values = 0
        self.listeners: list[Callable[[list[Document]], None]] = []
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self._thread.start()

    def require_room(self, spectra: int, values: int) -> None:
        if (
            self._waiting_spectra + spectra > MAX_SPECTRA_WAITING
            or self._waiting_values + values > MAX_VALUES_WAITING
        ):
            raise Busy(
                f"{self._waiting_spectra} spectra are already waiting to be classified: try again shortly"
            )

    def submit(self, work: Work) -> Future[list[Document]]:
        """Never blocks. The future holds the diagnoses once they are on the disk."""
        work.done.set_running_or_notify_cancel()
        self._count(work.measurements, 1)
        self._queue.put(work)
        return work.done

    def log(self, operator: str, action: str, detail: object = None) -> None:
        self.submit(Work(operator=operator, save=lambda writer, _: writer.log(action, detail)))

    def tell(self, documents: list[Document]) -> None:
        """Of diagnoses that are committed."""
        for listener in self.listeners:
            _tell(listener, documents)

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join()

    def _count(self, measurements: Sequence[Measurement], sign: int) -> None:
        with self._count_lock:
            self._waiting_spectra += sign * len(measurements)
            self._waiting_values += sign * sum(measurement.frames.size for measurement in measurements)

    def _run(self) -> None:
        while True:
            batch, spectra = [], 0
            while (work := self._queue.get()) is not None:
                batch.append(work)
                spectra += len(work.measurements)
                if self._queue.empty() or spectra >= BATCH_SPECTRA:
                    break
            if batch:
                self._record(batch)
            self._count([measurement for each in batch for measurement in each.measurements], -1)
            if work is None:
                return

    def _record(self, batch: list[Work]) -> None:
        try:
            results = self._commit(batch)
        except StoreError as error:
            _tell(self._on_failure, error)
            for work in batch:
                work.done.set_exception(error)
        except Exception as error:
            if len(batch) == 1:
                if not isinstance(error, RamanliveError):
                    logging.getLogger(__name__).exception("cannot diagnose a spectrum")
                batch[0].done.set_exception(error)
                return
            # One client's fault must not fail the others that shared its batch.
            for work in batch:
                self._record([work])
        else:
            for work, (documents, first_id) in zip(batch, results, strict=True):
                if work.on_commit:
                    _tell(work.on_commit, documents)
                # A retry is answered with diagnoses that were stored before.
                self.tell([document for document in documents if document["id"] >= first_id])
                work.done.set_result(documents)
            self._changes.announce()

    def _commit(self, batch: list[Work]) -> list[tuple[list[Document], int]]:
        """For each work, its diagnoses, and the id at which its new ones begin."""
        answered: list[Diagnosed] = []
        for model, works in groupby(batch, lambda work: work.model):
            answered += diagnosed([measurement for work in works for measurement in work.measurements], model)
        in_order = iter(answered)
        results = []
        with self._store.transaction(STATION) as writer:
            for work in batch:
                writer.operator, first_id = work.operator, writer.next_id("diagnoses")
                saved = work.save(writer, list(islice(in_order, len(work.measurements))))
                results.append((saved or [], first_id))
        return results


def _tell(listener: Callable[[Any], None], news: object) -> None:
    """A listener's fault must not end the thread that every request waits for."""
    try:
        listener(news)
    except Exception:
        logging.getLogger(__name__).exception("a listener failed")
