"""Score models on the station's own scans, as a blind test would."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ramanlive.models import Diagnosis, Model
from ramanlive.models.validation.blind_test import score_specimens
from ramanlive.specimens import id_key
from ramanlive.spectra import Spectra
from ramanlive.station.measurement import Row, as_spectra, diagnose
from ramanlive.station.models.cohort import usable_batches
from ramanlive.station.replies.monitoring import ChangedVerdict, Comparison, LiveScore
from ramanlive.station.store.cohort import CohortScan, scans_in_force
from ramanlive.station.store.measurements import Archive

NEWEST_SCANS = 1000
NEWEST_UNLABELLED_SCANS = 100
NEWEST_SPECTRA = 50_000


@dataclass(frozen=True)
class _Tried:
    """A scan, and each model's diagnoses of it."""

    scan: CohortScan
    diagnoses: list[list[Diagnosis]]


def live_score(archive: Archive, model: Row[Model]) -> LiveScore:
    """On the newest labelled scans whose spectra and patients the model was not trained on."""
    tried, seen = _try(archive, [model.value], scans_in_force(archive.reader, newest=NEWEST_SCANS))
    return _score(model, 0, tried, seen)


def compare(archive: Archive, active: Row[Model], candidate: Row[Model]) -> Comparison:
    labelled = scans_in_force(archive.reader, newest=NEWEST_SCANS)
    newest = scans_in_force(archive.reader, labelled=False, newest=NEWEST_UNLABELLED_SCANS)
    models = (active.value, candidate.value)
    tried, seen = _try(archive, models, [scan for scan in newest if scan.label is None] + labelled)
    specimens: dict[int, list[_Tried]] = {}
    for each in tried:
        specimens.setdefault(each.scan.specimen_id, []).append(each)
    changed = []
    for own in specimens.values():
        before, after = (
            _in_a_word(model, [diagnosis for each in own for diagnosis in each.diagnoses[index]])
            for index, model in enumerate(models)
        )
        if before != after:
            scan = own[0].scan
            about = {"scan_id": scan.id, "sample": scan.sample, "patient": scan.patient, "label": scan.label}
            changed.append(ChangedVerdict(**about, active=before, candidate=after))
    return Comparison(
        active=_score(active, 0, tried, seen),
        candidate=_score(candidate, 1, tried, seen),
        specimens=len(specimens),
        changed=changed,
    )


def _try(archive: Archive, models: Sequence[Model], scans: list[CohortScan]) -> tuple[list[_Tried], int]:
    """From the end of the list. Also gives the number of labelled scans that a model knows from training."""
    tried, seen, spectra = [], 0, 0
    for scan in reversed(scans):
        if spectra >= NEWEST_SPECTRA:
            break
        parts = list(usable_batches(archive, scan, []))
        if any(_is_known(model, scan, as_spectra(batch)) for batch in parts[:1] for model in models):
            seen += scan.label is not None
        elif measurements := [measurement for batch in parts for measurement in batch]:
            tried.append(_Tried(scan, [diagnose(measurements, model) for model in models]))
            spectra += len(measurements)
    return tried, seen


def _is_known(model: Model, scan: CohortScan, spectra: Spectra) -> bool:
    if scan.patient and model.parts.fingerprints.known_groups(
        spectra[0].replace(columns={"group": [scan.patient]})
    ):
        return True
    return bool(model.trained_on(spectra).any())


def _score(model: Row[Model], index: int, tried: list[_Tried], seen: int) -> LiveScore:
    info = model.value.info
    scored = [each for each in tried if _can_be_truth(each.scan.label, info.classes)]
    specimens = [
        (each.scan.specimen_id, each.scan.patient, each.scan.label or "", each.diagnoses[index])
        for each in scored
    ]
    metrics = score_specimens(model.value, specimens).metrics if specimens else None
    return LiveScore(model_id=model.id, scans=len(scored), scans_seen_in_training=seen, metrics=metrics)


def _can_be_truth(label: str | None, classes: Sequence[str]) -> bool:
    try:
        return (
            id_key(label or "") in map(id_key, classes) if classes else bool(np.isfinite(float(label or "")))
        )
    except ValueError:
        return False


def _in_a_word(model: Model, diagnoses: Sequence[Diagnosis]) -> str:
    verdict = model.verdict(diagnoses)
    return f"{verdict.quantity.value:.2g}" if verdict.quantity else verdict.label or verdict.outcome
