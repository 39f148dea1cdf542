"""Every model that the station has been given, and the one in use."""

import logging
import sqlite3
import threading
from collections.abc import Callable

import orjson

from ramanlive.errors import InputError
from ramanlive.models import Model, load_model
from ramanlive.station.changes import Changes
from ramanlive.station.errors import NotReady
from ramanlive.station.measurement import Row
from ramanlive.station.scans.recorder import Document
from ramanlive.station.store.database import Store
from ramanlive.station.store.measurements import Archive

_SHOWN = "id, at, operator, name, sha256, info"


class ModelRegistry:
    """`mismatch` says why a model does not fit the bench, or gives None."""

    def __init__(
        self, store: Store, archive: Archive, changes: Changes, mismatch: Callable[[Model], str | None]
    ) -> None:
        self._store = store
        self._archive = archive
        self._changes = changes
        self._mismatch = mismatch
        self._lock = threading.Lock()
        self.active: Row[Model] | None = None
        self.summary: Document | None = None
        if model_id := store.chosen("model"):
            try:
                self._use(archive.model(model_id))
            except InputError as error:
                # The service must still start, or no other model could be activated.
                logging.getLogger(__name__).error("no model is active: %s", error)

    def add(self, file: bytes, name: str, operator: str) -> int:
        """The same file given twice is one model."""
        model = load_model(file)
        with self._store.transaction(operator) as writer:
            for row in writer.connection.execute("SELECT id FROM models WHERE sha256 = ?", (model.sha256,)):
                return int(row["id"])
            row = {"name": name.encode(errors="replace").decode(), "sha256": model.sha256}
            return writer.insert_signed(
                "models", "model.add", row, info=model.info.model_dump_json(), file=file, **row
            )

    def activate(self, model_id: int, operator: str) -> None:
        """Scans that are running keep the model that they started with."""
        model = self._archive.model(model_id)
        if mismatch := self._mismatch(model.value):
            raise NotReady(f"the model does not fit this bench: {mismatch}")
        with self._lock:
            if self.active is None or self.active.id != model_id:
                with self._store.transaction(operator) as writer:
                    detail = {"model_id": model_id, "sha256": model.value.sha256}
                    writer.insert_signed(
                        "choices", "model.activate", detail, slot="model", chosen_id=model_id
                    )
                self._use(model)
        self._changes.announce()

    def describe(self, model_id: int) -> Document:
        return self._describe(self._store.row("models", model_id, _SHOWN))

    def describe_all(self) -> list[Document]:
        return [
            self._describe(row) for row in self._store.rows(f"SELECT {_SHOWN} FROM models ORDER BY id DESC")
        ]

    def _use(self, model: Row[Model]) -> None:
        earlier = self._store.rows(
            "SELECT chosen_id FROM choices WHERE slot = 'model' ORDER BY id DESC LIMIT 1 OFFSET 1"
        )
        self.summary = {
            "id": model.id,
            "name": self._store.row("models", model.id, "name")["name"],
            "previous_id": earlier[0][0] if earlier else None,
        } | model.value.info.model_dump(mode="json", include={"kind", "classes", "range_cm1", "simulated"})
        self.active = model

    def _describe(self, row: sqlite3.Row) -> Document:
        active = self.active is not None and self.active.id == row["id"]
        return dict(row) | {"info": orjson.loads(row["info"]), "active": active}
