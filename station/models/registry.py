"""Every model that the station has been given, and the one in use."""

import logging
import sqlite3
import threading
from collections.abc import Callable
from pathlib import Path

import orjson

from ramanlive.errors import InputError
from ramanlive.models import Model, load_model
from ramanlive.station.changes import Changes
from ramanlive.station.errors import NotReady
from ramanlive.station.measurement import Row
from ramanlive.station.replies.models import ActiveModel, ModelEntry
from ramanlive.station.store.database import Store
from ramanlive.station.store.measurements import Archive
from ramanlive.station.store.models import ModelTable
from ramanlive.station.tokens import STATION

# Says why a model does not fit the bench, or gives None.
Mismatch = Callable[[Model], str | None]


class ModelRegistry:
    def __init__(self, store: Store, archive: Archive, changes: Changes, mismatch: Mismatch) -> None:
        self.table = ModelTable(store)
        self._archive = archive
        self._changes = changes
        self._mismatch = mismatch
        self._lock = threading.Lock()
        self.active: Row[Model] | None = None
        self._summary: ActiveModel | None = None
        if model_id := store.chosen("model"):
            try:
                self._use(archive.model(model_id))
            except InputError as error:
                # The service must still start, or no other model could be activated.
                logging.getLogger(__name__).error("no model is active: %s", error)

    def add(self, file: bytes, name: str, operator: str) -> int:
        return self.table.add(load_model(file), name, operator)[0]

    def receive(self, file: bytes, name: str, operator: str) -> ModelEntry:
        """`add`, with a message if nothing was added."""
        model_id, is_new = self.table.add(load_model(file), name, operator)
        entry = self.describe(model_id)
        message = None if is_new else f"This is the same model as “{entry.name}”, so nothing was added."
        return entry.model_copy(update={"message": message})

    def named_or_active(self, model_id: int | None) -> Row[Model]:
        if model := self._archive.model(model_id) if model_id else self.active:
            return model
        raise NotReady("no model is active: name one with model_id")

    def activate(self, model_id: int, operator: str, at_start: Mismatch | None = None) -> None:
        """Running scans keep their model. With a check `at_start`, even the active one is chosen anew."""
        model = self._archive.model(model_id)
        if mismatch := (at_start or self._mismatch)(model.value):
            raise NotReady(f"the model does not fit this bench: {mismatch}. The active model is unchanged")
        with self._lock:
            if at_start or self.active is None or self.active.id != model_id:
                self.table.choose(model_id, operator)
                self._use(model)
        self._changes.announce()

    def offer(self, path: Path, check: Mismatch) -> None:
        """The `model` setting is a decision only when its file is new, so a later activation stays."""
        model_id = self.add(path.read_bytes(), path.name, STATION)
        if self.active is None or model_id != self._archive.reader.chosen("model", by=STATION):
            self.activate(model_id, STATION, check)
        elif self._summary and self._summary.id != model_id:
            logging.getLogger(__name__).warning(
                "%r stays active, since it was activated after %s", self._summary.name, path.name
            )

    def summary(self) -> ActiveModel | None:
        summary, active = self._summary, self.active
        return summary and active and summary.model_copy(update={"mismatch": self._mismatch(active.value)})

    def describe(self, model_id: int) -> ModelEntry:
        return self._describe([self.table.row(model_id)])[0]

    def describe_all(self) -> list[ModelEntry]:
        return self._describe(self.table.rows())

    def _use(self, model: Row[Model]) -> None:
        self._summary = ActiveModel(
            id=model.id,
            name=self.table.row(model.id)["name"],
            previous_id=self._archive.reader.chosen("model", other_than=model.id),
            **model.value.info.model_dump(include={"kind", "classes", "range_cm1", "simulated"}),
        )
        self.active = model

    def _describe(self, rows: list[sqlite3.Row]) -> list[ModelEntry]:
        active_id, left_out = self.active and self.active.id, self.table.left_out()
        return [
            ModelEntry(
                **dict(row) | {"info": orjson.loads(row["info"])},
                active=row["id"] == active_id,
                left_out=left_out.get(row["id"], []),
            )
            for row in rows
        ]
