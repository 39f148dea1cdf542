"""Patients and specimens, and the specimen that each scan belongs to.

A scan's placement says whose it is. A correction adds a placement, and the newest one is in force.
"""

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import orjson

from ramanlive.specimens import id_key
from ramanlive.station.errors import NotFound, NotReady
from ramanlive.station.store.audit import ROUTINE, Rows, Writer, to_json

CORRECTED = "scan.correct"
IN_FORCE = "p.id = (SELECT max(id) FROM placements WHERE scan_id = p.scan_id)"
_SPECIMENS = (
    "SELECT specimens.*, patients.name AS patient, patients.key AS patient_key"
    " FROM specimens LEFT JOIN patients ON patients.id = patient_id"
)


@dataclass(frozen=True)
class Placement:
    """`sample` is spelled as it was given. Without one, the scan belongs to no specimen.

    A patient that did not come with the scan is from a `label`, or is presumed from the `sample` id.
    """

    sample: str | None = None
    patient: str | None = None
    fields: Mapping[str, str] = field(default_factory=dict)
    withdrawn: bool = False
    patient_from: Literal["label", "sample"] | None = None


def presume_patient(record: Rows, placement: Placement) -> Placement:
    """A client that names patients only with labels goes on using the bare sample id for that specimen.

    An id that also has another specimen, or whose latest scan came with its patient, names nobody.
    """
    if placement.patient or not placement.sample:
        return placement
    sql = (
        f"SELECT patient, patient_from FROM ({_SPECIMENS} WHERE specimens.key = ?) s JOIN placements ON"
        " placements.id = (SELECT id FROM placements p"
        f" WHERE specimen_id = s.id AND {IN_FORCE} ORDER BY id DESC LIMIT 1) LIMIT 2"
    )
    match list(map(tuple, record.rows(sql, id_key(placement.sample)))):
        case [(str(patient), str())]:
            return replace(placement, patient=patient, patient_from="sample")
    return placement


def place(
    writer: Writer, scan_id: int, placement: Placement, reason: str | None = None, *, from_file: bool = False
) -> int | None:
    """Gives the specimen's id. `from_file` says that the sample id is a file's name, for want of another."""
    earlier = writer.rows(
        "SELECT specimen_id FROM placements WHERE scan_id = ? ORDER BY id DESC LIMIT 1", scan_id
    )
    sample, patient = placement.sample, placement.patient
    specimen_id = _specimen_id(writer, sample, patient, from_file) if sample else None
    writer.insert_signed(
        "placements",
        CORRECTED if reason else ROUTINE,
        {"scan_id": scan_id} if reason else None,
        scan_id=scan_id,
        specimen_id=specimen_id,
        sample=sample,
        patient_from=placement.patient_from,
        fields=to_json(dict(placement.fields)) if placement.fields else None,
        withdrawn=int(placement.withdrawn),
        reason=reason,
        search=id_key(" ".join(filter(None, (sample, patient, *placement.fields.values())))),
    )
    if earlier:
        for changed in (earlier[0][0], specimen_id):
            mark_due(writer, changed)
    return specimen_id


def placement_of(record: Rows, scan_id: int) -> Placement:
    return next(map(_placement, reversed(placements(record, scan_id))), Placement())


def placements(record: Rows, scan_id: int) -> list[sqlite3.Row]:
    """Oldest first."""
    return record.rows(
        "SELECT p.*, patients.name AS patient FROM placements p"
        " LEFT JOIN specimens ON specimens.id = specimen_id"
        " LEFT JOIN patients ON patients.id = patient_id WHERE scan_id = ? ORDER BY p.id",
        scan_id,
    )


def name_patient(
    writer: Writer,
    specimen_id: int,
    patient: str | None,
    reason: str,
    patient_from: Literal["label"] | None = None,
) -> None:
    """Give a patient to the scans that have none, or a presumed one. Their file's name goes along."""
    named = None
    for scan_id in scans_of(writer, specimen_id, withdrawn_too=True):
        if not (now := placement_of(writer, scan_id)).patient or now.patient_from == "sample":
            named = place(writer, scan_id, replace(now, patient=patient, patient_from=patient_from), reason)
    if scans_of(writer, specimen_id, withdrawn_too=True, limit=1):
        return
    for (key,) in writer.rows(
        "SELECT key FROM file_names f WHERE specimen_id = ?"
        " AND id = (SELECT max(id) FROM file_names WHERE key = f.key)",
        specimen_id,
    ):
        writer.insert("file_names", key=key, specimen_id=named)


def mark_due(writer: Writer, specimen_id: int | None) -> None:
    """Its verdict must be made again. This commits with the change, so a crash cannot come between them."""
    if specimen_id:
        writer.connection.execute("REPLACE INTO verdicts_due VALUES (?, ?)", (specimen_id, writer.head[0]))
        writer.verdicts_due = True


def scans_of(record: Rows, specimen_id: int, *, withdrawn_too: bool = False, limit: int = -1) -> list[int]:
    sql = f"SELECT scan_id FROM placements p WHERE specimen_id = ? AND withdrawn <= ? AND {IN_FORCE} LIMIT ?"
    return sorted(scan_id for (scan_id,) in record.rows(sql, specimen_id, withdrawn_too, limit))


def specimen_row(record: Rows, specimen_id: int) -> sqlite3.Row:
    return record.row("specimens", specimen_id, query=_SPECIMENS)


def exact_specimen(record: Rows, sample: str, patient: str | None) -> int | None:
    sql = f"{_SPECIMENS} WHERE specimens.key = ? AND patient_id IS "
    of_patient = "coalesce((SELECT id FROM patients WHERE key = ?), 0)" if patient else "?"
    return record.number(sql + of_patient, id_key(sample), id_key(patient) if patient else None)


def find_specimen(record: Rows, sample: str | None, patient: str | None) -> int:
    """The one specimen that these ids can mean. An empty `patient` asks for the one that has none."""
    if sample is None:
        found = record.rows(f"{_SPECIMENS} WHERE patients.key = ?", id_key(patient or ""))
    else:
        found = record.rows(f"{_SPECIMENS} WHERE specimens.key = ?", id_key(sample))
        # A file's name that was used again stands for the newest file only.
        if newest := _named_by_file(record, sample):
            found = [row for row in found if not row["from_file"]] + newest
        found = [row for row in found if patient is None or (row["patient_key"] or "") == id_key(patient)]
    ids = {row["id"] for row in found if scans_of(record, row["id"], limit=1)}
    anonymous = ids & {row["id"] for row in found if not row["patient"]}
    # A client that gives no patients asks for what it has just scanned.
    if (
        len(ids) == 2
        and len(anonymous) == 1
        and max(ids, key=lambda each: scans_of(record, each)[-1:]) in anonymous
    ):
        ids = anonymous
    asked = " of ".join(
        f"the {what} {name!r}" for what, name in (("sample", sample), ("patient", patient)) if name
    )
    if len(ids) > 1:
        way_out = "give its sample id" if sample is None else "give the patient (empty for none)"
        raise NotReady(f"{len(ids)} specimens match {asked}: {way_out}, or the specimen_id")
    if not ids:
        raise NotFound(f"there is no diagnosis of {asked}")
    return int(ids.pop())


def specimen_of_file_name(record: Rows, name: str, patient: str | None) -> int | None:
    """The specimen that a file or folder of this name last went to."""
    of_patient = [
        row for row in _named_by_file(record, name) if not patient or row["patient_key"] == id_key(patient)
    ]
    return of_patient[-1]["id"] if of_patient else None


def note_file_name(writer: Writer, name: str, specimen_id: int) -> None:
    if specimen_of_file_name(writer, name, None) != specimen_id:
        writer.insert("file_names", key=id_key(name), specimen_id=specimen_id)


def _named_by_file(record: Rows, name: str) -> list[sqlite3.Row]:
    """For each patient, and for none, the newest specimen under that name. The newest of all is last."""
    newest = (
        "SELECT specimen_id, max(f.id) AS turn FROM file_names f JOIN specimens s ON s.id = specimen_id"
        " WHERE f.key = ? GROUP BY s.patient_id"
    )
    return record.rows(
        f"{_SPECIMENS} JOIN ({newest}) ON specimen_id = specimens.id ORDER BY turn", id_key(name)
    )


def _specimen_id(writer: Writer, sample: str, patient: str | None, from_file: bool) -> int:
    if known := exact_specimen(writer, sample, patient):
        return known
    patient_id = None
    if patient:
        found = writer.number("SELECT id FROM patients WHERE key = ?", id_key(patient))
        patient_id = found or writer.insert("patients", name=patient, key=id_key(patient))
    return writer.insert(
        "specimens", patient_id=patient_id, sample=sample, key=id_key(sample), from_file=int(from_file)
    )


def _placement(row: sqlite3.Row) -> Placement:
    fields = orjson.loads(row["fields"] or "{}")
    return Placement(row["sample"], row["patient"], fields, bool(row["withdrawn"]), row["patient_from"])
