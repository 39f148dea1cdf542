"""The life of a scan: queued, running, then completed, aborted or failed."""

import sqlite3
import threading
from collections import Counter, deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import orjson

from ramanlive.errors import Cancelled, DeviceError, InputError
from ramanlive.station.changes import Changes
from ramanlive.station.errors import Busy, NotReady, StoreError
from ramanlive.station.requests import BenchRequest, ScanRequest
from ramanlive.station.scans.recorder import Document
from ramanlive.station.store.audit import Writer, now, to_json
from ramanlive.station.store.database import Store
from ramanlive.station.tokens import STATION

PROMPT_TIMEOUT_S = 600
NOTICES_KEPT = 1000
SCAN_WITH_LABEL = (
    "SELECT scans.*, labels.label, labels.group_name FROM scans LEFT JOIN labels"
    " ON labels.id = (SELECT max(id) FROM labels WHERE scan_id = scans.id)"
)


@dataclass(eq=False)
class Scan:
    """A scan that has not ended. `row` mirrors its row in the store."""

    row: dict[str, Any]
    request: BenchRequest | None = None
    result: dict[str, Any] = field(default_factory=dict)
    cancel: threading.Event = field(default_factory=threading.Event)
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
        labels: Counter[str] = Counter(self.result.get("labels"))
        labels.update(document["label"] for document in documents if document["label"] is not None)
        refused = sum(document["outcome"] == "refused" for document in documents)
        self.result = self.result | {
            "done": self.result.get("done", 0) + len(documents),
            "refused": self.result.get("refused", 0) + refused,
            "labels": dict(labels),
        }

    def interrupt(self, reason: str, operator: str | None = None) -> None:
        """A person's interruption aborts the scan; any other fails it."""
        if not self.cancel.is_set():
            self.cancel_reason, self.cancelled_by = reason, operator
            self.cancel.set()


def describe_scan(row: Mapping[str, Any] | sqlite3.Row, result: dict[str, Any] | None = None) -> Document:
    fields = dict(row)
    shown = ("id", "kind", "state", "sample", "operator", "at", "finished_at", "error", "total", "label")
    return (
        {name: fields.get(name) for name in shown}
        | {"group": fields.get("group_name"), "request": orjson.loads(fields["request"])}
        | {"prompt": None, "done": 0, "refused": 0, "labels": {}}
        | (result or orjson.loads(fields.get("result") or "{}"))
    )


class Scans:
    def __init__(self, store: Store, changes: Changes, queue_length: int) -> None:
        self._store = store
        self._changes = changes
        self._queue_length = queue_length
        self._admission = threading.Lock()
        self._queue_state = threading.Condition()
        self._queue: deque[Scan] = deque()
        self._open: dict[int, Scan] = {}
        self._notices: deque[tuple[int, Document]] = deque([(0, {})], NOTICES_KEPT)
        self.running: Scan | None = None
        self._fail_interrupted()

    @property
    def queued(self) -> int:
        return len(self._queue)

    def open_of_kind(self, kind: str) -> int:
        return sum(scan.row["kind"] == kind for scan in list(self._open.values()))

    def submit(self, request: BenchRequest, operator: str, key: str | None, admit: Callable[[], None]) -> int:
        """Queue a scan if `admit` does not raise. A repeated `key` gives the first scan's id."""
        settings = request.model_dump(mode="json", exclude_none=True)
        with self._admission:
            for earlier in self._store.rows("SELECT * FROM scans WHERE idempotency_key = ?", key):
                if (earlier["kind"], orjson.loads(earlier["request"])) != (request.kind, settings):
                    raise InputError(
                        f"this Idempotency-Key was used for scan {earlier['id']}, a different request"
                    )
                return int(earlier["id"])
            admit()
            if self.queued >= self._queue_length:
                raise Busy(
                    f"the queue is full ({self._queue_length} scans): wait for one to end, or abort some"
                )
            total = request.total if isinstance(request, ScanRequest) else None
            scan = self._open_scan(
                request.kind, settings.get("sample"), settings, operator, total, "queued", key
            )
            scan.request = request
            with self._queue_state:
                self._queue.append(scan)
                self._queue_state.notify_all()
        self._changes.announce()
        return scan.id

    def begin(self, kind: str, sample: str, settings: Document, operator: str, total: int | None) -> Scan:
        """Start a scan that needs no bench, such as an import."""
        return self._open_scan(kind, sample, settings, operator, total, "running", None)

    def take(self, timeout_s: float) -> Scan | None:
        with self._queue_state:
            self._queue_state.wait_for(lambda: self._queue, timeout_s)
            scan = self.running = self._queue.popleft() if self._queue else None
        if scan:
            # Not written: after a crash, queued and running scans alike become failed.
            scan.row["state"] = "running"
            self._notify(scan)
        return scan

    def finish(
        self, scan: Scan, error: BaseException | None = None, also: Callable[[Writer], object] | None = None
    ) -> None:
        state, message = ("failed", str(error)) if error else ("completed", None)
        if error and scan.cancel.is_set():
            state, message = "aborted" if scan.cancelled_by else "failed", scan.cancel_reason
        ending = {"state": state, "error": message, "finished_at": now(), "result": to_json(scan.result)}
        try:
            self._write_ending(scan, ending, also)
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

    def ask(self, scan: Scan, prompt: str) -> None:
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
            self._store.row("scans", scan_id, "id")
            raise NotReady(f"scan {scan_id} is not waiting for anything")
        scan.prompt = None

    def has_news(self, scan_id: int) -> bool:
        """Whether a client that waits for the end should be answered."""
        scan = self._open.get(scan_id)
        return scan is None or bool(scan.prompt or scan.row.get("finished_at"))

    def describe(self, scan_id: int) -> Document:
        if scan := self._open.get(scan_id):
            return self._describe_open(scan)
        self._store.row("scans", scan_id, "id")
        return self.describe_row(self._store.rows(f"{SCAN_WITH_LABEL} WHERE scans.id = ?", scan_id)[0])

    def describe_row(self, row: sqlite3.Row) -> Document:
        scan = self._open.get(row["id"])
        return self._describe_open(scan) if scan else describe_scan(row)

    def notices(self, after: int | None) -> tuple[int, list[Document]]:
        """Changes of state since number `after`, and the newest number."""
        newest = self._notices[-1][0]
        if after is None or after == newest:
            return newest, []
        return newest, [notice for number, notice in list(self._notices) if after < number <= newest]

    def _describe_open(self, scan: Scan) -> Document:
        return describe_scan(scan.row, scan.result) | {"prompt": scan.prompt}

    def _open_scan(
        self,
        kind: str,
        sample: str | None,
        settings: Document,
        operator: str,
        total: int | None,
        state: str,
        key: str | None,
    ) -> Scan:
        row = {"kind": kind, "sample": sample, "request": to_json(settings), "total": total, "state": state}
        with self._store.transaction(operator) as writer:
            detail = {"kind": kind, "sample": sample}
            scan_id = writer.insert_signed("scans", "scan.request", detail, idempotency_key=key, **row)
        scan = self._open[scan_id] = Scan(row | {"id": scan_id, "at": writer.at, "operator": operator})
        self._notify(scan)
        return scan

    def _write_ending(
        self, scan: Scan, ending: Document, also: Callable[[Writer], object] | None = None
    ) -> None:
        with self._store.transaction(scan.cancelled_by or scan.operator) as writer:
            writer.update_scan(scan.id, f"scan.{ending['state']}", **ending)
            if also:
                also(writer)
        self._open.pop(scan.id, None)
        scan.row |= ending

    def _notify(self, scan: Scan) -> None:
        with self._queue_state:
            self._notices.append((self._notices[-1][0] + 1, self._describe_open(scan)))
            self._queue_state.notify_all()
        self._changes.announce()

    def _fail_interrupted(self) -> None:
        for row in self._store.rows("SELECT * FROM scans WHERE finished_at IS NULL"):
            scan = Scan(dict(row) | {"operator": STATION})
            with self._store.connection() as connection:
                stored = connection.execute("SELECT document FROM diagnoses WHERE scan_id = ?", (scan.id,))
                while chunk := stored.fetchmany(1000):
                    scan.count([orjson.loads(document) for (document,) in chunk])
            self._open[scan.id] = scan
            self.finish(
                scan, DeviceError("the service stopped during this scan; its finished spectra are kept")
            )
