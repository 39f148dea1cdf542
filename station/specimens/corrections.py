"""Put right whose a scan is and what it is known to be. Each change adds to the record, with who and why."""

import sqlite3
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import orjson

from ramanlive.errors import InputError
from ramanlive.specimens import id_key
from ramanlive.station.changes import Changes
from ramanlive.station.errors import NotReady
from ramanlive.station.replies import Document
from ramanlive.station.replies.scans import ScanKind
from ramanlive.station.store.audit import Writer
from ramanlive.station.store.database import Store
from ramanlive.station.store.scans import OF_SPECIMENS, add_label, scan_row
from ramanlive.station.store.specimens import name_patient, place, placement_of, placements, presume_patient

_WITH_CLASS = "the patient was given with the class"


class Corrections:
    def __init__(self, store: Store, changes: Changes) -> None:
        self._store = store
        self._changes = changes

    def correct(self, scan_id: int, reason: str, operator: str, **changes: Any) -> None:
        """`changes` are fields of a `Placement`. Making the same change twice adds nothing."""
        with self._store.transaction(operator) as writer:
            scan = _ended_scan(writer, scan_id, "corrected")
            if scan["kind"] not in OF_SPECIMENS and changes.keys() != {"withdrawn"}:
                raise NotReady(
                    f"scan {scan_id} is a {scan['kind']} scan, of no specimen: it can only be withdrawn"
                )
            if scan["kind"] in (ScanKind.CALIBRATION, ScanKind.DRIFT, ScanKind.INTENSITY):
                raise NotReady(
                    f"a {scan['kind']} scan cannot be withdrawn: calibrate again, or accept another"
                )
            earlier = placement_of(writer, scan_id)
            corrected = replace(earlier, **changes)
            is_presumed = earlier.patient_from == "sample"
            if "patient" in changes:
                corrected = replace(corrected, patient_from=None)
            elif (is_presumed or not earlier.patient) and not _is_same(corrected.sample, earlier.sample):
                corrected = presume_patient(writer, replace(corrected, patient=None, patient_from=None))
            if corrected.patient and not corrected.sample:
                raise InputError(f"scan {scan_id} has no sample id: give one with the patient")
            if _is_same(corrected.patient, earlier.patient):
                corrected = replace(corrected, patient=earlier.patient)
            elif is_presumed and _is_same(corrected.sample, earlier.sample):
                name_patient(writer, scan["specimen_id"], None, "the sample id is also another patient's")
            if corrected != earlier:
                place(writer, scan_id, corrected, reason)
        self._changes.announce()

    def history(self, scan_id: int) -> list[Document]:
        scan = scan_row(self._store, scan_id)
        return [
            {name: row[name] for name in ("at", "operator", "sample", "patient", "specimen_id", "reason")}
            | {"fields": orjson.loads(row["fields"] or "{}"), "withdrawn": bool(row["withdrawn"])}
            for row in placements(self._store, scan["origin_id"] or scan_id)
        ]

    def label(
        self,
        scan_ids: Sequence[int],
        label: str | None,
        patient: str | None,
        reason: str | None,
        operator: str,
    ) -> None:
        """All the scans or none. Without `patient`, each keeps its own."""
        with self._store.transaction(operator) as writer:
            for scan_id in scan_ids:
                _label(writer, scan_id, label, patient, reason)
        self._changes.announce()


def _label(writer: Writer, scan_id: int, label: str | None, patient: str | None, reason: str | None) -> None:
    scan = _ended_scan(writer, scan_id, "labelled")
    if scan["kind"] not in OF_SPECIMENS:
        raise NotReady(f"scan {scan_id} cannot be labelled: only finished scans of samples, and imports, can")
    if not scan["specimen_id"]:
        raise NotReady(f"scan {scan_id} has no sample id: give it one by a correction, then label it")
    keeps_patient = not patient or _is_same(patient, scan["patient"])
    placement = placement_of(writer, scan_id)
    # Naming the patient for the first time takes nothing back.
    is_named_now = patient and (not placement.patient or placement.patient_from == "sample")
    if keeps_patient and scan["label"] == label and not is_named_now:
        return
    if scan["label"] is not None and reason is None and (scan["label"] != label or not is_named_now):
        raise InputError(
            f"scan {scan_id} is already labelled {scan['label']!r}: give a reason for the change"
        )
    if is_named_now:
        name_patient(writer, scan["specimen_id"], patient, reason or _WITH_CLASS, "label")
    elif not keeps_patient:
        place(writer, scan_id, replace(placement, patient=patient), reason or _WITH_CLASS)
    add_label(writer, scan_id, label, scan["patient"] if keeps_patient else patient, reason)


def _ended_scan(writer: Writer, scan_id: int, verb: str) -> sqlite3.Row:
    scan = scan_row(writer, scan_id)
    if scan["origin_id"] or scan["kind"] == ScanKind.REPROCESS:
        origin = f"scan {scan['origin_id']}" if scan["origin_id"] else "the scan that measured them"
        raise NotReady(f"scan {scan_id} has no spectra of its own, so it cannot be {verb}: use {origin}")
    if scan["finished_at"] is None:
        raise NotReady(f"scan {scan_id} cannot be {verb} until it has ended: wait for it, or abort it")
    return scan


def _is_same(name: str | None, other: str | None) -> bool:
    return id_key(name or "") == id_key(other or "")
