"""The scans that count, each with its distinct spectra: for training, watching a model, and export."""

from collections.abc import Sequence
from dataclasses import dataclass

from ramanlive.station.replies import Document
from ramanlive.station.store.database import Rows
from ramanlive.station.store.scans import SCANS

_IN_FORCE = f"{SCANS} WHERE origin_id IS NULL AND p.specimen_id IS NOT NULL AND NOT p.withdrawn"


@dataclass(frozen=True)
class CohortScan:
    """`Archive.measurements` loads its `measurement_ids`. `copies` counts the rest, which are left out."""

    id: int
    at: str
    operator: str
    specimen_id: int
    sample: str
    patient: str | None
    label: str | None
    measurement_ids: Sequence[int]
    copies: int


def scans_in_force(record: Rows, *, labelled: bool = True, newest: int = -1) -> list[CohortScan]:
    """The ended scans of specimens that are not withdrawn, oldest first. Of copies, the first counts."""
    sql = (
        f"{_IN_FORCE} AND scans.finished_at IS NOT NULL AND (labels.label IS NOT NULL OR NOT ?)"
        " ORDER BY scans.id DESC LIMIT ?"
    )
    spectra = (
        "SELECT measurement_id, key, json_extract(document, '$.source') = 'spectrometer' FROM diagnoses"
        " LEFT JOIN spectrum_keys k ON k.id = measurement_id WHERE scan_id = ? ORDER BY diagnoses.id"
    )
    first_copies: dict[bytes, int] = {}
    scans = []
    for row in reversed(record.rows(sql, labelled, newest)):
        found = record.rows(spectra, row["id"])
        own = [
            each
            for each, key, is_exposure in found
            if first_copies.setdefault(key, each) == each or is_exposure
        ]
        about = (
            row[name] for name in ("id", "at", "operator", "specimen_id", "placed_sample", "patient", "label")
        )
        scans.append(CohortScan(*about, measurement_ids=own, copies=len(found) - len(own)))  # type: ignore[misc]
    return scans


def labelled_classes(record: Rows) -> list[Document]:
    sql = (
        "SELECT label, count(*) AS scans, count(DISTINCT patient) AS groups,"
        " sum(patient IS NULL) AS scans_without_group,"
        " coalesce(sum(json_extract(result, '$.done')), 0) AS spectra"
        f" FROM ({_IN_FORCE} AND scans.id IN (SELECT scan_id FROM labels))"
        " WHERE label IS NOT NULL GROUP BY label"
    )
    return [dict(row) for row in record.rows(sql)]
