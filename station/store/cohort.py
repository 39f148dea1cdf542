"""The scans that count, each with its distinct spectra: for training, watching a model, and export."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ramanlive.station.replies import Document
from ramanlive.station.store.audit import Rows
from ramanlive.station.store.microscope import region_labels
from ramanlive.station.store.scans import SCANS

_IN_FORCE = f"{SCANS} WHERE origin_id IS NULL AND p.specimen_id IS NOT NULL AND NOT p.withdrawn"
_LABELLED = "labels.label IS NOT NULL OR scans.id IN (SELECT scan_id FROM regions)"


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
    """The ended scans of specimens that are not withdrawn, oldest first. Of copies, the first counts.

    A map with labelled regions comes once for each class.
    """
    sql = (
        f"{_IN_FORCE} AND scans.finished_at IS NOT NULL AND ({_LABELLED} OR NOT ?)"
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
        about = [row[name] for name in ("id", "at", "operator", "specimen_id", "placed_sample", "patient")]
        copies, regions = len(found) - len(own), region_labels(record, row["id"])
        by_label: dict[str | None, list[int]] = {} if own else {row["label"]: []}
        for each in own:
            by_label.setdefault(regions.get(each, row["label"]), []).append(each)
        for label, ids in by_label.items():
            if label or not labelled:
                scans.append(CohortScan(*about, label=label, measurement_ids=ids, copies=copies))  # type: ignore[misc]
                copies = 0
    return scans


def labelled_classes(record: Rows) -> list[Document]:
    patients: dict[str, list[str | None]] = {}
    spectra: Counter[str] = Counter()
    sql = (
        "SELECT id, patient, label, coalesce(json_extract(result, '$.done'), 0),"
        " id IN (SELECT scan_id FROM regions)"
        f" FROM ({_IN_FORCE} AND scans.id IN (SELECT scan_id FROM labels UNION SELECT scan_id FROM regions))"
    )
    for scan_id, patient, label, done, has_regions in record.rows(sql):
        counts = Counter(region_labels(record, scan_id).values() if has_regions else ())
        counts[label] += done - counts.total()
        for name, count in counts.items():
            if name and (count or not has_regions):
                patients.setdefault(name, []).append(patient)
                spectra[name] += count
    return [
        {
            "label": label,
            "scans": len(whose),
            "groups": len(set(whose) - {None}),
            "scans_without_group": whose.count(None),
            "spectra": spectra[label],
        }
        for label, whose in sorted(patients.items())
    ]
