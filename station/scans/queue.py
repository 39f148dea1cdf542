"""The life of a scan: queued, running, then completed, aborted or failed."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import orjson

from ramanlive.errors import Cancelled, DeviceError
from ramanlive.station.changes import Changes
from ramanlive.station.errors import Busy, NotReady, StoreError
from ramanlive.station.replies import Document
from ramanlive.station.replies.scans import ScanKind, ScanState
from ramanlive.station.requests import BenchRequest
from ramanlive.station.signals import StopSignal
from ramanlive.station.store import scans as stored
from ramanlive.station.store.audit import now, to_json
from ramanlive.station.store.database import Store
from ramanlive.station.store.diagnoses import diagnosis_texts
from ramanlive.station.store.specimens import Placement, place, presume_patient
from ramanlive.station.tokens import STATION

PROMPT_TIMEOUT_S = 600
NOTICES_KEPT = 1000


@dataclass(eq=False)
class OpenScan:
    """A scan that has not ended. `row` mirrors its row in the store."""

    row: dict[str, Any]
    request: BenchRequest | None = None
    result: dict[str, Any] = field(default_factory=dict)
    cancel: threading.Event = field(default_factory=StopSignal)
    cancel_reason: str | None = None
    cancelled_by: str | None = None
    prompt: str | None = None

    @property
    def id(self) -> int:
        return int(self.row["id"])

    @property
    def operator(self) -> str:
        return str(self.row["operator"])

    def count(self, documents: list[Document]) -> None:
        self.result = stored.tally(documents, self.result)

    def interrupt(self, reason: str, operator: str | None = None) -> None:
        """A person's interruption aborts the scan; any other fails it."""
        if not self.cancel.is_set():
            self.cancel_reason, self.cancelled_by = reason, operator
            self.cancel.set()


class Scans:
    def __init__(self, store: Store, changes: Changes, queue_length: int) -> None:
        self._store = store
        self._changes = changes
        self._queue_length = queue_length
        self._admission = threading.Lock()
        self._queue_state = threading.Condition()
        self._queue: deque[OpenScan] = deque()
        self._open: dict[int, OpenScan] = {}
        self._notices: deque[tuple[int, Document]] = deque([(0, {})], NOTICES_KEPT)
        self.running: OpenScan | None = None
        self._fail_interrupted()

    @property
    def queued(self) -> int:
        return len(self._queue)

    def open_of_kind(self, kind: str) -> int:
        return sum(scan.row["kind"] == kind for scan in list(self._open.values()))

    def submit(self, request: BenchRequest, operator: str, key: str | None, admit: Callable[[], None]) -> int:
        """Queue a scan if `admit` does not raise. A repeated `key` gives the first scan's id."""
        settings = _settings(request)
        with self._admission:
            if earlier_id := self.started_by(request, key):
                return earlier_id
            admit()
            if self.queued >= self._queue_length:
                raise Busy(
                    f"the queue is full ({self._queue_length} scans): wait for one to end, or abort some"
                )
            scan = self.begin(request.kind, settings, operator, request.total, ScanState.QUEUED, key=key)
            scan.request = request
            with self._queue_state:
                self._queue.append(scan)
                self._queue_state.notify_all()
        self._changes.announce()
        return scan.id

    def started_by(self, request: BenchRequest, key: str | None) -> int | None:
        """The scan that this request started when it was first sent with `key`."""
        return stored.scan_with_key(self._store, key, request.kind, _settings(request)) if key else None

    def announce_ended(self, scan_ids: Iterable[int]) -> None:
        """Of scans that were stored whole, and so were never open."""
        for scan_id in scan_ids:
            self._add_notice(self.describe(scan_id))

    def take(self, timeout_s: float) -> OpenScan | None:
        with self._queue_state:
            self._queue_state.wait_for(lambda: self._queue, timeout_s)
            scan = self.running = self._queue.popleft() if self._queue else None
        if scan:
            # Not written: after a crash, queued and running scans alike become failed.
            scan.row["state"] = "running"
            self._notify(scan)
        return scan

    def finish(self, scan: OpenScan, error: BaseException | None = None) -> None:
        state, message = ("failed", str(error)) if error else ("completed", None)
        if error and scan.cancel.is_set():
            state, message = "aborted" if scan.cancelled_by else "failed", scan.cancel_reason
        ending = {"state": state, "error": message, "finished_at": now(), "result": to_json(scan.result)}
        try:
            self._write_ending(scan, ending)
        except StoreError as failure:
            # Clients must still learn of the end. `retry_endings` writes it when the disk allows.
            scan.row |= ending | {"state": "failed", "error": str(failure)}
        if self.running is scan:
            self.running = None
        self._notify(scan)

    def retry_endings(self) -> None:
        for scan in list(self._open.values()):
            if scan.row.get("finished_at"):
                with suppress(StoreError):
                    ending = {name: scan.row[name] for name in ("state", "error", "finished_at", "result")}
                    self._write_ending(scan, ending)

    def wait_until_ended(self, timeout_s: float) -> None:
        with self._queue_state:
            self._queue_state.wait_for(
                lambda: all(scan.row.get("finished_at") for scan in list(self._open.values())), timeout_s
            )

    def abort(self, scan_id: int, operator: str) -> None:
        """Aborting a scan that has ended changes nothing."""
        if scan := self._open.get(scan_id):
            scan.interrupt(f"aborted by {operator}", operator)
            self.drop_interrupted()

    def interrupt_all(self, reason: str, operator: str | None = None, *, bench_only: bool = True) -> None:
        """Waits for nothing: `drop_interrupted` or the worker records the ends."""
        for scan in list(self._open.values()):
            if scan.request or not bench_only:
                scan.interrupt(reason, operator)

    def drop_interrupted(self) -> None:
        with self._queue_state:
            dropped = [scan for scan in self._queue if scan.cancel.is_set()]
            for scan in dropped:
                self._queue.remove(scan)
        for scan in dropped:
            self.finish(scan, Cancelled())

    def ask(self, scan: OpenScan, prompt: str) -> None:
        """Wait until a person has done what `prompt` says."""
        scan.prompt = prompt
        self._notify(scan)
        try:
            for _ in range(PROMPT_TIMEOUT_S * 50):
                if scan.cancel.wait(1 / 50):
                    raise Cancelled
                if scan.prompt is None:
                    return
            raise DeviceError(f"nobody answered within {PROMPT_TIMEOUT_S} s: {prompt}")
        finally:
            scan.prompt = None
            self._notify(scan)

    def answer(self, scan_id: int) -> None:
        scan = self._open.get(scan_id)
        if scan is None or scan.prompt is None:
            stored.scan_row(self._store, scan_id)
            raise NotReady(f"scan {scan_id} is not waiting for anything")
        scan.prompt = None

    def has_news(self, scan_id: int) -> bool:
        """Whether a client that waits for the end should be answered."""
        scan = self._open.get(scan_id)
        return scan is None or bool(scan.prompt or scan.row.get("finished_at"))

    def describe(self, scan_id: int) -> Document:
        if scan := self._open.get(scan_id):
            return self._describe_open(scan)
        return stored.describe_scan(stored.scan_row(self._store, scan_id))

    def find(self, limit: int, **filters: Any) -> list[Document]:
        return [
            self._describe_open(scan) if (scan := self._open.get(row["id"])) else stored.describe_scan(row)
            for row in stored.find_scans(self._store, limit, **filters)
        ]

    def notices(self, after: int | None) -> tuple[int, list[Document]]:
        """Changes of state since number `after`, and the newest number."""
        newest = self._notices[-1][0]
        if after is None or after == newest:
            return newest, []
        return newest, [notice for number, notice in list(self._notices) if after < number <= newest]

    def _describe_open(self, scan: OpenScan) -> Document:
        return stored.describe_scan(scan.row, scan.result) | {"prompt": scan.prompt}

    def begin(
        self, kind: str, settings: Document, operator: str, total: int | None, state: ScanState, **links: Any
    ) -> OpenScan:
        """Queued, or running at once if it needs no bench. `links` go to `add_scan`."""
        with self._store.transaction(operator) as writer:
            scan_id = stored.add_scan(writer, kind, settings, total, state, **links)
            if kind == ScanKind.SCAN:
                given = Placement(settings["sample"], settings.get("patient"), settings.get("fields", {}))
                place(writer, scan_id, presume_patient(writer, given))
            scan = OpenScan(dict(stored.scan_row(writer, scan_id)))
        self._open[scan_id] = scan
        self._notify(scan)
        return scan

    def _write_ending(self, scan: OpenScan, ending: Document) -> None:
        with self._store.transaction(scan.cancelled_by or scan.operator) as writer:
            stored.end_scan(writer, scan.id, ending)
            row = dict(stored.scan_row(writer, scan.id))
        # First, so that whoever sees the end finds the bench free.
        if self.running is scan:
            self.running = None
        self._open.pop(scan.id, None)
        scan.row = row

    def _notify(self, scan: OpenScan) -> None:
        self._add_notice(self._describe_open(scan))

    def _add_notice(self, notice: Document) -> None:
        with self._queue_state:
            self._notices.append((self._notices[-1][0] + 1, notice))
            self._queue_state.notify_all()
        self._changes.announce()

    def _fail_interrupted(self) -> None:
        for row in stored.unfinished_scans(self._store):
            scan, after = OpenScan(dict(row) | {"operator": STATION}), 0
            while texts := diagnosis_texts(self._store, after, 1000, scan.id):
                scan.count(list(map(orjson.loads, texts.values())))
                after = max(texts)
            self._open[scan.id] = scan
            self.finish(
                scan, DeviceError("the service stopped during this scan; its finished spectra are kept")
            )


def _settings(request: BenchRequest) -> Document:
    return request.model_dump(mode="json", exclude_none=True)
