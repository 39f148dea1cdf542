"""The rows of scans: written, found and described."""

import hashlib
import sqlite3
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import orjson

from ramanlive.errors import InputError
from ramanlive.specimens import id_key
from ramanlive.station.replies import Document
from ramanlive.station.replies.scans import ScanKind, ScanState
from ramanlive.station.store.audit import ROUTINE, Rows, Writer, to_json
from ramanlive.station.store.specimens import mark_due

# The scans whose spectra are a specimen's own.
OF_SPECIMENS = (ScanKind.SCAN, ScanKind.IMPORT, ScanKind.CLASSIFY)
# A reprocessing has no patient, class or date of its own: it shows those of its origin.
SCANS = """
    SELECT scans.*, labels.label, p.specimen_id, p.fields, p.withdrawn, patients.name AS patient, origin_id,
        CASE WHEN p.specimen_id THEN p.sample ELSE scans.sample END AS placed_sample, origin.at AS measured_at
    FROM scans
    LEFT JOIN reprocessings ON reprocessings.scan_id = scans.id
    JOIN scans origin ON origin.id = coalesce(origin_id, scans.id)
    LEFT JOIN placements p ON p.id = (SELECT max(id) FROM placements WHERE scan_id = origin.id)
    LEFT JOIN labels ON labels.id = (SELECT max(id) FROM labels WHERE scan_id = origin.id)
    LEFT JOIN specimens ON specimens.id = p.specimen_id
    LEFT JOIN patients ON patients.id = specimens.patient_id
"""
# The scan that measured the spectrum of the diagnosis `d`.
ORIGIN = (
    "(SELECT scan_id FROM diagnoses WHERE id ="
    " (SELECT min(id) FROM diagnoses WHERE measurement_id = d.measurement_id))"
)
# Found by the indexes among those that were ever in the specimens {0}, or that the query {1} adds.
_IN_SPECIMENS = (
    "scans.id IN (SELECT scan_id FROM placements WHERE specimen_id IN ({0}) UNION SELECT r.scan_id"
    " FROM placements JOIN reprocessings r ON r.origin_id = placements.scan_id"
    " WHERE specimen_id IN ({0}) {1}) AND (p.specimen_id IN ({0}) OR scans.kind = 'blank')"
)
_FILTERS = {
    "before": "scans.id < ?",
    "after": "scans.id > ?",
    "search": "instr(coalesce(p.search, lower(scans.sample)), ?)",
    "sample": _IN_SPECIMENS.format(
        "SELECT id FROM specimens WHERE key = ?",
        "UNION SELECT id FROM scans WHERE kind = 'blank' AND lower(sample) = ?",
    ),
    "patient": _IN_SPECIMENS.format(
        "SELECT id FROM specimens WHERE patient_id = (SELECT id FROM patients WHERE key = ?)", ""
    ),
    "specimen_id": _IN_SPECIMENS.format("?", ""),
    "kind": "scans.kind IN (SELECT value FROM json_each(?))",
    "state": "scans.state = ?",
    "label": "labels.label = ? AND origin_id IS NULL",
    "labelled": "(labels.label IS NOT NULL AND origin_id IS NULL) = ?",
    "withdrawn": "coalesce(p.withdrawn, 0) = ?",
    "diagnosed_as": "EXISTS (SELECT 1 FROM json_each(scans.result, '$.labels') WHERE key = ?)",
    "refused": "(coalesce(json_extract(scans.result, '$.refused'), 0) > 0) = ?",
    "since": "scans.at >= ?",
    "until": "scans.at < ?",
}


class ErasedRequest(InputError):
    """A retry must not bring an erased patient back."""


def add_scan(
    writer: Writer,
    kind: str,
    request: Document,
    total: int | None,
    state: ScanState,
    *,
    key: str | None = None,
    origin_id: int | None = None,
    error: str | None = None,
    result: Document | None = None,
) -> int:
    """With a `result`, it has already ended. `origin_id` is the scan whose spectra it takes up again."""
    scan_id = writer.insert_signed(
        "scans",
        ROUTINE if kind == ScanKind.CLASSIFY else "scan.request",
        {"kind": kind},
        kind=str(kind),
        sample=request.get("sample"),
        request=to_json(request),
        idempotency_key=key,
        total=total,
        state=str(state),
        error=error,
        finished_at=None if result is None else writer.at,
        result=None if result is None else to_json(result),
    )
    if origin_id:
        writer.insert("reprocessings", scan_id=scan_id, origin_id=origin_id)
    return scan_id


def end_scan(writer: Writer, scan_id: int, ending: Document) -> None:
    writer.update("scans", scan_id, f"scan.{ending['state']}", **ending)
    if orjson.loads(ending["result"]).get("done"):
        is_repeat = scan_row(writer, scan_id)["origin_id"] is not None
        origins = f"SELECT DISTINCT {ORIGIN} FROM diagnoses d WHERE scan_id = ?" if is_repeat else "SELECT ?"
        for (origin,) in writer.rows(origins, scan_id):
            mark_due(writer, scan_row(writer, origin)["specimen_id"])


def scan_row(record: Rows, scan_id: int) -> sqlite3.Row:
    return record.row("scans", scan_id, query=SCANS)


def find_scans(record: Rows, limit: int, **filters: Any) -> list[sqlite3.Row]:
    """Newest first, or with `after`, oldest first. A filter that is None is off."""
    given = {name: value for name, value in filters.items() if value is not None}
    given |= {name: id_key(given[name]) for name in ("search", "sample", "patient") if name in given}
    where = (
        " AND ".join(_FILTERS[name].replace("?", f"?{number}") for number, name in enumerate(given, 2)) or "1"
    )
    order = "ASC" if "after" in given else "DESC"
    return record.rows(f"{SCANS} WHERE {where} ORDER BY scans.id {order} LIMIT ?1", limit, *given.values())


def unfinished_scans(record: Rows) -> list[sqlite3.Row]:
    return record.rows(f"{SCANS} WHERE scans.finished_at IS NULL")


def scan_with_key(record: Rows, key: str | None, kind: str, request: Document) -> int | None:
    """The scan that an `Idempotency-Key` has already started."""
    for earlier in (
        record.rows("SELECT id, kind, request FROM scans WHERE idempotency_key = ?", key) if key else ()
    ):
        if (earlier["kind"], orjson.loads(earlier["request"])) != (kind, request):
            raise InputError(f"this Idempotency-Key was used for scan {earlier['id']}, a different request")
        return int(earlier["id"])
    if key and record.rows("SELECT 1 FROM erased_keys WHERE key = ?", key_digest(key)):
        raise ErasedRequest("this Idempotency-Key was used for a patient who was erased: use a new one")
    return None


def key_digest(idempotency_key: str) -> bytes:
    return hashlib.sha256(f"Idempotency-Key: {idempotency_key}".encode()).digest()


def tally(documents: Iterable[Document], earlier: Document | None = None) -> Document:
    """A scan's result, after these diagnoses."""
    result: Document = {"done": 0, "refused": 0} | (earlier or {})
    labels: Counter[str] = Counter(result.get("labels"))
    for document in documents:
        result["done"] += 1
        result["refused"] += document["outcome"] == "refused"
        if document["label"] is not None:
            labels[document["label"]] += 1
    return result | {"labels": dict(labels)}


def attribution(row: Mapping[str, Any] | sqlite3.Row) -> Document:
    """Whose a scan's spectra are, as last corrected. Diagnoses are stored without it, and shown with it."""
    return {
        "sample": row["placed_sample"],
        "patient": row["patient"],
        "fields": orjson.loads(row["fields"] or "{}"),
        "specimen_id": row["specimen_id"],
        "withdrawn": bool(row["withdrawn"]),
        "measured_at": row["measured_at"],
    }


def describe_scan(row: Mapping[str, Any] | sqlite3.Row, result: Document | None = None) -> Document:
    shown = ("id", "kind", "state", "operator", "at", "finished_at", "error", "total", "label")
    return (
        {name: row[name] for name in shown}
        | attribution(row)
        | {"group": row["patient"], "request": orjson.loads(row["request"])}
        | {"prompt": None, "done": 0, "refused": 0, "labels": {}, "duplicates": 0, "note": None}
        | (result or orjson.loads(row["result"] or "{}"))
    )


def add_label(
    writer: Writer, scan_id: int, label: str | None, patient: str | None, reason: str | None = None
) -> None:
    detail = {"scan_id": scan_id}
    writer.insert_signed(
        "labels", "scan.label", detail, scan_id=scan_id, label=label, group_name=patient, reason=reason
    )
