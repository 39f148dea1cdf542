"""Put one file into the record: which of its spectra are new, and which specimen each belongs to."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ramanlive.errors import InputError
from ramanlive.limits import SAME_LASER_NM
from ramanlive.specimens import Specimen, id_key
from ramanlive.station.limits import MAX_NAME_CHARS
from ramanlive.station.measurement import KEY_COLUMN, Measurement, as_spectra
from ramanlive.station.replies import Document
from ramanlive.station.replies.scans import ScanKind, ScanState
from ramanlive.station.store import files, specimens
from ramanlive.station.store.audit import Writer
from ramanlive.station.store.diagnoses import Diagnosed, diagnosed, save_diagnoses
from ramanlive.station.store.files import Copy
from ramanlive.station.store.measurements import Archive
from ramanlive.station.store.scans import add_label, add_scan, scan_row, tally
from ramanlive.station.store.specimens import Placement
from ramanlive.station.tokens import STATION

# Axes further apart than this come from other settings, not from rounding.
SAME_SHIFT_CM1 = 0.5


@dataclass(frozen=True, slots=True)
class FileRow:
    result: Diagnosed
    label: str
    fields: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, kw_only=True)
class Incoming:
    """A file that was read. In a watched folder, `name` is its path there.

    `earlier_scan_id` is of the version before it, and `continues` says that it only adds bytes to that.
    """

    name: str
    rows: Mapping[Specimen, list[FileRow]]
    reason: str | None = None
    is_watched: bool = False
    earlier_scan_id: int | None = None
    continues: bool = False
    subfolder_was_emptied: bool = False


class Filing:
    """One transaction, so a file is stored whole or not at all. `documents` collects its diagnoses."""

    def __init__(self, writer: Writer, archive: Archive, file: Incoming) -> None:
        self._writer = writer
        self._archive = archive
        self._file = file
        self._kind = ScanKind.SCAN if file.is_watched else ScanKind.IMPORT
        self._subfolder = file.name.rpartition("/")[0] if file.is_watched else ""
        self._results = {row.result.key: row.result for rows in file.rows.values() for row in rows}
        self._copies = files.stored_copies(writer, self._results)
        self._outdated = self._find_outdated()
        self._erased = files.erased_among(writer, self._results)
        self._known = self._find_known()
        self.documents: list[Document] = []

    def store(self) -> list[int]:
        """A scan for each specimen, class and set of fields that has new spectra."""
        why = "the file grew" if self._file.is_watched else "imported again with other settings"
        for scan_id in sorted(self._outdated):
            withdrawn = replace(specimens.placement_of(self._writer, scan_id), withdrawn=True)
            specimens.place(self._writer, scan_id, withdrawn, self._file.reason or why)
        seen: set[bytes] = set()
        fresh = {specimen: self._fresh(specimen, rows, seen) for specimen, rows in self._file.rows.items()}
        left_out = sum(map(len, self._file.rows.values())) - sum(map(len, fresh.values()))
        extra: Document = {"duplicates": left_out, "note": self.why_left_out(left_out)} if left_out else {}
        scan_ids = []
        for specimen, rows in fresh.items():
            if not rows:
                continue
            home = self._home(specimen)
            placement, names = self._placement(specimen, home)
            replaced = (
                scan_row(self._writer, home.scan_id) if home and home.scan_id in self._outdated else None
            )
            parts = defaultdict(list)
            for row in rows:
                parts[row.label, row.fields].append(row.result)
            for (label, fields), results in parts.items():
                own = replace(placement, fields={**placement.fields, **dict(fields)})
                scan_id = self._add(own, names, results, extra)
                if known_class := label or (replaced and replaced["label"]):
                    add_label(self._writer, scan_id, known_class, placement.patient)
                scan_ids.append(scan_id)
                extra = {}
        return scan_ids

    def store_repeat(self) -> list[int]:
        """Report a watched file that brought nothing new. Saved over another, it is the latest again."""
        writer, name = self._writer, self._file.name
        copies = [self._copies[key] for key in self._results if key in self._copies]
        if not copies:
            return []
        home, results = copies[0], []
        is_one = len({copy.specimen_id for copy in copies}) == 1
        is_back = is_one and not home.withdrawn and self._overwritten not in (None, home.specimen_id)
        if is_back:
            model = next(iter(self._results.values())).model
            for measurements in self._archive.measurements([copy.measurement_id for copy in copies]):
                results += diagnosed(measurements, model)
        total = sum(map(len, self._file.rows.values()))
        result = tally(
            (each.answer for each in results), {"duplicates": total, "note": self.why_left_out(total)}
        )
        scan_id = add_scan(
            writer,
            self._kind,
            {"file": name},
            len(results),
            ScanState.COMPLETED,
            origin_id=home.scan_id,
            result=result,
        )
        self.documents += save_diagnoses(writer, scan_id, results)
        specimens.mark_due(writer, home.specimen_id if is_back else None)
        if is_back or (is_one and not self._subfolder):
            specimens.note_file_name(writer, self._subfolder or name, home.specimen_id)
        return [scan_id]

    def store_failure(self, error: str) -> list[int]:
        """It takes the file's name, so that the name no longer gives an earlier file's verdict."""
        placement, names = self._placement(Specimen("", ""), None)
        return [self._add(placement, names, [], {}, error)]

    def why_left_out(self, count: int) -> str:
        copies = [copy for key, copy in self._copies.items() if key in self._known]
        in_force = [copy.scan_id for copy in copies if not copy.withdrawn]
        withdrawn = [copy.scan_id for copy in copies if copy.withdrawn]
        causes = [
            f"already stored, as in scan {min(in_force)}" if in_force else "",
            f"withdrawn, as in scan {min(withdrawn)}" if withdrawn else "",
            "erased" if self._erased & self._known else "",
        ]
        cause = " or ".join(filter(None, causes)) or "copies of others in the file"
        return f"{count} of its spectra {'was' if count == 1 else 'were'} left out: {cause}"

    def _find_outdated(self) -> set[int]:
        """Scans that this file replaces."""
        writer, file = self._writer, self._file
        if file.is_watched:
            grown = files.scans_of_growing_file(writer, file.name) if file.continues and self._results else []
            return {
                scan_id
                for scan_id in grown
                if not (scan := scan_row(writer, scan_id))["origin_id"]
                and not scan["withdrawn"]
                and not self._holds_all_of(scan_id)
            }
        one_of_each = {copy.scan_id: (key, copy) for key, copy in self._copies.items() if not copy.withdrawn}
        return {
            scan_id
            for scan_id, (key, copy) in one_of_each.items()
            if copy.source != "spectrometer"
            and (file.reason or (copy.source == "upload" and self._has_other_settings(key, copy)))
            and self._holds_all_of(scan_id)
        }

    def _find_known(self) -> set[bytes]:
        """The spectra to leave out. What a person took out comes back only by an upload that is meant to."""
        copies = {key: copy for key, copy in self._copies.items() if copy.scan_id not in self._outdated}
        in_force = {key for key, copy in copies.items() if not copy.withdrawn}
        if not self._file.is_watched and (self._file.reason or not in_force):
            return in_force
        return in_force | self._erased | {key for key, copy in copies.items() if copy.placed_by != STATION}

    def _holds_all_of(self, scan_id: int) -> bool:
        return files.keys_of_scan(self._writer, scan_id) <= self._results.keys()

    def _has_other_settings(self, key: bytes, copy: Copy) -> bool:
        measurement = self._results[key].measurement
        earlier = self._archive.measurement(copy.measurement_id)
        if KEY_COLUMN in measurement.details or earlier.setup.axis.size != measurement.setup.axis.size:
            return False
        before, now = as_spectra([earlier]), as_spectra([measurement])
        if before.laser_nm and now.laser_nm and abs(before.laser_nm - now.laser_nm) > SAME_LASER_NM:
            return True
        try:
            return bool(np.abs(before.shift_cm1 - now.shift_cm1).max() > SAME_SHIFT_CM1)
        except InputError:
            return True

    def _fresh(self, specimen: Specimen, rows: list[FileRow], seen: set[bytes]) -> list[FileRow]:
        """Two dead exposures can be equal, so a flat spectrum is a copy only among other copies."""
        is_among_copies = self._home(specimen) is not None or self._file.continues
        named = (
            specimens.exact_specimen(self._writer, specimen.name, specimen.patient) if specimen.name else None
        )
        fresh, own = [], set()
        for row in rows:
            key = row.result.key
            if key in self._known or key in seen:
                copy = self._copies.get(key)
                is_own = key in own or (copy and copy.specimen_id == named)
                if is_among_copies or is_own or not _is_flat(row.result.measurement):
                    continue
            fresh.append(row)
            own.add(key)
            seen.add(key)
        return fresh

    def _home(self, specimen: Specimen) -> Copy | None:
        """Where an earlier version of these rows is."""
        for row in self._file.rows[specimen]:
            copy = self._copies.get(row.result.key)
            if copy and not copy.withdrawn and not _is_flat(row.result.measurement):
                return copy
        return None

    def _placement(self, specimen: Specimen, home: Copy | None) -> tuple[Placement, list[str]]:
        """Also the names, from the file's path, that stand for the specimen from now on."""
        writer, file, folder = self._writer, self._file, self._subfolder
        patient = specimen.patient[:MAX_NAME_CHARS] or None
        if specimen.name:
            # Without patients, "slide 1" in two subfolders are two specimens.
            names = [f"{folder}/{specimen.name}", specimen.name] if folder and not patient else []
        else:
            own = f"{specimen.source} {specimen.patient}".strip()
            names = [folder or (file.name if len(file.rows) <= 1 else own)]
        if home and self._is_more_of(specimen, home):
            there = specimens.placement_of(writer, home.scan_id)
            if patient and (not there.patient or there.patient_from == "sample"):
                specimens.name_patient(
                    writer, home.specimen_id, patient, "the patient was given with the file"
                )
                there = replace(there, patient=patient, patient_from=None)
            return replace(there, withdrawn=False), [] if folder else names
        if not names:
            return specimens.presume_patient(writer, Placement(specimen.name[:MAX_NAME_CHARS], patient)), []
        if current := specimens.specimen_of_file_name(writer, names[0], patient):
            known = specimens.specimen_row(writer, current)
            is_unused = not files.has_spectra(writer, current) and bool(known["patient"]) == bool(patient)
            # After a file is saved over, or its folder emptied, it may be the next patient's.
            is_reused = self._overwritten == current or file.subfolder_was_emptied
            if is_unused or file.continues or (folder and (specimen.name or not is_reused)):
                return Placement(known["sample"], known["patient"]), names
        sample = names[-1][-MAX_NAME_CHARS:]
        if current or specimens.exact_specimen(writer, sample, patient):
            sample = f"{sample} (scan {writer.next_id('scans')})"[-MAX_NAME_CHARS:]
        return Placement(sample, patient), names

    def _is_more_of(self, specimen: Specimen, home: Copy) -> bool:
        """Whether new rows belong where the known ones are, even if those were corrected since."""
        history = specimens.placements(self._writer, home.scan_id)
        ids_fit = any(
            specimen.key[1] in ("", id_key(row["sample"] or ""))
            and (
                not (specimen.patient and row["patient"])
                or row["patient_from"] == "sample"
                or id_key(row["patient"]) == specimen.key[0]
            )
            for row in (history[-1:] if self._file.reason else (history[0], history[-1]))
        )
        return ids_fit and bool(
            specimen.name or home.scan_id in self._outdated or self._holds_all_of(home.scan_id)
        )

    @cached_property
    def _overwritten(self) -> int | None:
        """The specimen whose spectra this file was saved over."""
        if not self._file.earlier_scan_id or self._file.continues:
            return None
        earlier = scan_row(self._writer, self._file.earlier_scan_id)
        return None if earlier["error"] else earlier["specimen_id"]

    def _add(
        self,
        placement: Placement,
        names: list[str],
        results: list[Diagnosed],
        extra: Document,
        error: str | None = None,
    ) -> int:
        writer, state = self._writer, ScanState.FAILED if error else ScanState.COMPLETED
        result = tally((each.answer for each in results), extra)
        request = {"file": self._file.name}
        scan_id = add_scan(
            writer, self._kind, request, len(results) or None, state, error=error, result=result
        )
        specimen_id = specimens.place(writer, scan_id, placement, from_file=bool(names))
        assert specimen_id
        for name in names:
            specimens.note_file_name(writer, name, specimen_id)
        self.documents += save_diagnoses(writer, scan_id, results)
        specimens.mark_due(writer, specimen_id if results else None)
        return scan_id


def _is_flat(measurement: Measurement) -> bool:
    counts = measurement.frames[0]
    return not (np.abs(np.diff(counts)) > 0).any()
