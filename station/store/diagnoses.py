"""Diagnoses into the record and out of it, and what lies behind one."""

import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import orjson

from ramanlive import __version__
from ramanlive.errors import InputError
from ramanlive.models import Diagnosis, Model
from ramanlive.station.measurement import Measurement, Row, as_given_to, as_spectra, diagnose, keys_of
from ramanlive.station.replies import Document
from ramanlive.station.store.audit import Rows, Writer, to_json
from ramanlive.station.store.measurements import Archive, save_measurement
from ramanlive.station.store.scans import ORIGIN, SCANS, attribution

_SHOWN = (
    f"SELECT d.id, document, CASE WHEN r.id THEN {ORIGIN} ELSE d.scan_id END AS origin"
    " FROM diagnoses d LEFT JOIN reprocessings r ON r.scan_id = d.scan_id"
)


@dataclass(frozen=True, slots=True)
class Diagnosed:
    """A measurement with its answer, ready to be stored."""

    measurement: Measurement
    key: bytes
    model: Row[Model] | None
    answer: Document


def diagnosed(measurements: Sequence[Measurement], model: Row[Model] | None) -> list[Diagnosed]:
    answers: list[Diagnosis] = diagnose(measurements, model.value if model else None)
    return [
        Diagnosed(measurement, key, model, answer.to_dict())
        for measurement, key, answer in zip(measurements, keys_of(measurements), answers, strict=True)
    ]


def save_diagnoses(writer: Writer, scan_id: int, results: Iterable[Diagnosed]) -> list[Document]:
    """Gives them as they are stored, which is without the names of the sample and the patient."""
    return [_save(writer, scan_id, result) for result in results]


def _save(writer: Writer, scan_id: int, result: Diagnosed) -> Document:
    measurement, model = result.measurement, result.model
    transfer = measurement.transfers.get(model.value.sha256) if model else None
    links: Document = {"scan_id": scan_id, "model_id": model and model.id}
    document = {
        "id": writer.next_id("diagnoses"),
        **result.answer,
        **links,
        "at": writer.at,
        "operator": writer.operator,
        "source": measurement.setup.source,
        "simulated": measurement.setup.simulated or bool(model and model.value.info.simulated),
        "x_um": measurement.details.get("x_um"),
        "y_um": measurement.details.get("y_um"),
        "dark_id": measurement.dark and measurement.dark.id,
        "calibration_id": measurement.wavenumber and measurement.wavenumber.id,
        "intensity_calibration_id": measurement.intensity and measurement.intensity.id,
        "transfer_id": transfer and transfer.id,
        "model_sha256": model and model.value.sha256,
        "software": __version__,
    }
    if not (measurement_id := measurement.id):
        measurement_id = save_measurement(writer, measurement)
        writer.connection.execute("INSERT INTO spectrum_keys VALUES (?, ?)", (measurement_id, result.key))
    writer.insert("diagnoses", measurement_id=measurement_id, document=to_json(document), **links)
    return document


def diagnosis_texts(record: Rows, after: int, limit: int, scan_id: int | None = None) -> dict[int, str]:
    """As JSON, by id."""
    of_scan = "? IS NULL" if scan_id is None else "d.scan_id = ?"
    sql = f"{_SHOWN} WHERE {of_scan} AND d.id > ? ORDER BY d.id LIMIT ?"
    return _attributed(record, record.rows(sql, scan_id, after, limit))


def diagnosis_documents(record: Rows, ids: Sequence[int]) -> list[Document]:
    """Those that exist, in id order."""
    rows = record.rows(f"{_SHOWN} WHERE d.id IN (SELECT value FROM json_each(?)) ORDER BY d.id", to_json(ids))
    return [orjson.loads(text) for text in _attributed(record, rows).values()]


def measurements_of(record: Rows, scan_id: int) -> list[int]:
    sql = "SELECT measurement_id FROM diagnoses WHERE scan_id = ? ORDER BY id"
    return [measurement_id for (measurement_id,) in record.rows(sql, scan_id)]


def _attributed(record: Rows, rows: list[sqlite3.Row]) -> dict[int, str]:
    sql = f"{SCANS} WHERE scans.id IN (SELECT value FROM json_each(?))"
    origins = record.rows(sql, to_json(list({row[2] for row in rows}))) if rows else []
    # An erasure may have come between the two reads, and taken some.
    endings = {scan["id"]: to_json(attribution(scan))[1:] for scan in origins}
    # Format 1 kept the sample in the text. Otherwise no parser is needed, which a poller feels.
    return {
        diagnosis_id: to_json(orjson.loads(text) | orjson.loads("{" + endings[origin]))
        if '"sample":' in text
        else f"{text[:-1]},{endings[origin]}"
        for diagnosis_id, text, origin in rows
        if origin in endings
    }


def inspect_diagnosis(archive: Archive, diagnosis_id: int) -> Document:
    """`counts` and `repaired` are on `axis`; `resampled` and `baseline` are on `grid_cm1`."""
    row = archive.reader.row("diagnoses", diagnosis_id)
    measurement = archive.behind(row)
    spectra, repaired = as_spectra([measurement], calibrated=False), measurement.combined[1]
    shown: Document = dict.fromkeys(
        ("grid_cm1", "resampled", "baseline", "processed_cm1", "processed", "position")
    ) | {"bands": []}
    # A spectrum that was refused for its axis is still shown, on the axis that it has.
    with suppress(InputError):
        spectra = as_spectra([measurement])
        # Calibration may flip or crop the points, and carries this mask along as it does so.
        marks = as_spectra([replace(measurement, saturated=repaired)]).saturated
        assert marks is not None
        repaired = marks[0]
        spectra = spectra.replace(axis=spectra.shift_cm1, axis_unit="cm-1")
        if row["model_id"] and not measurement.refusal:
            model = archive.model(row["model_id"]).value
            inspection = model.inspect(as_given_to(model, [measurement]))
            processed = inspection.processed
            assert processed.repaired is not None
            assert processed.baseline is not None
            repaired = repaired | processed.repaired[0]
            shown |= {
                "grid_cm1": processed.grid_cm1,
                "processed_cm1": processed.axis,
                "resampled": processed.resampled[0],
                "baseline": processed.baseline[0],
                "processed": processed.intensity[0],
            }
            if orjson.loads(row["document"])["outcome"] == "classified":
                shown |= {"position": inspection.positions[0], "bands": inspection.bands[0]}
    return shown | {
        "id": diagnosis_id,
        "axis": spectra.axis,
        "axis_unit": spectra.axis_unit,
        "counts": spectra.intensity[0],
        "repaired": np.flatnonzero(repaired).tolist(),
        "saturated": [] if spectra.saturated is None else np.flatnonzero(spectra.saturated[0]).tolist(),
    }
