"""A double-blind test: answers that the record sealed, scored against labels that someone else held."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import orjson

from ramanlive.errors import InputError
from ramanlive.formats.tables import read_table
from ramanlive.models import Diagnosis, Model
from ramanlive.models.validation.blind_test import BlindTest, check_unseen, score_specimens
from ramanlive.specimens import id_key, id_text
from ramanlive.station.errors import NotFound, NotReady
from ramanlive.station.measurement import Row, as_spectra, batches, without_saturated_points
from ramanlive.station.specimens.unfinished import unfinished
from ramanlive.station.store.database import Store
from ramanlive.station.store.measurements import Archive
from ramanlive.station.store.scans import scan_row
from ramanlive.station.store.specimens import find_specimen, specimen_row
from ramanlive.station.store.verdicts import Spectrum, distinct_spectra


def score_against_key(
    store: Store,
    archive: Archive,
    model: Row[Model],
    key: Path,
    operator: str,
    *,
    target: str | None = None,
    allow_same_group_ids: bool = False,
) -> BlindTest:
    """Nothing is diagnosed now, and no label is kept. The audit log notes when this key came."""
    truths: dict[int, str] = {}
    unmeasured = 0
    for sample, patient, truth in _rows_of(key, target or model.value.info.target):
        try:
            specimen_id = find_specimen(store, sample, patient)
        except NotFound:
            unmeasured += 1
            continue
        if truths.setdefault(specimen_id, truth) != truth:
            raise InputError(f"the key gives {sample or patient!r} two values")
    specimens, labelled, anonymous, in_part = [], 0, 0, 0
    for specimen_id, truth in truths.items():
        specimen, spectra = specimen_row(store, specimen_id), distinct_spectra(store, specimen_id, model.id)
        if not all(each.diagnosis for each in spectra):
            raise NotReady(f"this model has not diagnosed all of {specimen['sample']!r}: reprocess it first")
        _require_unseen(archive, model.value, spectra, specimen["patient"], allow_same_group_ids)
        diagnoses = [Diagnosis.from_dict(orjson.loads(each.diagnosis or "")) for each in spectra]
        specimens.append((specimen_id, specimen["patient"], truth, diagnoses))
        unmeasured += not spectra
        anonymous += not specimen["patient"]
        scan_ids = sorted({each.scan_id for each in spectra})
        labelled += any(scan_row(store, each)["label"] for each in scan_ids)
        in_part += bool(unfinished(store, scan_ids))
    if not any(diagnoses for *_, diagnoses in specimens):
        raise InputError("the record has no diagnosis of any specimen in the key: check its ids")
    test = score_specimens(model.value, specimens)
    if labelled:
        test.metrics.warnings.append(
            f"The station knew the class of {labelled} specimens: those are not blind."
        )
    if in_part:
        test.metrics.warnings.append(
            f"{in_part} specimens were measured in part. They are scored on that part, "
            "for which the station may have withheld its verdict."
        )
    if anonymous:
        test.metrics.warnings.append(f"{anonymous} specimens have no patient, and each counts as another's.")
    with store.transaction(operator) as writer:
        sha256 = hashlib.sha256(key.read_bytes()).hexdigest()
        writer.log("model.blind_test", {"model_id": model.id, "key_sha256": sha256, "specimens": len(truths)})
    return test.with_unmeasured(unmeasured)


def _rows_of(key: Path, target: str) -> Iterator[tuple[str | None, str | None, str]]:
    """The sample, the patient and the truth."""
    table = {id_key(name): id_text(column).tolist() for name, column in read_table(key, target).items()}
    truths = table[id_key(target)]
    samples, patients = (
        table.get(name) or table.get(other) for name, other in (("specimen", "sample"), ("group", "patient"))
    )
    if not (samples or patients):
        raise InputError(f"the key needs a column named sample or patient (it has: {', '.join(table)})")
    for row, truth in enumerate(truths):
        sample, patient = (column[row] or None if column else None for column in (samples, patients))
        if not (truth and (sample or patient)):
            raise InputError(f"row {row + 1} of the key has no id, or no {target}")
        yield sample, patient, truth


def _require_unseen(
    archive: Archive, model: Model, spectra: list[Spectrum], patient: str | None, allow_same_group_ids: bool
) -> None:
    for measurements in archive.measurements([each.measurement_id for each in spectra]):
        for batch in batches([each for each in measurements if each.refusal is None]):
            columns = {"group": [patient] * len(batch)} if patient else {}
            own = without_saturated_points(as_spectra(batch)).replace(columns=columns)
            check_unseen(model, own, allow_same_group_ids=allow_same_group_ids)
