"""Stored spectra as files, which `ramanlive` reads back as the same spectra of the same specimen."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ramanlive.errors import InputError
from ramanlive.formats import ROLES, UnlikeChunks, merge, write
from ramanlive.processing.carried_refusals import CODE_COLUMN, SPAN_COLUMN
from ramanlive.specimens import id_text
from ramanlive.spectra import Spectra
from ramanlive.station.errors import NotFound
from ramanlive.station.limits import MAX_FIELDS, MAX_NAME_CHARS
from ramanlive.station.measurement import (
    KEY_COLUMN,
    NUMERIC_DETAILS,
    Measurement,
    as_far_as_calibrated,
    batches,
    key_text,
    keys_of,
    without_saturated_points,
)
from ramanlive.station.replies import Document
from ramanlive.station.replies.scans import ScanKind
from ramanlive.station.store.cohort import scans_in_force
from ramanlive.station.store.diagnoses import diagnosis_documents, measurements_of
from ramanlive.station.store.measurements import Archive
from ramanlive.station.store.scans import attribution, scan_row

# Headings that an export or a reader gives a meaning. A field of such a name gets the prefix.
_TAKEN = {
    *(CODE_COLUMN, SPAN_COLUMN, KEY_COLUMN, *ROLES, *NUMERIC_DETAILS),
    *("name", "sample", "measured_at", "scan_id", "operator", "diagnosis", "diagnosis_id"),
    *("nan", "inf", "infinity"),
}
_FIELD_PREFIX = "field_"


def write_export(path: Path, chunks: Callable[[], Iterable[Spectra]]) -> None:
    """A table has one axis, so spectra from several calibrations are resampled onto one."""
    try:
        write(path, chunks())
    except UnlikeChunks:
        parts = list(chunks())
        if len({part.axis_unit for part in parts}) > 1:
            try:
                parts = [part.replace(axis=part.shift_cm1, axis_unit="cm-1") for part in parts]
            except InputError:
                raise InputError("only some of the spectra have Raman shifts: export them as JCAMP") from None
        write(path, merge(parts))


def scan_spectra(archive: Archive, scan_id: int) -> Iterator[Spectra]:
    """A scan's dark-subtracted, calibrated spectra, with what is known of each."""
    scan = scan_row(archive.reader, scan_id)
    if scan["kind"] in (ScanKind.LAMP, ScanKind.BLANK):
        yield as_far_as_calibrated([archive.reference(scan_id, scan["kind"])])
    # In a reprocessing, the other scans of the specimen may have other classes.
    labelled = set(measurements_of(archive.reader, scan["origin_id"] or scan_id))
    for chunk in archive.of_scan(scan_id):
        documents = iter(diagnosis_documents(archive.reader, list(chunk)))
        for batch in batches(list(chunk.values())):
            own = [next(documents) for _ in batch]
            answers = {
                "label": [scan["label"] if each.id in labelled else None for each in batch],
                "diagnosis_id": [each["id"] for each in own],
                "diagnosis": [each["label"] or each["outcome"] for each in own],
            }
            yield _exported(batch, own, answers)


def cohort_spectra(archive: Archive) -> Iterator[Spectra]:
    """What a training at the station takes."""
    scans = scans_in_force(archive.reader)
    if not scans:
        raise NotFound("no scan has a known class yet: label some, or import files")
    for scan in scans:
        whose = attribution(scan_row(archive.reader, scan.id))
        for measurements in archive.measurements(scan.measurement_ids):
            for batch in batches([each for each in measurements if each.refusal is None]):
                about = {"label": scan.label, "scan_id": scan.id, "operator": scan.operator}
                yield _exported(
                    batch, [whose] * len(batch), {name: [each] * len(batch) for name, each in about.items()}
                )


def exported_fields(spectra: Spectra) -> list[tuple[tuple[str, str], ...]]:
    """The names and values of each row's fields, if these spectra were read from an export."""
    if KEY_COLUMN not in spectra.columns:
        return [()] * len(spectra)
    columns = {
        name[:MAX_NAME_CHARS]: id_text(column).tolist()
        for heading, column in spectra.columns.items()
        if (name := heading.removeprefix(_FIELD_PREFIX)) and _heading(name) == heading
    }
    return [
        tuple((name, cells[row][:MAX_NAME_CHARS]) for name, cells in columns.items() if cells[row])[
            :MAX_FIELDS
        ]
        for row in range(len(spectra))
    ]


def _heading(field: str) -> str:
    """One that a reader takes neither for the axis, nor for a column that means something to it."""
    is_plain = re.fullmatch(r"[^\W\d][\w ]*", field) and field.lower().replace(" ", "_") not in _TAKEN
    return field if is_plain and not field.startswith(_FIELD_PREFIX) else _FIELD_PREFIX + field


def _exported(batch: list[Measurement], whose: Sequence[Document], more: Mapping[str, list[Any]]) -> Spectra:
    spectra = without_saturated_points(as_far_as_calibrated(batch))
    sources = {"sample": "sample", "specimen": "sample", "group": "patient", "measured_at": "measured_at"}
    columns: dict[str, list[Any]] = {
        name: [each[source] for each in whose] for name, source in sources.items()
    }
    columns |= more
    columns |= {name: [each.details.get(name) for each in batch] for name in NUMERIC_DETAILS}
    columns[KEY_COLUMN] = list(map(key_text, keys_of(batch)))
    if refusal := batch[0].refusal:
        columns[CODE_COLUMN] = [refusal.code] * len(batch)
    for name in dict.fromkeys(name for each in whose for name in each["fields"]):
        columns[_heading(name)] = [each["fields"].get(name) for each in whose]
    filled = {
        name: [
            (float("nan") if name in NUMERIC_DETAILS else "") if value is None else value for value in values
        ]
        for name, values in columns.items()
        if any(value is not None for value in values)
    }
    return spectra.replace(columns=spectra.columns | filled)
