"""Look things up in the record."""

import numpy as np
import orjson

from ramanlive.station.errors import NotFound
from ramanlive.station.replies import Document
from ramanlive.station.store.audit import ERASED
from ramanlive.station.store.database import Reader
from ramanlive.station.store.diagnoses import diagnosis_documents, diagnosis_texts
from ramanlive.station.store.measurements import Archive
from ramanlive.station.store.scans import ORIGIN, scan_row

# The log itself names nobody, so an entry is shown with what its row says, while that row exists.
_DETAIL_FROM_ROW = {
    "scan.request": "SELECT sample FROM placements WHERE scan_id = ? ORDER BY id LIMIT 1",
    "scan.label": 'SELECT label, group_name AS "group", reason FROM labels WHERE id = ?',
    "scan.correct": (
        "SELECT p.sample, name AS patient, withdrawn, reason FROM placements p"
        " LEFT JOIN specimens ON specimens.id = specimen_id LEFT JOIN patients ON patients.id = patient_id"
        " WHERE p.id = ?"
    ),
}


class History:
    def __init__(self, store: Reader, archive: Archive) -> None:
        self._store = store
        self._archive = archive

    def last_diagnosis_id(self) -> int:
        return self._store.last_id("diagnoses")

    def diagnoses(self, after: int, limit: int, scan_id: int | None = None) -> dict[int, str]:
        """Each as JSON text, by id."""
        return diagnosis_texts(self._store, after, limit, scan_id)

    def diagnosis(self, diagnosis_id: int) -> Document:
        for document in diagnosis_documents(self._store, [diagnosis_id]):
            return document
        raise NotFound(f"id {diagnosis_id} is not among the diagnoses")

    def labels(self, scan_id: int) -> list[Document]:
        sql = (
            'SELECT at, operator, label, group_name AS "group", reason'
            " FROM labels WHERE scan_id = ? ORDER BY id"
        )
        return [
            dict(row) for row in self._store.rows(sql, scan_row(self._store, scan_id)["origin_id"] or scan_id)
        ]

    def class_map(self, scan_id: int) -> list[Document]:
        """A reprocessing takes a whole specimen, and its map is that of the scan it was asked for."""
        origin_id = scan_row(self._store, scan_id)["origin_id"]
        sql = (
            "SELECT document FROM diagnoses d"
            f" WHERE scan_id = ?1 AND (?2 IS NULL OR {ORIGIN} = ?2) ORDER BY id"
        )
        return [orjson.loads(document) for (document,) in self._store.rows(sql, scan_id, origin_id)]

    def raw_record(self, diagnosis_id: int) -> Document:
        """All that the diagnosis was computed from."""
        measurement = self._archive.measurement(self._store.row("diagnoses", diagnosis_id)["measurement_id"])
        saturated = [] if measurement.saturated is None else np.flatnonzero(measurement.saturated).tolist()
        return {
            "diagnosis": self.diagnosis(diagnosis_id),
            **orjson.loads(measurement.setup.description),
            "settings": measurement.details,
            "axis": measurement.setup.axis,
            "frames": measurement.frames,
            "dark": measurement.dark and measurement.dark.value,
            "saturated_pixels": saturated,
        }

    def audit(self, after: int, limit: int) -> list[Document]:
        sql = "SELECT * FROM audit WHERE action != 'store' AND action != ? AND id > ? ORDER BY id LIMIT ?"
        entries = []
        for row in self._store.rows(sql, ERASED, after, limit):
            detail = row["detail"] and orjson.loads(row["detail"])
            if detail and (more := _DETAIL_FROM_ROW.get(row["action"])):
                detail |= next(map(dict, self._store.rows(more, row["row_id"])), {})
            entry = {name: row[name] for name in ("id", "at", "operator", "action", "table_name", "row_id")}
            entries.append(entry | {"detail": detail, "chain": row["chain"].hex()})
        return entries
