"""Spectra that come as files: uploaded, replayed, or saved into a watched folder."""

import hashlib
import logging
import sqlite3
from collections.abc import Iterable
from dataclasses import replace

from ramanlive.acquisition.interfaces import Arrival, Inbox
from ramanlive.errors import InputError
from ramanlive.specimens import Specimen, UndeclaredIds, id_text, specimen_rows
from ramanlive.spectra import Spectra
from ramanlive.station.bench.file_bench import FileBench
from ramanlive.station.errors import NotFound, NotReady
from ramanlive.station.limits import MAX_NAME_CHARS, MAX_SPECTRA_PER_SCAN
from ramanlive.station.measurement import already_measured
from ramanlive.station.replies import Document
from ramanlive.station.replies.scans import ScanKind, ScanState
from ramanlive.station.scans.intake import Intake
from ramanlive.station.specimens.exports import exported_fields
from ramanlive.station.specimens.filing import FileRow, Filing, Incoming
from ramanlive.station.store import files
from ramanlive.station.store.diagnoses import diagnosed
from ramanlive.station.store.scans import add_scan
from ramanlive.station.store.specimens import specimen_of_file_name
from ramanlive.station.tokens import STATION
from ramanlive.station.wording import in_bench_words


class Imports:
    def __init__(self, intake: Intake, file_bench: FileBench) -> None:
        self._intake = intake
        self._store = intake.store
        self._file_bench = file_bench

    def upload(
        self,
        chunks: Iterable[Spectra],
        name: str,
        operator: str,
        reason: str | None = None,
        **said: str | None,
    ) -> list[int]:
        """The scans of the spectra that were not stored before. What is `said` overrides the file's columns.

        That is a `sample`, `patient` or `label`. With a `reason`, the file replaces its earlier imports.
        """
        self._store.require_space()
        rows = self._rows(chunks, name, "upload", **said)
        values = sum(row.result.measurement.frames.size for each in rows.values() for row in each)
        # About 4 bytes a value, first in the write-ahead log and then in the file.
        self._store.require_space(8 * values / 1e6)
        file = Incoming(name=name, rows=rows, reason=reason)
        with self._store.transaction(operator) as writer:
            filing = Filing(writer, self._intake.archive, file)
            if not (scan_ids := filing.store()):
                raise NotReady(
                    f"{name} is already imported ({filing.why_left_out(sum(map(len, rows.values())))}): "
                    "label, correct or reprocess that scan, or give a reason to import the file in its place"
                )
        self._tell(scan_ids, filing.documents)
        return scan_ids

    def is_known(self, name: str, sha256: bytes) -> bool:
        """Whether this version of a watched file was the last to be taken, or is an erased patient's."""
        newest = files.newest_version(self._store, name)
        return bool((newest and newest["sha256"] == sha256) or files.erased_among(self._store, [sha256]))

    def require_not_saved_over(self, inbox: Inbox, name: str, specimen_id: int) -> None:
        """Until the new file is read, its name would give the verdict of the old one."""
        if specimen_of_file_name(self._store, name, None) == specimen_id:
            for file in files.files_of_specimen(self._store, specimen_id):
                earlier, content = files.newest_version(self._store, file), inbox.unread(file)
                if earlier and content is not None and not _starts_with(content, earlier):
                    raise NotFound(f"{file} was saved over, and has no diagnosis yet: ask again shortly")

    def receive(self, arrival: Arrival, inbox: Inbox) -> None:
        """Spectra and their mark as seen share one commit, so a crash neither repeats nor skips them."""
        self._store.require_space()
        name, error, rows = arrival.name, arrival.error and in_bench_words(arrival.error), {}
        try:
            rows = self._rows(arrival.spectra, name, "folder")
        except InputError as refusal:
            error = f"{name}: {in_bench_words(str(refusal))}"
        # One file must not hold up all that follow it.
        except Exception:
            logging.getLogger(__name__).exception("cannot diagnose a watched file")
            error = f"{name} cannot be diagnosed: see the service's log"
        with self._store.transaction(STATION) as writer:
            is_emptied = files.was_emptied(writer, name.rpartition("/")[0], inbox.holds)
            file = Incoming(name=name, rows=rows, is_watched=True, subfolder_was_emptied=is_emptied)
            if earlier := files.newest_version(writer, name):
                continues = _starts_with(arrival.content, earlier)
                file = replace(file, earlier_scan_id=earlier["scan_id"], continues=continues)
            filing = Filing(writer, self._intake.archive, file)
            if arrival.is_skipped:
                request = {"file": name}
                scan_ids = [
                    add_scan(
                        writer, ScanKind.SKIPPED, request, None, ScanState.FAILED, error=error, result={}
                    )
                ]
            else:
                scan_ids = filing.store_failure(error) if error else filing.store() or filing.store_repeat()
            files.note_version(
                writer, scan_ids, name, arrival.sha256, len(arrival.content), continues=file.continues
            )
        self._tell(scan_ids, filing.documents)

    def _rows(
        self,
        chunks: Iterable[Spectra],
        name: str,
        source: str,
        sample: str | None = None,
        patient: str | None = None,
        label: str | None = None,
    ) -> dict[Specimen, list[FileRow]]:
        """Diagnosed before the transaction, which holds up every other write."""
        model, total, ids = self._intake.models.active, 0, UndeclaredIds()
        rows: dict[Specimen, list[FileRow]] = {}
        for chunk in chunks:
            if (total := total + len(chunk)) > MAX_SPECTRA_PER_SCAN:
                raise InputError(f"it has more than {MAX_SPECTRA_PER_SCAN} spectra: split it")
            if source == "upload":
                _ = chunk.shift_cm1  # Refuses an axis that gives no shifts.
            measure = already_measured if source == "upload" else self._file_bench.measurements
            results = diagnosed(measure(chunk, source, file=name), model)
            has_labels = not label and "label" in chunk.columns
            labels = id_text(chunk.columns["label"]).tolist() if has_labels else [label or ""] * len(chunk)
            fields = exported_fields(chunk)
            for specimen, own in specimen_rows(chunk, name, patient=patient, name=sample).items():
                ids.check(chunk, specimen, own)
                rows.setdefault(specimen, []).extend(
                    FileRow(results[row], labels[row][:MAX_NAME_CHARS], fields[row]) for row in own.tolist()
                )
        named: dict[Specimen, list[FileRow]] = {}
        for specimen, own_rows in rows.items():
            named.setdefault(ids.with_patient(specimen), []).extend(own_rows)
        return named

    def _tell(self, scan_ids: list[int], documents: list[Document]) -> None:
        self._intake.recorder.tell(documents)
        self._intake.scans.announce_ended(scan_ids)


def _starts_with(content: bytes, version: sqlite3.Row) -> bool:
    return bool(hashlib.sha256(content[: version["size"]]).digest() == version["sha256"])
