"""Erase a patient: their ids, fields, labels, spectra and pictures leave the bytes of the record."""

import re
import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path

import orjson

from ramanlive.errors import InputError
from ramanlive.specimens import id_key
from ramanlive.station.errors import NotFound, NotReady, StoreError
from ramanlive.station.measurement import as_spectra, batches, without_saturated_points
from ramanlive.station.replies import Document
from ramanlive.station.store.audit import ERASED, Rows, Writer, to_json
from ramanlive.station.store.database import FILE_NAME, Reader, Store
from ramanlive.station.store.measurements import Archive
from ramanlive.station.store.scans import ORIGIN, key_digest
from ramanlive.station.store.schema import UNSEALED
from ramanlive.station.store.specimens import IN_FORCE
from ramanlive.station.store.upkeep.upgrade import BACKUP_PREFIX, UPGRADED
from ramanlive.station.tokens import STATION

BEGUN, DONE = "patient.erase", "record.rebuild"
BLANKED = "(erased)"
# Enough to recognise a training set, however many spectra the patient has.
SPECTRA_TRIED_ON_MODELS = 512
SCANS_LISTED = 50
_AMONG = "IN (SELECT value FROM json_each(?))"


def erase_patient(store: Store, archive: Archive, patient: str, reason: str, operator: str) -> Document:
    """Says what was erased, and what is out of reach. If it fails halfway, the same call finishes it."""
    found = store.rows("SELECT id, name FROM patients WHERE key = ?", id_key(patient))
    if not found:
        if unfinished := finish_erasure(store):
            return unfinished
        named_in = _scans_naming(store, patient)
        raise NotFound(
            f"the record has no patient {patient!r}" + (f". {_advice(named_in)}" if named_in else "")
        )
    # The file is written afresh twice over: to a temporary file, and from there to the write-ahead log.
    store.require_space(2 * store.size_mb())
    models = _models_trained_on(archive, found[0]["id"])
    with store.transaction(operator) as writer:
        if writer.rows("SELECT 1 FROM scans WHERE finished_at IS NULL"):
            raise NotReady("an erasure holds up the record: wait for the scans to end, or abort them")
        _Erasure(writer, *found[0]).carry_out(reason, models)
    finished = finish_erasure(store)
    assert finished
    return finished


def finish_erasure(store: Store) -> Document | None:
    """Clear the traces of rows that an erasure deleted, if that is still to do."""
    last = "SELECT * FROM audit WHERE action != 'store' AND action IN (?, ?) ORDER BY id DESC LIMIT 1"
    entry = store.first(last, BEGUN, DONE)
    if entry is None or entry["action"] == DONE:
        return None
    detail = orjson.loads(entry["detail"])
    backups = sorted(store.folder.glob(f"{BACKUP_PREFIX}[0-9]")) if detail.pop("predates_upgrade") else []
    deleted = [backup.name for backup in backups if _delete_if_copy(store, backup)]
    try:
        store.rebuild()
    except NotReady as obstacle:
        raise NotReady(
            f"the patient is erased, but traces are still in the file: {obstacle}. Send the erasure again"
        ) from None
    with store.transaction(STATION) as writer:
        writer.log(DONE)
    names = ", ".join(repr(model["name"]) for model in detail["models"])
    not_reached = [
        "Backups made before now still hold the patient: delete them, and make a new one.",
        f"Models trained on the patient hold no spectra or ids, but learned from them: train {names} again."
        if names
        else "No stored model was trained on the patient. Models kept elsewhere are not known.",
        "Exports, printed reports, files in a watched folder and clients' copies are outside the record.",
    ]
    not_reached += [
        f"{backup} holds more than the copy that the upgrade made: look at it, and delete it."
        for backup in backups
        if backup.exists()
    ]
    if named_in := detail.pop("named_in"):
        not_reached.append(_advice(named_in))
    return {
        "id": entry["id"],
        "at": entry["at"],
        **detail,
        "deleted_backups": deleted,
        "not_reached": not_reached,
        "seal": writer.head[1].hex(),
    }


def _delete_if_copy(store: Store, backup: Path) -> bool:
    """Only a record that this one contains. Somebody may have gone on working in the copy, or added files."""
    try:
        with closing(Reader(backup)) as copy:
            newest = copy.rows("SELECT id, chain FROM audit ORDER BY id DESC LIMIT 1")
        if not all(store.rows("SELECT 1 FROM audit WHERE id = ? AND chain = ?", *row) for row in newest):
            return False
        (backup / FILE_NAME).unlink()
    except (InputError, StoreError, OSError, sqlite3.Error):
        return False
    with suppress(OSError):
        backup.rmdir()
    return True


class _Erasure:
    def __init__(self, writer: Writer, patient_id: int, patient: str) -> None:
        self._writer = writer
        self._patient_id = patient_id
        self._patient = patient
        self._names = [patient]
        self._touched: dict[str, set[int]] = {"scans": set(), "labels": set()}

    def carry_out(self, reason: str, models: list[Document]) -> None:
        writer = self._writer
        specimens = self._ids("SELECT id FROM specimens WHERE patient_id = ?", self._patient_id)
        own = self._ids(
            f"SELECT scan_id FROM placements p WHERE {IN_FORCE} AND specimen_id {_AMONG}", specimens
        )
        # Scans that were theirs by mistake, and specimens that only ever held theirs by mistake.
        moved_away = self._ids(f"SELECT scan_id FROM placements WHERE specimen_id {_AMONG}", specimens) - own
        specimens |= self._ids(
            f"SELECT specimen_id FROM placements p WHERE scan_id {_AMONG} AND NOT EXISTS"
            f" (SELECT 1 FROM placements WHERE specimen_id = p.specimen_id AND scan_id NOT {_AMONG})",
            own,
            own,
        )
        others = self._ids(f"SELECT patient_id FROM specimens WHERE id {_AMONG}", specimens)
        samples = writer.rows(
            f"SELECT sample FROM specimens s WHERE id {_AMONG} AND length(sample) > 2"
            f" AND NOT EXISTS (SELECT 1 FROM specimens WHERE key = s.key AND id NOT {_AMONG})",
            *[to_json(list(specimens))] * 2,
        )
        self._names += [sample for (sample,) in samples]
        measurements = self._ids(f"SELECT measurement_id FROM diagnoses WHERE scan_id {_AMONG}", own)
        repeats = self._ids(f"SELECT scan_id FROM reprocessings WHERE origin_id {_AMONG}", own | moved_away)
        repeats |= (
            self._ids(f"SELECT scan_id FROM diagnoses WHERE measurement_id {_AMONG}", measurements) - own
        )
        reports = self._reports_naming_them() - own
        counts = {"specimens": len(specimens), "scans": len(own), "spectra": len(measurements)}

        # What a watched folder still holds of them must not come back.
        for table, column, ids in (
            ("spectrum_keys", "key", measurements),
            ("watched_files", "sha256", own | reports),
        ):
            by = "id" if table == "spectrum_keys" else "scan_id"
            sql = f"INSERT OR IGNORE INTO erased_keys SELECT {column} FROM {table} WHERE {by} {_AMONG}"
            writer.connection.execute(sql, (to_json(list(ids)),))
        # Nor must a client's retry bring them back.
        sql = f"SELECT idempotency_key FROM scans WHERE id {_AMONG} AND idempotency_key IS NOT NULL"
        for (key,) in writer.rows(sql, to_json(list(own | moved_away | repeats))):
            writer.connection.execute("INSERT OR IGNORE INTO erased_keys VALUES (?)", (key_digest(key),))
        self._delete("measurements", measurements)
        emptied = repeats - self._ids(f"SELECT scan_id FROM diagnoses WHERE scan_id {_AMONG}", repeats)
        self._delete("scans", own | emptied | reports)
        self._give_new_origins(repeats - emptied - reports)
        self._delete("specimens", specimens)
        self._delete("patients", {self._patient_id, *others} - self._ids("SELECT patient_id FROM specimens"))
        self._forget_names((moved_away | repeats) - emptied - reports)
        self._blank_reasons()
        upgraded_at = self._ids("SELECT max(id) FROM audit WHERE action != 'store' AND action = ?", UPGRADED)
        first_entry = self._blank_old_entries()
        predates = bool(upgraded_at) and first_entry is not None and first_entry < max(upgraded_at)
        detail = {
            "reason": self._without_names(reason),
            **counts,
            "models": models,
            "predates_upgrade": predates,
            "named_in": _scans_naming(writer, self._patient),
        }
        writer.log(BEGUN, detail)

    def _ids(self, sql: str, *values: object) -> set[int]:
        given = (to_json(list(value)) if isinstance(value, set) else value for value in values)
        return {each for (each,) in self._writer.rows(sql, *given)} - {None}

    def _delete(self, table: str, ids: set[int]) -> None:
        """With every row that refers to these, in whichever table."""
        if not ids:
            return
        writer = self._writer
        for child, column in self._references.get(table, ()):
            self._delete(child, self._ids(f"SELECT id FROM {child} WHERE {column} {_AMONG}", ids))
        if table not in UNSEALED:
            writer.raise_floor(table, writer.next_id(table) - 1)
            for row_id in sorted(ids):
                writer.log(ERASED, table_name=table, row_id=row_id)
        writer.connection.execute(f"DELETE FROM {table} WHERE id {_AMONG}", (to_json(list(ids)),))
        self._touched.get(table, set()).update(ids)

    @cached_property
    def _references(self) -> dict[str, list[tuple[str, str]]]:
        found: dict[str, list[tuple[str, str]]] = {}
        for parent, child, column in self._writer.rows(
            'SELECT k."table", t.name, k."from" FROM sqlite_master t, pragma_foreign_key_list(t.name) k'
            " WHERE t.type = 'table'"
        ):
            found.setdefault(parent, []).append((child, column))
        return found

    def _rewrite(self, table: str, row: sqlite3.Row, **changes: object) -> None:
        if any(row[name] != value for name, value in changes.items()):
            self._writer.update(table, row["id"], ERASED, **changes)
            self._touched.get(table, set()).add(row["id"])

    def _rows_of(self, table: str, scan_ids: set[int]) -> list[sqlite3.Row]:
        return self._writer.rows(f"SELECT * FROM {table} WHERE scan_id {_AMONG}", to_json(list(scan_ids)))

    def _give_new_origins(self, scan_ids: set[int]) -> None:
        """A reprocessing that began from an erased scan may hold others' spectra, which must stay theirs."""
        for scan_id in sorted(scan_ids - self._ids("SELECT scan_id FROM reprocessings")):
            origin_id = min(self._ids(f"SELECT {ORIGIN} FROM diagnoses d WHERE scan_id = ?", scan_id))
            self._writer.insert("reprocessings", scan_id=scan_id, origin_id=origin_id)

    def _forget_names(self, scan_ids: set[int]) -> None:
        """These scans stay, without what they were first called. Their placements say whose they are now."""
        writer = self._writer
        for scan in writer.rows(f"SELECT * FROM scans WHERE id {_AMONG}", to_json(list(scan_ids))):
            request = _without(scan["request"], "sample", "patient", "fields", "file")
            error = scan["error"] and self._without_names(scan["error"])
            self._rewrite("scans", scan, sample=None, request=request, idempotency_key=None, error=error)
        for label in self._rows_of("labels", scan_ids):
            if id_key(label["group_name"] or "") == id_key(self._patient):
                self._rewrite("labels", label, group_name=None)
        for diagnosis in self._rows_of("diagnoses", scan_ids):
            self._rewrite(
                "diagnoses", diagnosis, sample=None, document=_without(diagnosis["document"], "sample")
            )
            [measured] = writer.rows(
                "SELECT id, details FROM measurements WHERE id = ?", diagnosis["measurement_id"]
            )
            self._rewrite("measurements", measured, details=_without(measured["details"], "file"))
        for table in ("watched_files", "inbox_files"):
            self._delete(table, {row["id"] for row in self._rows_of(table, scan_ids)})

    def _reports_naming_them(self) -> set[int]:
        """Files that gave no spectra, such as a photo in their folder."""
        sql = (
            "SELECT id, json_extract(request, '$.file') AS file FROM scans WHERE state = 'failed'"
            " AND file IS NOT NULL AND NOT EXISTS (SELECT 1 FROM diagnoses WHERE scan_id = scans.id)"
        )
        return {scan_id for scan_id, name in self._writer.rows(sql) if self._mention.search(id_key(name))}

    def _blank_reasons(self) -> None:
        for table in ("placements", "labels"):
            for row in self._writer.rows(f"SELECT id, reason FROM {table} WHERE reason IS NOT NULL"):
                self._rewrite(table, row, reason=self._without_names(row["reason"]))

    def _blank_old_entries(self) -> int | None:
        """Format 1 wrote names into the log itself. Gives the first entry about any row that was touched."""
        first = None
        for table, ids in self._touched.items():
            sql = (
                f"SELECT id, detail FROM audit WHERE action != 'store' AND table_name = ? AND row_id {_AMONG}"
            )
            for entry in self._writer.rows(sql, table, to_json(list(ids))):
                first = min(first or entry["id"], entry["id"])
                if orjson.loads(entry["detail"] or "{}").keys() & {"sample", "group"}:
                    self._rewrite("audit", entry, detail=None)
        return first

    @cached_property
    def _mention(self) -> re.Pattern[str]:
        return _any_of(map(id_key, self._names))

    def _without_names(self, text: str) -> str:
        if not self._mention.search(id_key(text)):
            return text
        left = _any_of(self._names).sub(BLANKED, text)
        return BLANKED if self._mention.search(id_key(left)) else left


def _scans_naming(record: Rows, patient: str) -> list[int]:
    """Scans of no patient, or of another, whose sample id, fields or file mention this one."""
    sql = (
        "SELECT scan_id, search, json_extract(request, '$.file')"
        " FROM placements JOIN scans ON scans.id = scan_id"
    )
    mention = _any_of([id_key(patient)])
    found = {
        scan_id
        for scan_id, search, file in record.rows(sql)
        if mention.search(f"{search} {id_key(file or '')}")
    }
    return sorted(found)[:SCANS_LISTED]


def _advice(scan_ids: list[int]) -> str:
    return (
        f"The id is also part of a sample id, field or file name of scan {', '.join(map(str, scan_ids))}. "
        "If that is theirs, give it the patient by a correction, and erase again."
    )


def _any_of(names: Iterable[str]) -> re.Pattern[str]:
    """As whole words, so that P1 is not found in P17."""
    either = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.compile(rf"(?<![^\W_])(?:{either})(?![^\W_])", re.IGNORECASE)


def _without(document: str, *names: str) -> str:
    fields = orjson.loads(document)
    return (
        to_json({name: each for name, each in fields.items() if name not in names})
        if fields.keys() & names
        else document
    )


def _models_trained_on(archive: Archive, patient_id: int) -> list[Document]:
    sql = (
        "SELECT measurement_id FROM specimens s JOIN placements p ON p.specimen_id = s.id"
        f" JOIN diagnoses d ON d.scan_id = p.scan_id WHERE patient_id = ? AND {IN_FORCE}"
    )
    ids = [each for (each,) in archive.reader.rows(sql, patient_id)]
    parts = []
    for measurements in archive.measurements(ids[:: len(ids) // SPECTRA_TRIED_ON_MODELS + 1]):
        for batch in batches(measurements):
            with suppress(InputError):
                parts.append(without_saturated_points(as_spectra(batch)))
    found = []
    for model_id, name in archive.reader.rows("SELECT id, name FROM models"):
        for part in parts:
            with suppress(InputError):
                if archive.model(model_id).value.trained_on(part).any():
                    found.append({"id": model_id, "name": name})
                    break
    return found
