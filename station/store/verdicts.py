"""The rows of verdicts, and the diagnoses that a specimen's verdict is made from."""

import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby

import orjson

from ramanlive.models import Verdict
from ramanlive.reasons import Reason
from ramanlive.station.errors import NotFound
from ramanlive.station.replies import Document
from ramanlive.station.store.audit import ROUTINE, Rows, Writer, to_json
from ramanlive.station.store.specimens import IN_FORCE, specimen_row

# The reasons that the station gives in place of the model's finding.
WITHHOLDING = ("no_spectra", "cut_short", "still_scanning", "left_out")
_OWN_SPECTRA = (
    "FROM placements p JOIN diagnoses own ON own.scan_id = p.scan_id {} "
    f"WHERE p.specimen_id = ?1 AND NOT p.withdrawn AND {IN_FORCE}"
)
_VERDICTS = (
    "SELECT *, (SELECT max(id) FROM verdicts v WHERE {0} AND v.id < verdicts.id) AS supersedes,"
    " (SELECT min(id) FROM verdicts v WHERE {0} AND v.id > verdicts.id) AS superseded_by FROM verdicts"
).format("v.specimen_id = verdicts.specimen_id")


@dataclass(slots=True)
class Spectrum:
    """One distinct spectrum of a specimen, with its newest diagnosis by the model that was asked for."""

    measurement_id: int
    scan_id: int
    measured_at: str
    diagnosis_id: int | None
    diagnosis: str | None


@dataclass(frozen=True)
class Draft:
    """A verdict that is not stored. `fields_from` are placements, since a stored verdict names nobody."""

    specimen_id: int
    model_id: int | None
    document: Document
    diagnosis_ids: list[int]
    fields_from: list[int]


def withheld(verdict: Verdict, reason: Reason) -> Verdict:
    return replace(
        verdict, outcome="inconclusive", label=None, probabilities=None, quantity=None, reasons=(reason,)
    )


def distinct_spectra(record: Rows, specimen_id: int, model_id: int | None) -> list[Spectrum]:
    """Those of its scans that are not withdrawn, as measured. A copy counts once."""
    joins = (
        "JOIN scans ON scans.id = p.scan_id LEFT JOIN spectrum_keys k ON k.id = own.measurement_id"
        " LEFT JOIN diagnoses d ON d.id ="
        " (SELECT max(id) FROM diagnoses WHERE measurement_id = own.measurement_id AND model_id IS ?2)"
    )
    sql = (
        "SELECT k.key, own.measurement_id, p.scan_id, scans.at, d.id, d.document,"
        f" json_extract(own.document, '$.source') = 'spectrometer' {_OWN_SPECTRA.format(joins)}"
    )
    spectra: list[Spectrum] = []
    first_copies: dict[bytes, Spectrum] = {}
    for key, *found, is_own_exposure in sorted(
        record.rows(sql, specimen_id, model_id), key=lambda row: row[1]
    ):
        spectrum = Spectrum(*found)
        first = first_copies.setdefault(key, spectrum)
        if first is spectrum or is_own_exposure:
            spectra.append(spectrum)
        elif (spectrum.diagnosis_id or 0) > (first.diagnosis_id or 0):
            first.diagnosis_id, first.diagnosis = spectrum.diagnosis_id, spectrum.diagnosis
    return spectra


def models_of(record: Rows, specimen_id: int) -> list[int | None]:
    """The models that have diagnosed its spectra. The one that did so last is last."""
    joins = "JOIN diagnoses d ON d.measurement_id = own.measurement_id"
    sql = f"SELECT d.model_id {_OWN_SPECTRA.format(joins)} GROUP BY d.model_id ORDER BY max(d.id)"
    return [model_id for (model_id,) in record.rows(sql, specimen_id)]


def is_being_scanned(record: Rows, specimen_id: int) -> bool:
    sql = (
        "SELECT 1 FROM scans INDEXED BY scans_open LEFT JOIN reprocessings r ON r.scan_id = scans.id"
        " CROSS JOIN placements p ON p.scan_id = coalesce(r.origin_id, scans.id)"
        f" WHERE finished_at IS NULL AND +p.specimen_id = ? AND {IN_FORCE}"
        " AND EXISTS (SELECT 1 FROM diagnoses WHERE scan_id = scans.id)"
    )
    return bool(record.rows(sql, specimen_id))


def scans_unless_completed(record: Rows, scan_ids: Sequence[int]) -> list[sqlite3.Row]:
    """None of them, if all were completed. A running scan's `result` is not yet written."""
    among = "FROM scans WHERE id IN (SELECT value FROM json_each(?1))"
    sql = (
        "SELECT id, state, finished_at, request, total,"
        " coalesce(json_extract(result, '$.refused'), 0) AS refused,"
        f" (SELECT count(*) FROM diagnoses WHERE scan_id = scans.id) AS done {among}"
        f" AND EXISTS (SELECT 1 {among} AND state != 'completed') ORDER BY id"
    )
    return record.rows(sql, to_json(scan_ids))


def newest_diagnoses(record: Rows, measurement_ids: Sequence[int]) -> list[str]:
    sql = (
        "SELECT document FROM json_each(?) CROSS JOIN diagnoses"
        " ON diagnoses.id = (SELECT max(id) FROM diagnoses WHERE measurement_id = value)"
    )
    return [document for (document,) in record.rows(sql, to_json(measurement_ids))]


def placements_with_fields(record: Rows, specimen_id: int) -> list[int]:
    sql = (
        "SELECT min(id) FROM placements p WHERE specimen_id = ? AND fields IS NOT NULL AND NOT withdrawn"
        f" AND {IN_FORCE} AND EXISTS (SELECT 1 FROM diagnoses WHERE scan_id = p.scan_id)"
        " GROUP BY fields ORDER BY 1"
    )
    return [placement_id for (placement_id,) in record.rows(sql, specimen_id)]


def due_specimens(record: Rows) -> list[int]:
    return [specimen_id for (specimen_id,) in record.rows("SELECT id FROM verdicts_due ORDER BY since")]


def due_since(record: Rows, specimen_id: int) -> int | None:
    """A number that changes whenever the specimen does."""
    return record.number("SELECT since FROM verdicts_due WHERE id = ?", specimen_id)


def judged_by_another(record: Rows, model_id: int) -> list[int]:
    """Specimens whose verdict in force is another model's, though this one has diagnosed them."""
    sql = (
        "SELECT DISTINCT v.specimen_id FROM scans LEFT JOIN reprocessings r ON r.scan_id = scans.id"
        " CROSS JOIN placements p"
        " ON p.id = (SELECT max(id) FROM placements WHERE scan_id = coalesce(origin_id, scans.id))"
        " CROSS JOIN verdicts v ON v.id = (SELECT max(id) FROM verdicts WHERE specimen_id = p.specimen_id)"
        " WHERE v.model_id IS NOT ?1"
        " AND (SELECT model_id FROM diagnoses WHERE scan_id = scans.id LIMIT 1) = ?1"
    )
    return [specimen_id for (specimen_id,) in record.rows(sql, model_id)]


def save_verdict(writer: Writer, draft: Draft) -> None:
    """Only one that says something new is added."""
    writer.connection.execute("DELETE FROM verdicts_due WHERE id = ?", (draft.specimen_id,))
    text = to_json(draft.document)
    if earlier := newest_verdict(writer, draft.specimen_id):
        fields = [_fields(writer, ids) for ids in (orjson.loads(earlier["fields_from"]), draft.fields_from)]
        if earlier["document"] == text and fields[0] == fields[1]:
            return
    elif not draft.diagnosis_ids:
        return
    writer.insert(
        "verdicts",
        ROUTINE,
        at=writer.at,
        specimen_id=draft.specimen_id,
        model_id=draft.model_id,
        document=text,
        diagnosis_runs=to_json(_runs(draft.diagnosis_ids)),
        fields_from=to_json(draft.fields_from),
    )


def newest_verdict(record: Rows, specimen_id: int) -> sqlite3.Row | None:
    return record.first(f"{_VERDICTS} WHERE specimen_id = ? ORDER BY id DESC LIMIT 1", specimen_id)


def verdict_row(record: Rows, verdict_id: int) -> sqlite3.Row:
    return record.row("verdicts", verdict_id, query=_VERDICTS)


def verdict_rows(record: Rows, after: int, limit: int, specimen_id: int | None = None) -> list[sqlite3.Row]:
    of_specimen = "? IS NULL" if specimen_id is None else "specimen_id = ?"
    return record.rows(
        f"{_VERDICTS} WHERE {of_specimen} AND id > ? ORDER BY id LIMIT ?", specimen_id, after, limit
    )


def diagnosis_ids_of(row: sqlite3.Row) -> list[int]:
    return [each for first, last in orjson.loads(row["diagnosis_runs"]) for each in range(first, last + 1)]


def describe_verdict(record: Rows, row: sqlite3.Row) -> Document:
    draft = Draft(
        row["specimen_id"], None, orjson.loads(row["document"]), [], orjson.loads(row["fields_from"])
    )
    return describe_draft(record, draft) | {
        name: row[name] for name in ("id", "at", "supersedes", "superseded_by")
    }


def describe_verdicts(record: Rows, rows: Iterable[sqlite3.Row]) -> list[Document]:
    found = []
    for row in rows:
        # An erasure may have come between the two reads.
        with suppress(NotFound):
            found.append(describe_verdict(record, row))
    return found


def describe_draft(record: Rows, draft: Draft) -> Document:
    specimen = specimen_row(record, draft.specimen_id)
    return {
        **dict.fromkeys(("id", "at", "supersedes", "superseded_by")),
        "specimen_id": draft.specimen_id,
        "sample": specimen["sample"],
        "patient": specimen["patient"],
        "fields": _fields(record, draft.fields_from),
        **draft.document,
    }


def _fields(record: Rows, placement_ids: Sequence[int]) -> dict[str, str]:
    """Where the scans of a specimen differ in a field, it lists their values."""
    values: dict[str, dict[str, None]] = {}
    sql = "SELECT fields FROM placements WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id"
    for (fields,) in record.rows(sql, to_json(placement_ids)) if placement_ids else ():
        for name, value in orjson.loads(fields).items():
            values.setdefault(name, {})[value] = None
    return {name: ", ".join(each) for name, each in values.items()}


def _runs(ids: Iterable[int]) -> list[tuple[int, int]]:
    """The first and last of each run of consecutive ids."""
    runs = (list(run) for _, run in groupby(enumerate(sorted(ids)), lambda pair: pair[1] - pair[0]))
    return [(run[0][1], run[-1][1]) for run in runs]
