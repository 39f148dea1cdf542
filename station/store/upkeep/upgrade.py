"""Bring an older record to today's format. Old rows are never changed, so their seals still hold."""

import logging
import re
import sqlite3
from collections import defaultdict
from contextlib import suppress
from itertools import groupby

import orjson

from ramanlive.errors import InputError
from ramanlive.specimens import id_key
from ramanlive.station.errors import NotFound, StoreError
from ramanlive.station.measurement import keys_of
from ramanlive.station.replies.scans import ScanKind, ScanState
from ramanlive.station.store import files
from ramanlive.station.store.audit import Writer, to_json
from ramanlive.station.store.database import Reader
from ramanlive.station.store.measurements import Archive
from ramanlive.station.store.scans import tally
from ramanlive.station.store.schema import MIGRATIONS
from ramanlive.station.store.specimens import Placement, note_file_name, place
from ramanlive.station.store.upkeep.backup import copying
from ramanlive.station.store.upkeep.seals import ADOPTED
from ramanlive.station.tokens import STATION

UPGRADED = "record.upgrade"
BACKUP_PREFIX = "backup-format-"


def upgrade(record: Reader, connection: sqlite3.Connection) -> None:
    """After a backup, in numbered steps, each whole or not at all."""
    backup = record.folder / f"{BACKUP_PREFIX}{record.version}"
    logging.getLogger(__name__).warning(
        "upgrading the record in %s: a large one takes minutes. "
        "Its old form is kept in %s, until one of its patients is erased",
        record.folder,
        backup.name,
    )
    with copying(record, backup):
        pass
    for version, script in enumerate(MIGRATIONS[record.version :], record.version + 1):
        try:
            connection.executescript(f"PRAGMA cache_size = -200000; BEGIN IMMEDIATE; {script}")
            writer = Writer(connection, STATION)
            if version == 2:
                # The record itself may be locked against readers until this commits.
                _to_format_2(writer, Reader(backup))
            writer.log(UPGRADED, {"format": version})
            connection.execute(f"PRAGMA user_version = {version}")
            connection.commit()
        except sqlite3.Error as error:
            raise StoreError(f"cannot bring {record.path} to format {version}: {error}") from error
        finally:
            connection.rollback()
            connection.execute("PRAGMA cache_size = -2000")
        record.version = version


def _to_format_2(writer: Writer, old: Reader) -> None:
    try:
        _key_spectra(writer, Archive(old))
    finally:
        old.close()
    _adopt_diagnoses(writer)
    _link_reprocessings(writer)
    _place_scans(writer)
    _list_watched_files(writer)
    # Verdicts are stored from the first time that they are asked for, so pollers get no old ones as news.
    writer.connection.execute("DELETE FROM verdicts_due")


def _key_spectra(writer: Writer, archive: Archive) -> None:
    ids = [each for (each,) in writer.rows("SELECT DISTINCT measurement_id FROM diagnoses ORDER BY 1")]
    for start in range(0, len(ids), 256):
        _key_batch(writer, archive, ids[start : start + 256])


def _key_batch(writer: Writer, archive: Archive, ids: list[int]) -> None:
    """A damaged row gets no key. `verify` names it, and the rest of the record must still open."""
    try:
        [measurements] = archive.measurements(ids)
        keys = list(zip((each.id for each in measurements), keys_of(measurements), strict=True))
    except (InputError, NotFound, ValueError, TypeError):
        for each in ids if len(ids) > 1 else ():
            _key_batch(writer, archive, [each])
    else:
        writer.connection.executemany("INSERT INTO spectrum_keys VALUES (?, ?)", keys)


def _adopt_diagnoses(writer: Writer) -> None:
    """One scan for each day's diagnoses of a sample from /v1/classify."""
    sql = (
        "SELECT sample, json_extract(document, '$.operator') AS operator, id,"
        " json_extract(document, '$.at') AS at, json_extract(document, '$.outcome') AS outcome,"
        " json_extract(document, '$.label') AS label FROM diagnoses"
        " WHERE scan_id IS NULL AND json_valid(document) ORDER BY sample, operator, id"
    )
    days = groupby(writer.rows(sql), lambda row: (row["sample"], row["operator"], row["at"][:10]))
    for rows in sorted((list(rows) for _, rows in days), key=lambda rows: rows[0]["id"]):
        first, last = rows[0], rows[-1]
        scan_id = writer.insert(
            "scans",
            ADOPTED,
            at=first["at"],
            operator=first["operator"],
            kind=str(ScanKind.CLASSIFY),
            sample=first["sample"],
            request=to_json({"first_id": first["id"], "last_id": last["id"]}),
            total=len(rows),
            state=str(ScanState.COMPLETED),
            finished_at=last["at"],
            result=to_json(tally(map(dict, rows))),
        )
        writer.connection.executemany(
            "UPDATE diagnoses SET scan_id = ? WHERE id = ?", [(scan_id, row["id"]) for row in rows]
        )


def _link_reprocessings(writer: Writer) -> None:
    origins: dict[int, int] = {}
    for scan_id, of in writer.rows(
        "SELECT id, json_extract(request, '$.scan_id') FROM scans WHERE kind = 'reprocess' ORDER BY id"
    ):
        origins[scan_id] = origins.get(of, of)
        writer.insert("reprocessings", scan_id=scan_id, origin_id=origins[scan_id])


def _place_scans(writer: Writer) -> None:
    """The patient is the group of a scan's labels. Other scans get their sample's, if it has just one."""
    named: dict[int, list[str]] = defaultdict(list)
    for scan_id, group in writer.rows(
        "SELECT scan_id, group_name FROM labels WHERE group_name != '' ORDER BY id"
    ):
        if not named[scan_id] or id_key(named[scan_id][-1]) != id_key(group):
            named[scan_id].append(group)
    scans = writer.rows(
        "SELECT id, sample, request FROM scans WHERE kind IN ('scan', 'import', 'classify')"
        " AND sample != '' ORDER BY id"
    )
    patients: dict[str, dict[str, str]] = defaultdict(dict)
    for scan_id, sample, _ in scans:
        for last in named.get(scan_id, [])[-1:]:
            patients[id_key(sample)][id_key(last)] = last
    for scan_id, sample, request in scans:
        shared = list(patients[id_key(sample)].values())
        name = None
        with suppress(orjson.JSONDecodeError):
            name = orjson.loads(request).get("file")
        from_file = bool(name) and re.sub(r" \(scan \d+\)$", "", sample) == name
        history: list[str | None] = [*named.get(scan_id, shared if len(shared) == 1 else [])] or [None]
        for number, patient in enumerate(history):
            reason = "the patient was changed with the class" if number else None
            placement = Placement(
                sample, patient, patient_from="label" if patient and not from_file else None
            )
            specimen_id = place(writer, scan_id, placement, reason, from_file=from_file)
        if name and from_file and specimen_id:
            note_file_name(writer, name, specimen_id)


def _list_watched_files(writer: Writer) -> None:
    """A key was "HASH:PATH". One with a number in front marked a part of a file that was not yet done."""
    for key, scan_id in writer.rows("SELECT key, scan_id FROM inbox_files ORDER BY id"):
        if match := re.fullmatch("(?s)([0-9a-f]{64}):(.*)", key):
            files.note_version(writer, [scan_id], match[2], bytes.fromhex(match[1]), None)
