"""Keep each specimen's stored verdict up to date, on a thread that no scan waits for."""

import logging
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict

import orjson

from ramanlive.errors import InputError, RamanliveError
from ramanlive.models import Diagnosis, specimen_verdict
from ramanlive.reasons import Reason
from ramanlive.station.changes import Changes
from ramanlive.station.errors import NotFound, StoreError
from ramanlive.station.models.registry import ModelRegistry
from ramanlive.station.replies import Document
from ramanlive.station.specimens.unfinished import (
    doubt_of_left_out,
    doubt_of_unfinished,
    unfinished,
)
from ramanlive.station.store import verdicts as stored
from ramanlive.station.store.database import Store
from ramanlive.station.store.measurements import Archive
from ramanlive.station.store.specimens import mark_due
from ramanlive.station.store.verdicts import Draft, withheld
from ramanlive.station.tokens import STATION

# A specimen that grows by one spectrum at a time is judged less often as it grows, so the work stays linear.
REST_S_PER_SPECTRUM = 1e-3
# Up to this size, a client that asks for verdicts does not wait for the rest to end.
SMALL_SPECIMEN = 200
VERDICTS_PER_COMMIT = 100
PAUSE_S, IDLE_S = 0.05, 0.5

NO_SPECTRA = Reason(
    "no_spectra", "All its scans were withdrawn or moved, so the earlier verdict no longer holds."
)


class Verdicts:
    def __init__(self, store: Store, archive: Archive, models: ModelRegistry, changes: Changes) -> None:
        self._store = store
        self._archive = archive
        self._models = models
        self._changes = changes
        self._lock = threading.Lock()
        # By specimen: when it was judged last, and its number of spectra.
        self._resting: dict[int, tuple[float, int]] = {}
        self._model_id = self._active_id
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="verdicts", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._store.verdicts_due.set()
        self._thread.join()

    def in_force(self, specimen_ids: Sequence[int]) -> list[Document]:
        """Leaves out a specimen that has no verdict, or whose verdict is about to change."""
        self.catch_up()
        rows = (stored.newest_verdict(self._store, each) for each in dict.fromkeys(specimen_ids))
        current = (row for row in rows if row and self._is_current(row["specimen_id"]))
        return stored.describe_verdicts(self._store, current)

    def issued(self, verdict_id: int) -> tuple[Document, list[int]]:
        self.catch_up()
        row = stored.verdict_row(self._store, verdict_id)
        return stored.describe_verdict(self._store, row), stored.diagnosis_ids_of(row)

    def after(self, after: int, limit: int, specimen_id: int | None = None) -> list[Document]:
        rows = stored.verdict_rows(self._store, after, limit, specimen_id)
        return stored.describe_verdicts(self._store, rows)

    def catch_up(self) -> None:
        """Store the verdicts that are due, for a client that asks. With a full disk, it gets those stored."""
        with suppress(StoreError):
            self._issue_due(hurry=True)

    def _issue_due(self, *, hurry: bool) -> None:
        """Without `hurry`, small specimens rest too."""
        with self._lock:
            self._follow_active_model()
            now = time.monotonic()
            self._resting = {
                specimen_id: (at, size)
                for specimen_id, (at, size) in self._resting.items()
                if now < at + size * REST_S_PER_SPECTRUM
            }
            resting = {
                each for each, (_, size) in self._resting.items() if size > SMALL_SPECIMEN or not hurry
            }
        due = [each for each in stored.due_specimens(self._store) if each not in resting]
        for start in range(0, len(due), VERDICTS_PER_COMMIT):
            with self._lock:
                if not self._closing.is_set():
                    self._issue(
                        [each for each in due[start : start + VERDICTS_PER_COMMIT] if self._is_due(each)]
                    )

    @property
    def _active_id(self) -> int | None:
        active = self._models.active
        return active.id if active else None

    def _is_due(self, specimen_id: int) -> bool:
        return stored.due_since(self._store, specimen_id) is not None

    def _is_current(self, specimen_id: int) -> bool:
        return not (self._is_due(specimen_id) or stored.is_being_scanned(self._store, specimen_id))

    def of_specimen(self, specimen_id: int, asked_id: int | None) -> tuple[Document, list[int]]:
        """The verdict and its diagnoses' ids. It has an id of its own if it is the one in force."""
        if not (model_ids := stored.models_of(self._store, specimen_id)):
            raise NotFound("there is no diagnosis of that specimen")
        if asked_id and asked_id not in model_ids:
            raise NotFound("there is no diagnosis of that specimen by that model")
        model_id = asked_id or self._active_id or self._model_in_force(specimen_id, model_ids)
        if model_id == self._model_in_force(specimen_id, model_ids):
            with self._lock, suppress(StoreError):
                row = stored.newest_verdict(self._store, specimen_id)
                if self._is_due(specimen_id) or not row or row["model_id"] != model_id:
                    self._issue([specimen_id])
                    row = stored.newest_verdict(self._store, specimen_id)
                if row and row["model_id"] == model_id and self._is_current(specimen_id):
                    return stored.describe_verdict(self._store, row), stored.diagnosis_ids_of(row)
        draft = self._draft(specimen_id, model_id)
        return stored.describe_draft(self._store, draft), draft.diagnosis_ids

    def _model_in_force(self, specimen_id: int, model_ids: Sequence[int | None]) -> int | None:
        """A verdict stays with its model until the active one has seen the specimen."""
        earlier = stored.newest_verdict(self._store, specimen_id)
        wanted = [self._active_id, earlier and earlier["model_id"], *reversed(model_ids)]
        return next((each for each in wanted if each and (each in model_ids or not model_ids)), None)

    def _issue(self, specimen_ids: Sequence[int]) -> None:
        drafts = []
        for specimen_id in specimen_ids:
            since = stored.due_since(self._store, specimen_id)
            if stored.is_being_scanned(self._store, specimen_id):
                continue
            model_id = self._model_in_force(specimen_id, stored.models_of(self._store, specimen_id))
            draft = self._draft(specimen_id, model_id)
            self._resting[specimen_id] = time.monotonic(), len(draft.diagnosis_ids)
            drafts.append((since, draft))
        if drafts:
            with self._store.transaction(STATION) as writer:
                for since, draft in drafts:
                    is_unchanged = stored.due_since(writer, draft.specimen_id) == since
                    if is_unchanged and not stored.is_being_scanned(writer, draft.specimen_id):
                        stored.save_verdict(writer, draft)
            self._changes.announce()

    def _draft(self, specimen_id: int, model_id: int | None) -> Draft:
        spectra = stored.distinct_spectra(self._store, specimen_id, model_id)
        documents = [orjson.loads(each.diagnosis) for each in spectra if each.diagnosis]
        diagnoses = list(map(Diagnosis.from_dict, documents))
        model = None
        # A model that no longer loads must not hold up the verdicts of other specimens.
        with suppress(InputError):
            model = self._archive.model(model_id).value if model_id else None
        verdict = model.verdict(diagnoses) if model else specimen_verdict(diagnoses)
        used = [each for each in spectra if each.diagnosis] or spectra
        scan_ids = sorted({each.scan_id for each in used})
        cut = unfinished(self._store, scan_ids)
        notes = [scan.note for scan in cut]
        if left_out := [each.measurement_id for each in spectra if not each.diagnosis]:
            message = (
                f"This verdict leaves out {len(left_out)} of the specimen's {len(spectra)} spectra, which "
                "this model has not diagnosed. Reprocess the specimen to use them."
            )
            notes.insert(0, Reason("left_out", message))
        if not documents:
            verdict = withheld(verdict, notes[0] if left_out else NO_SPECTRA)
        elif model and verdict.outcome == "classified":
            earlier = map(orjson.loads, stored.newest_diagnoses(self._store, left_out))
            if doubt := doubt_of_unfinished(verdict, model, diagnoses, cut) or doubt_of_left_out(
                verdict, model, list(map(Diagnosis.from_dict, earlier))
            ):
                verdict = withheld(verdict, doubt)
        document = verdict.to_dict() | {
            "model_id": model_id,
            "scan_ids": scan_ids,
            "simulated": any(each["simulated"] for each in documents),
            "measured_from": min((each.measured_at for each in used), default=None),
            "measured_until": max((each.measured_at for each in used), default=None),
            "left_out": len(left_out),
            "notes": list(map(asdict, notes)),
        }
        ids = [each["id"] for each in documents]
        return Draft(
            specimen_id, model_id, document, ids, stored.placements_with_fields(self._store, specimen_id)
        )

    def _follow_active_model(self) -> None:
        if (model_id := self._active_id) and model_id != self._model_id:
            if specimen_ids := stored.judged_by_another(self._store, model_id):
                with self._store.transaction(STATION) as writer:
                    for specimen_id in specimen_ids:
                        mark_due(writer, specimen_id)
            self._model_id = model_id

    def _run(self) -> None:
        while not self._closing.is_set():
            self._store.verdicts_due.clear()
            try:
                self._issue_due(hurry=False)
            # The verdicts stay due, and health says what is wrong with the record.
            except RamanliveError:
                self._closing.wait(IDLE_S)
            except Exception:
                logging.getLogger(__name__).exception("cannot store a verdict")
                self._closing.wait(60)
            self._closing.wait(PAUSE_S)
            self._store.verdicts_due.wait(PAUSE_S if self._resting else IDLE_S)
