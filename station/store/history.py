"""Look things up in the record, and label scans."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import orjson

from ramanlive.errors import InputError
from ramanlive.spectra import Spectra
from ramanlive.station.errors import NotReady
from ramanlive.station.measurement import as_spectra, batches, without_saturated_points
from ramanlive.station.scans.queue import SCAN_WITH_LABEL, Scans
from ramanlive.station.scans.recorder import Document
from ramanlive.station.store.audit import Writer
from ramanlive.station.store.database import Store
from ramanlive.station.store.measurements import Archive

_SCAN_FILTERS = {
    "before": "scans.id < ?",
    "search": "instr(lower(coalesce(sample, '') || ' ' || coalesce(group_name, '')), lower(?))",
    "sample": "sample = ?",
    "kind": "kind IN (SELECT value FROM json_each(?))",
    "state": "state = ?",
    "label": "labels.label = ?",
    "labelled": "(labels.label IS NOT NULL) = ?",
    "diagnosed_as": "EXISTS (SELECT 1 FROM json_each(result, '$.labels') WHERE key = ?)",
    "refused": "(coalesce(json_extract(result, '$.refused'), 0) > 0) = ?",
    "since": "scans.at >= ?",
    "until": "scans.at < ?",
}


def write_label(
    writer: Writer, scan_id: int, label: str | None, group: str | None, reason: str | None = None
) -> None:
    detail = {"scan_id": scan_id, "label": label, "group": group, "reason": reason}
    writer.insert_signed(
        "labels", "scan.label", detail, scan_id=scan_id, label=label, group_name=group, reason=reason
    )


class History:
    def __init__(self, store: Store, archive: Archive, scans: Scans) -> None:
        self._store = store
        self._archive = archive
        self._scans = scans

    def last_diagnosis_id(self) -> int:
        return self._store.rows("SELECT max(id) FROM diagnoses")[0][0] or 0

    def diagnoses(self, after: int, limit: int, scan_id: int | None = None) -> dict[int, str]:
        """Each as the JSON text that was committed, by id."""
        of_scan = "? IS NULL" if scan_id is None else "scan_id = ?"
        sql = f"SELECT id, document FROM diagnoses WHERE {of_scan} AND id > ? ORDER BY id LIMIT ?"
        return {row[0]: row[1] for row in self._store.rows(sql, scan_id, after, limit)}

    def diagnosis(self, diagnosis_id: int) -> Document:
        return dict(orjson.loads(self._store.row("diagnoses", diagnosis_id)["document"]))

    def scans(self, limit: int, **filters: Any) -> list[Document]:
        """Newest first. A filter that is None is off."""
        given = {name: value for name, value in filters.items() if value is not None}
        where = " AND ".join(_SCAN_FILTERS[name] for name in given) or "1"
        rows = self._store.rows(
            f"{SCAN_WITH_LABEL} WHERE {where} ORDER BY scans.id DESC LIMIT ?", *given.values(), limit
        )
        return [self._scans.describe_row(row) for row in rows]

    def label(
        self, scan_id: int, label: str | None, group: str | None, reason: str | None, operator: str
    ) -> None:
        """Adds a record: earlier labels stay in the history."""
        scan = self._scans.describe(scan_id)
        if scan["kind"] not in ("scan", "import") or scan["finished_at"] is None:
            raise NotReady(
                f"scan {scan_id} cannot be labelled: only finished scans of samples, and imports, can"
            )
        if (scan["label"], scan["group"]) == (label, group):
            return
        if scan["label"] is not None and reason is None:
            raise InputError(
                f"scan {scan_id} is already labelled {scan['label']!r}: give a reason for the change"
            )
        with self._store.transaction(operator) as writer:
            write_label(writer, scan_id, label, group, reason)

    def labels(self, scan_id: int) -> list[Document]:
        self._store.row("scans", scan_id, "id")
        sql = (
            'SELECT at, operator, label, group_name AS "group", reason'
            " FROM labels WHERE scan_id = ? ORDER BY id"
        )
        return [dict(row) for row in self._store.rows(sql, scan_id)]

    def labelled(self) -> list[Document]:
        sql = (
            "SELECT label, count(*) AS scans, count(DISTINCT group_name) AS groups,"
            " sum(group_name IS NULL) AS scans_without_group,"
            " coalesce(sum(json_extract(result, '$.done')), 0) AS spectra"
            f" FROM ({SCAN_WITH_LABEL}) WHERE label IS NOT NULL GROUP BY label"
        )
        return [dict(row) for row in self._store.rows(sql)]

    def class_map(self, scan_id: int) -> list[Document]:
        self._store.row("scans", scan_id, "id")
        sql = (
            "SELECT json_extract(document, '$.id', '$.x_um', '$.y_um', '$.label')"
            " FROM diagnoses WHERE scan_id = ? ORDER BY id"
        )
        fields = ("id", "x_um", "y_um", "label")
        return [
            dict(zip(fields, orjson.loads(row[0]), strict=True)) for row in self._store.rows(sql, scan_id)
        ]

    def raw_record(self, diagnosis_id: int) -> Document:
        """All that the diagnosis was computed from."""
        measurement = self._archive.measurement(self._store.row("diagnoses", diagnosis_id)["measurement_id"])
        return {
            "diagnosis": self.diagnosis(diagnosis_id),
            **orjson.loads(measurement.setup.description),
            "settings": measurement.details,
            "axis": measurement.setup.axis,
            "frames": measurement.frames,
            "dark": measurement.dark and measurement.dark.value,
            "saturated_pixels": []
            if measurement.saturated is None
            else np.flatnonzero(measurement.saturated).tolist(),
        }

    def spectra(self, scan_id: int) -> Iterator[Spectra]:
        """A scan's dark-subtracted, calibrated spectra, with what is known of each."""
        scan = self._scans.describe(scan_id)
        if scan["kind"] in ("lamp", "blank"):
            yield as_spectra([self._archive.reference(scan_id, scan["kind"])])
        about = {name: scan[name] for name in ("sample", "label", "group") if scan[name] is not None}
        for chunk in self._archive.of_scan(scan_id):
            ids = iter(chunk)
            for batch in batches(list(chunk.values())):
                documents = [self.diagnosis(next(ids)) for _ in batch]
                columns: dict[str, Any] = {name: [value] * len(batch) for name, value in about.items()}
                columns["diagnosis_id"] = [document["id"] for document in documents]
                columns["diagnosis"] = [document["label"] or document["outcome"] for document in documents]
                for name in ("x_um", "y_um", "exposure_s"):
                    if name in batch[0].details:
                        columns[name] = [measurement.details[name] for measurement in batch]
                spectra = without_saturated_points(as_spectra(batch))
                yield spectra.replace(columns=spectra.columns | columns)

    def audit(self, after: int, limit: int) -> list[Document]:
        sql = "SELECT * FROM audit WHERE action != 'store' AND id > ? ORDER BY id LIMIT ?"
        return [
            {name: row[name] for name in ("id", "at", "operator", "action", "table_name", "row_id")}
            | {"detail": row["detail"] and orjson.loads(row["detail"]), "chain": row["chain"].hex()}
            for row in self._store.rows(sql, after, limit)
        ]
