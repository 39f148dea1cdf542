"""Check that a record is whole: its seals hold, and its diagnoses and verdicts follow from its raw counts."""

import math
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import orjson

from ramanlive import __version__
from ramanlive.errors import InputError
from ramanlive.models import Diagnosis, specimen_verdict
from ramanlive.reasons import Reason
from ramanlive.station.measurement import diagnose, keys_of
from ramanlive.station.store.audit import to_json
from ramanlive.station.store.database import Reader
from ramanlive.station.store.measurements import Archive
from ramanlive.station.store.upkeep.damage import Mark, broken_pages, lost_entries
from ramanlive.station.store.upkeep.seals import broken_seals
from ramanlive.station.store.verdicts import WITHHOLDING, diagnosis_ids_of, withheld

MAX_PROBLEMS = 1000
# Another processor or library build may round differently.
TOLERANCE = 1e-6
_COUNTED = ("spectra", "answered", "votes", "refusals", "error")


@dataclass(frozen=True)
class Verification:
    """`head` is the newest seal. Noted elsewhere, it shows later that the log was not rewritten whole."""

    problems: list[str]
    diagnoses: int = 0
    audit_entries: int = 0
    head: str | None = None


def verify(folder: Path, noted_seal: str | None = None) -> Verification:
    """Works beside a running service, on the record as of the start. `noted_seal` is an earlier `head`."""
    if noted_seal is not None and not re.fullmatch("[0-9a-fA-F]{64}", noted_seal):
        raise InputError("a seal is 64 hexadecimal digits, as `ramanlive verify` prints it")
    mark = Mark.read(folder)
    with closing(Reader(folder)) as reader, reader.snapshot() as snapshot:
        # A flipped bit may leave text that is not UTF-8, and its row must still be named.
        snapshot.text_factory = partial(str, encoding="utf-8", errors="surrogateescape")
        checks = (
            broken_pages(snapshot, "integrity_check"),
            lost_entries(snapshot, mark),
            _lost_seal(snapshot, noted_seal),
            broken_seals(snapshot),
            _wrong_diagnoses(snapshot, archive := Archive(reader)),
            _wrong_verdicts(snapshot, archive),
        )
        problems = list(islice(_run_all(checks), MAX_PROBLEMS))
        with suppress(sqlite3.DatabaseError):
            newest = snapshot.execute(
                "SELECT (SELECT count(*) FROM audit), lower(hex(chain)) FROM audit ORDER BY id DESC"
            ).fetchone()
            diagnoses = snapshot.execute("SELECT count(*) FROM diagnoses").fetchone()[0]
            return Verification(problems, diagnoses, *newest or ())
        return Verification(problems)


def _run_all(checks: Iterable[Iterator[str]]) -> Iterator[str]:
    """Damage that ends one check does not hide what the others find."""
    for check in checks:
        try:
            yield from (problem.encode(errors="replace").decode() for problem in check)
        except sqlite3.DatabaseError as error:
            yield f"the database is damaged: {error}"


def _lost_seal(snapshot: sqlite3.Connection, seal: str | None) -> Iterator[str]:
    if (
        seal
        and not snapshot.execute("SELECT 1 FROM audit WHERE chain = ?", (bytes.fromhex(seal),)).fetchone()
    ):
        yield "the noted seal is not in the audit log: the log was rewritten or cut, or is another record's"


def _wrong_diagnoses(snapshot: sqlite3.Connection, archive: Archive) -> Iterator[str]:
    key = (
        "(SELECT key FROM spectrum_keys WHERE id = measurement_id)" if archive.reader.version > 1 else "NULL"
    )
    diagnoses = snapshot.execute(f"SELECT *, {key} AS key FROM diagnoses ORDER BY id")
    while chunk := diagnoses.fetchmany(256):
        for _, rows in groupby(chunk, lambda row: row["model_id"]):
            yield from _recompute(list(rows), archive)


def _recompute(rows: list[sqlite3.Row], archive: Archive) -> Iterator[str]:
    try:
        model = archive.model(rows[0]["model_id"]).value if rows[0]["model_id"] else None
        measurements = [archive.behind(row) for row in rows]
        again = diagnose(measurements, model)
        # The key decides what counts as a copy. A bench's own spectra are never copies.
        rekeyed = [
            row["measurement_id"]
            for row, measurement in zip(rows, measurements, strict=True)
            if archive.reader.version > 1
            and measurement.setup.source != "spectrometer"
            and [row["key"]] != keys_of([measurement])
        ]
        stored = [orjson.loads(row["document"]) for row in rows]
        differing = [
            row["id"]
            for row, old, new in zip(rows, stored, again, strict=True)
            if not _agree(old, new.to_dict())
        ]
    # An altered row can hold anything, and must be named whatever it breaks.
    except Exception as error:
        if len(rows) == 1:
            yield f"diagnoses {rows[0]['id']} cannot be recomputed: {error}"
        else:
            for row in rows:
                yield from _recompute([row], archive)
        return
    yield from (f"spectrum_keys {measurement_id} was altered" for measurement_id in rekeyed)
    for row, old in zip(rows, stored, strict=True):
        if row["id"] in differing:
            made_by = (
                "" if old.get("software") == __version__ else f" (made by release {old.get('software')})"
            )
            yield f"diagnoses {row['id']} does not follow from its raw counts{made_by}"


def _wrong_verdicts(snapshot: sqlite3.Connection, archive: Archive) -> Iterator[str]:
    sql = "SELECT document FROM diagnoses WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id"
    for row in snapshot.execute("SELECT * FROM verdicts ORDER BY id") if archive.reader.version > 1 else ():
        try:
            ids, stored = diagnosis_ids_of(row), orjson.loads(row["document"])
            diagnoses = [
                Diagnosis.from_dict(orjson.loads(text)) for (text,) in snapshot.execute(sql, (to_json(ids),))
            ]
            # Some were erased, with the patient whose they turned out to be. The seals show any other loss.
            if len(diagnoses) < len(ids):
                continue
            decide = archive.model(row["model_id"]).value.verdict if row["model_id"] else specimen_verdict
            again = decide(diagnoses)
            if stored["reasons"] and stored["reasons"][0]["code"] in WITHHOLDING:
                again = withheld(again, Reason(**stored["reasons"][0]))
            new = again.to_dict()
            if not _agree(stored, new) or any(stored[name] != new[name] for name in _COUNTED):
                yield f"verdicts {row['id']} does not follow from its diagnoses"
        # An altered row can hold anything.
        except Exception as error:
            yield f"verdicts {row['id']} cannot be recomputed: {error}"


def _agree(old: dict[str, Any], new: dict[str, Any]) -> bool:
    def words(document: dict[str, Any]) -> object:
        codes = [reason["code"] for reason in document["reasons"]]
        return document["outcome"], document["label"], codes, list(document["probabilities"] or ())

    def numbers(document: dict[str, Any]) -> list[float]:
        quantity = document.get("quantity") or {}
        low, high = quantity.get("interval") or (0.0, 0.0)
        return [*(document["probabilities"] or {}).values(), quantity.get("value", 0.0), low, high]

    return words(old) == words(new) and all(
        math.isclose(before, after, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
        for before, after in zip(numbers(old), numbers(new), strict=True)
    )
