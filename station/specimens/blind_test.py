"""A double-blind test at the station: its stored diagnoses, scored against a key that comes afterwards."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ramanlive.errors import InputError
from ramanlive.models import Diagnosis
from ramanlive.models.cohort import read_labels
from ramanlive.models.validation.blind_test import BlindTest, check_unseen, score_diagnoses
from ramanlive.specimens import id_key, id_text
from ramanlive.spectra import Spectra
from ramanlive.station.errors import NotFound, NotReady
from ramanlive.station.measurement import as_spectra
from ramanlive.station.store.database import Rows
from ramanlive.station.store.diagnoses import diagnosis_documents
from ramanlive.station.store.measurements import Archive
from ramanlive.station.store.specimens import find_specimen, specimen_row
from ramanlive.station.store.verdicts import distinct_spectra


def score_against_key(
    record: Rows,
    archive: Archive,
    model_id: int,
    key: Mapping[str, NDArray[Any]],
    heading: str,
    *,
    allow_same_group_ids: bool = False,
) -> BlindTest:
    """`key` has a row per specimen, with its truth under `heading`. Nothing is stored."""
    model = archive.model(model_id).value
    truths, unmeasured = _truths(record, key, heading)
    rows, diagnoses = [], list[Diagnosis]()
    for specimen_id, truth in truths.items():
        specimen, spectra = specimen_row(record, specimen_id), distinct_spectra(record, specimen_id, model_id)
        if not all(each.diagnosis_id for each in spectra):
            raise NotReady(f"this model has not diagnosed all of {specimen['sample']!r}: reprocess it first")
        documents = diagnosis_documents(record, [each.diagnosis_id or 0 for each in spectra])
        answered = {each["id"] for each in documents if each["outcome"] == "classified"}
        for batch in archive.measurements(
            [each.measurement_id for each in spectra if each.diagnosis_id in answered]
        ):
            patient = {"group": [specimen["patient"]] * len(batch)} if specimen["patient"] else {}
            try:
                check_unseen(
                    model,
                    as_spectra(batch).replace(columns=patient),
                    allow_same_group_ids=allow_same_group_ids,
                )
            except InputError as error:
                raise InputError(f"specimen {specimen['sample']!r}: {error}") from None
        diagnoses += map(Diagnosis.from_dict, documents)
        rows += [(truth, specimen["patient"] or f"\0{specimen_id}", str(specimen_id))] * len(documents)
    columns = dict(zip((model.info.target, "group", "specimen"), np.array(rows).T, strict=True))
    table, classes = Spectra([0, 1], np.zeros((len(rows), 2)), columns=columns), model.info.classes
    labels = read_labels(table, model.info.target, quantitative=not classes, classes=classes)
    return score_diagnoses(model, labels, diagnoses, np.ones(len(rows), dtype=bool)).with_unmeasured(
        unmeasured
    )


def _truths(record: Rows, key: Mapping[str, NDArray[Any]], heading: str) -> tuple[dict[int, str], int]:
    """By specimen id, with the number of rows that name no stored specimen."""
    columns = {id_key(name): id_text(column).tolist() for name, column in key.items()}
    labels = columns[id_key(heading)]
    samples, patients = (
        next((columns[name] for name in names if name in columns), [""] * len(labels))
        for names in (("specimen", "sample"), ("group", "patient"))
    )
    truths: dict[int, str] = {}
    unmeasured = len(labels)
    for sample, patient, label in zip(samples, patients, labels, strict=True):
        if not (label and (sample or patient)):
            raise InputError(f"each row of the key needs a {heading}, and a specimen or a patient")
        with suppress(NotFound):
            if truths.setdefault(find_specimen(record, sample or None, patient or None), label) != label:
                raise InputError(f"the key gives {sample or patient!r} two values of {heading}")
            unmeasured -= 1
    if not truths:
        raise NotFound("the station has none of the key's specimens")
    return truths, unmeasured
