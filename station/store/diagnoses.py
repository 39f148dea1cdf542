"""What lies behind a stored diagnosis, and the verdict on a sample."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import orjson

from ramanlive.errors import InputError
from ramanlive.models import Diagnosis, specimen_verdict
from ramanlive.station.errors import NotFound
from ramanlive.station.measurement import as_spectra
from ramanlive.station.scans.recorder import Document
from ramanlive.station.store.database import Reader
from ramanlive.station.store.measurements import Archive


def inspect_diagnosis(archive: Archive, diagnosis_id: int) -> Document:
    """`counts` and `repaired` are on `axis`; `resampled` and `baseline` are on `grid_cm1`."""
    row = archive.reader.row("diagnoses", diagnosis_id)
    measurement = archive.measurement(row["measurement_id"])
    spectra, repaired = as_spectra([measurement], calibrated=False), measurement.combined()[1]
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
        if row["model_id"] and not measurement.objection:
            inspection = archive.model(row["model_id"]).value.inspect(spectra)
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


def specimen_diagnoses(reader: Reader, sample: str, model_id: int | None = None) -> list[Document]:
    """Those of one model, by default the sample's latest. A reprocessed spectrum counts once."""
    if model_id is None:
        for row in reader.rows(
            "SELECT model_id FROM diagnoses WHERE sample = ? ORDER BY id DESC LIMIT 1", sample
        ):
            model_id = row["model_id"]
    sql = "SELECT document, max(id) FROM diagnoses WHERE sample = ? AND model_id IS ? GROUP BY measurement_id"
    documents = [orjson.loads(row["document"]) for row in reader.rows(sql, sample, model_id)]
    if not documents:
        raise NotFound(
            f"there is no diagnosis of the sample {sample!r}" + (" by that model" if model_id else "")
        )
    return sorted(documents, key=lambda document: document["id"])


def judge_specimen(reader: Reader, sample: str, model_id: int | None = None) -> Document:
    documents = specimen_diagnoses(reader, sample, model_id)
    return specimen_verdict([Diagnosis.from_dict(document) for document in documents]).to_dict() | {
        "sample": sample,
        "model_id": documents[0]["model_id"],
        "scan_ids": sorted({document["scan_id"] for document in documents} - {None}),
        "simulated": any(document["simulated"] for document in documents),
    }
